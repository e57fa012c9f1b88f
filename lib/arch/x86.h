/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_ARCH_X86_H
#define _KPMC_ARCH_X86_H

#include <linux/hardirq.h>
#include <linux/processor.h>
#include <asm/asm.h>

#define KPMC_ARCH_STALE_INDEX true

/* Overflows arrive as NMIs, which nothing holds off. */
#define KPMC_ARCH_CAN_FREEZE false

static __always_inline unsigned long kpmc_arch_freeze(void)
{
	return 0;
}

static __always_inline void kpmc_arch_thaw(unsigned long flags)
{
}

static inline enum kpmc_vendor kpmc_arch_vendor(void)
{
	switch (boot_cpu_data.x86_vendor) {
	case X86_VENDOR_INTEL:
		/* Family 15, the Pentium 4, has a PMU like no other. */
		return boot_cpu_data.x86 == 15 ? KPMC_VENDOR_OTHER : KPMC_VENDOR_INTEL;
	case X86_VENDOR_AMD:
	case X86_VENDOR_HYGON:
		return KPMC_VENDOR_AMD;
	default:
		return KPMC_VENDOR_OTHER;
	}
}

static inline bool kpmc_arch_can_read(const struct perf_event *event)
{
	/* Under Xen PV, RDPMC has to go through the paravirt call. */
	return kpmc_arch_vendor() != KPMC_VENDOR_OTHER && !cpu_feature_enabled(X86_FEATURE_XENPV);
}

/* perf gives a counting event half of its counter's usable range as the period. */
static __always_inline u64 kpmc_arch_mask(const struct perf_event *event)
{
	return 2 * event->hw.sample_period + 1;
}

/* Not hw.idx: Intel's fixed counters are selected by bit 30. */
static __always_inline unsigned int kpmc_arch_index(const struct perf_event *event)
{
	return event->hw.event_base_rdpmc;
}

static __always_inline unsigned long kpmc_arch_selector(unsigned int index, bool second)
{
	return index;
}

/* The kernel makes LFENCE dispatch-serializing on AMD too. */
static __always_inline void kpmc_arch_fence(void)
{
	asm volatile("lfence" : : : "memory");
}

/*
 * The kernel's own helper is a paravirt call, and has a tracepoint. Should a
 * hypervisor refuse the instruction, the fixup leaves the self-check to fail.
 */
static __always_inline u64 kpmc_arch_read(unsigned long selector)
{
	unsigned long low, high;

	asm volatile("1: rdpmc\n2:\n" _ASM_EXTABLE(1b, 2b)
		     : "=a" (low), "=d" (high) : "c" (selector) : "memory");
	return low | high << 32;
}

static __always_inline void kpmc_arch_read_pair(unsigned long first, unsigned long second,
						u64 *raw)
{
	raw[0] = kpmc_arch_read(first);
	raw[1] = kpmc_arch_read(second);
}

/* The timer, IPIs and NMIs have no irq_desc, so kstat misses them. */
static __always_inline unsigned int kpmc_arch_interrupts(void)
{
	const irq_cpustat_t *stat = raw_cpu_ptr(&irq_stat);
	unsigned int sum = raw_cpu_read(kstat.irqs_sum) + stat->__nmi_count;

#ifdef CONFIG_X86_LOCAL_APIC
	sum += stat->apic_timer_irqs + stat->apic_irq_work_irqs + stat->x86_platform_ipis;
#endif
#ifdef CONFIG_SMP
	sum += stat->irq_resched_count + stat->irq_call_count;
#endif
	return sum;
}

static inline u32 kpmc_arch_core_id(void)
{
	/* Leaf 0x1a has the core type and its native model. */
	return cpu_feature_enabled(X86_FEATURE_HYBRID_CPU) ? cpuid_eax(0x1a) : 0;
}

static inline void kpmc_arch_model(u32 core_id, char *text, size_t size)
{
	strscpy(text, boot_cpu_data.x86_model_id, size);
}

static inline bool kpmc_arch_is_guest(void)
{
	return boot_cpu_has(X86_FEATURE_HYPERVISOR);
}

#endif
