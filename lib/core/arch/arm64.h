/* SPDX-License-Identifier: GPL-2.0 */
/* Direct reads of an Arm PMUv3, through the stubs of arm64_stubs.S. arch.h has the interface. */
#ifndef _KPMC_ARCH_ARM64_H
#define _KPMC_ARCH_ARM64_H

#ifdef CONFIG_ARM64_BTI_KERNEL
#define KPMC_STUB_LANDING	hint 36		/* bti j */
#define KPMC_STUB_SIZE		16
#else
#define KPMC_STUB_LANDING
#define KPMC_STUB_SIZE		8
#endif

#ifndef __ASSEMBLY__

#include <linux/perf/arm_pmu.h>
#include <asm/arch_timer.h>
#include <asm/cputype.h>

extern const char kpmc_arm64_stubs[][KPMC_ARCH_MAX_READS][KPMC_STUB_SIZE];

#define KPMC_ARCH_STALE_INDEX false
#define KPMC_ARCH_LOCAL_INDEX true
#define KPMC_ARCH_NARROW true

/*
 * PSTATE.I also masks pseudo-NMIs, which local_irq_save() lets through. It is
 * set for a few instructions that call nothing, so lockdep need not know.
 */
#define KPMC_ARCH_CAN_FREEZE true

static __always_inline unsigned long kpmc_arch_freeze(void)
{
	unsigned long flags;

	asm volatile("mrs %0, daif\n\tmsr daifset, #3" : "=r" (flags) : : "memory");
	return flags;
}

static __always_inline void kpmc_arch_thaw(unsigned long flags)
{
	asm volatile("msr daif, %0" : : "r" (flags) : "memory");
}

static inline enum kpmc_vendor kpmc_arch_vendor(void)
{
	return KPMC_VENDOR_ARM;
}

/* Apple's PMU is an arm_pmu but no PMUv3, and a 64-bit event may chain two counters. */
static inline bool kpmc_arch_can_read(const struct perf_event *event)
{
	return to_arm_pmu(event->pmu)->pmuver && !(event->hw.flags & ARMPMU_EVT_64BIT);
}

static __always_inline u64 kpmc_arch_mask(const struct perf_event *event)
{
	return U32_MAX;
}

static __always_inline u64 kpmc_arch_short_delta(u64 from, u64 to)
{
	return (u32)(to - from);
}

static __always_inline unsigned long kpmc_arch_selector(const struct perf_event *event,
							unsigned int place)
{
	unsigned long index = (unsigned int)event->hw.idx;
	unsigned long stubs = (unsigned long)kpmc_arm64_stubs + index * sizeof(kpmc_arm64_stubs[0]);

	OPTIMIZER_HIDE_VAR(stubs);
	return stubs + place * KPMC_STUB_SIZE;
}

static __always_inline void kpmc_arch_fence(void)
{
	isb();
}

/* Run a chain of stubs. The register after the last counter's holds the return address. */
#define kpmc_arm64_chain(back, registers...) ({						\
	asm volatile("adr " back ", 1f\n\tbr x13\n1:\t" __stringify(KPMC_STUB_LANDING)	\
		     : registers : : back, "memory");					\
})

static __always_inline struct kpmc_reads kpmc_arch_read(struct kpmc_reads in, unsigned int nr)
{
	register u64 a asm("x13") = in.a, b asm("x14") = in.b;
	register u64 c asm("x15") = in.c, d asm("x16") = in.d;

	if (nr == 1)
		kpmc_arm64_chain("x14", "+r" (a));
	else if (nr == 2)
		kpmc_arm64_chain("x15", "+r" (a), "+r" (b));
	else if (nr == 3)
		kpmc_arm64_chain("x16", "+r" (a), "+r" (b), "+r" (c));
	else
		kpmc_arm64_chain("x17", "+r" (a), "+r" (b), "+r" (c), "+r" (d));
	return (struct kpmc_reads) { a, b, c, d };
}

static __always_inline bool kpmc_arch_overflow_pending(void)
{
	return read_sysreg(pmovsset_el0);
}

/* Bit 0 enables all counters. */
static __always_inline bool kpmc_arch_pmu_paused(void)
{
	return !(read_sysreg(pmcr_el0) & BIT(0));
}

static __always_inline u64 kpmc_arch_ticks(void)
{
	return read_sysreg(cntvct_el0);
}

static inline u64 kpmc_arch_tick_rate(void)
{
	return arch_timer_get_cntfrq();
}

static inline bool kpmc_arch_ticks_have_erratum(unsigned int cpu)
{
#ifdef CONFIG_ARM_ARCH_TIMER_OOL_WORKAROUND
	return per_cpu(timer_unstable_counter_workaround, cpu);
#else
	return false;
#endif
}

static __always_inline unsigned int kpmc_arch_interrupts(void)
{
	return kpmc_kstat_sum();
}

static inline u32 kpmc_arch_core_id(void)
{
	return read_cpuid_id() & MIDR_CPU_MODEL_MASK;
}

static inline void kpmc_arch_model(u32 core_id, char *text, size_t size)
{
	snprintf(text, size, "Arm implementer 0x%02x part 0x%03x",
		 (u32)MIDR_IMPLEMENTOR(core_id), (u32)MIDR_PARTNUM(core_id));
}

/* A guest cannot ask. The warnings infer a hypervisor from the time that a read takes. */
static inline bool kpmc_arch_is_guest(void)
{
	return false;
}

#endif /* __ASSEMBLY__ */
#endif
