/* SPDX-License-Identifier: GPL-2.0 */
/* Direct reads on Intel and AMD processors, with RDPMC. arch.h has the interface. */
#ifndef _KPMC_ARCH_X86_H
#define _KPMC_ARCH_X86_H

#include <linux/hardirq.h>
#include <linux/processor.h>
#include <asm/asm.h>
#include <asm/msr.h>
#include <asm/tsc.h>

#include "core/compat.h"

#define KPMC_ARCH_STALE_INDEX true

/* RDPMC has an entry in the exception table. */
#define KPMC_ARCH_LOCAL_INDEX false

/* Overflows arrive as NMIs, which nothing holds off. */
#define KPMC_ARCH_NARROW false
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

/*
 * perf gives a counting event half of its counter's range as the period. On some
 * Intel processors it can write only 32 bits, but all have at least 40 to read.
 */
static __always_inline u64 kpmc_arch_mask(const struct perf_event *event)
{
	return (2 * event->hw.sample_period + 1) | GENMASK_ULL(39, 0);
}

/* A counter that has passed zero gives a negative difference. */
static __always_inline u64 kpmc_arch_short_delta(u64 from, u64 to)
{
	return to - from;
}

/* Not hw.idx: Intel's fixed counters are selected by bit 30. */
static __always_inline unsigned long kpmc_arch_selector(const struct perf_event *event,
							unsigned int place)
{
	return (unsigned int)event->hw.event_base_rdpmc;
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
static __always_inline u64 kpmc_rdpmc(unsigned long selector)
{
	unsigned long low, high;

	asm volatile("1: rdpmc\n2:\n" _ASM_EXTABLE(1b, 2b)
		     : "=a" (low), "=d" (high) : "c" (selector) : "memory");
	return low | high << 32;
}

static __always_inline struct kpmc_reads kpmc_arch_read(struct kpmc_reads reads, unsigned int nr)
{
	reads.a = kpmc_rdpmc(reads.a);
	reads.b = nr > 1 ? kpmc_rdpmc(reads.b) : 0;
	reads.c = nr > 2 ? kpmc_rdpmc(reads.c) : 0;
	reads.d = nr > 3 ? kpmc_rdpmc(reads.d) : 0;
	return reads;
}

static __always_inline bool kpmc_arch_overflow_pending(void)
{
	return false;
}

/* AMD's processors before Zen 4 have no global control, and count during the handler. */
static __always_inline bool kpmc_arch_pmu_paused(void)
{
	bool intel = kpmc_arch_vendor() == KPMC_VENDOR_INTEL;
	u32 low, high;

	if (!in_nmi() || (!intel && !kpmc_has_perfmon_v2()))
		return false;
	return !rdmsr_safe(intel ? MSR_CORE_PERF_GLOBAL_CTRL : MSR_AMD64_PERF_CNTR_GLOBAL_CTL,
			   &low, &high) && !low && !high;
}

static __always_inline u64 kpmc_arch_ticks(void)
{
	return rdtsc();
}

static inline u64 kpmc_arch_tick_rate(void)
{
	return tsc_khz * 1000ULL;
}

static inline bool kpmc_arch_ticks_have_erratum(unsigned int cpu)
{
	return false;
}

/*
 * The timer, IPIs, NMIs and the other system vectors have no irq_desc, so kstat
 * misses them. Which of them irq_stat counts depends on the kernel's
 * configuration, but from the NMIs' on, it holds nothing but such counts.
 */
static __always_inline unsigned int kpmc_arch_interrupts(void)
{
	const void *stat = raw_cpu_ptr(&irq_stat);

	return kpmc_kstat_sum() +
	       kpmc_sum_counts(stat + KPMC_FIRST_IRQ_COUNT,
			       sizeof(irq_cpustat_t) - KPMC_FIRST_IRQ_COUNT);
}

static inline u32 kpmc_arch_core_id(void)
{
	/* Intel's leaf 0x1a has the core type and its native model. */
	if (cpu_feature_enabled(X86_FEATURE_HYBRID_CPU))
		return cpuid_eax(0x1a);

	/*
	 * AMD's are the top byte of EBX in leaf 0x80000026, if bit 30 of EAX says that
	 * the cores differ. Only newer kernels have a feature flag for that bit.
	 */
	if (kpmc_arch_vendor() == KPMC_VENDOR_AMD &&
	    boot_cpu_data.extended_cpuid_level >= 0x80000026 && cpuid_eax(0x80000026) & BIT(30))
		return cpuid_ebx(0x80000026) >> 24;
	return 0;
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
