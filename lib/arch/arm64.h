/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_ARCH_ARM64_H
#define _KPMC_ARCH_ARM64_H

#include <linux/perf/arm_pmu.h>
#include <asm/cputype.h>

#include "arch/arm64_stubs.h"

#define KPMC_ARCH_STALE_INDEX false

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

/* raw_cpu_ptr() hides its argument from the compiler, at the price of a copy for each use. */
#define kpmc_cpu_var(var) \
	(*(typeof(var) __kernel __force *)((unsigned long __force)&(var) + __my_cpu_offset))
#define kpmc_cpu_read(var)		READ_ONCE(kpmc_cpu_var(var))
#define kpmc_cpu_write(var, value)	WRITE_ONCE(kpmc_cpu_var(var), value)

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

static __always_inline unsigned int kpmc_arch_index(const struct perf_event *event)
{
	return event->hw.idx;
}

static __always_inline unsigned long kpmc_arch_selector(unsigned int index, bool second)
{
	unsigned long stubs = (unsigned long)kpmc_arm64_stubs[0][second];

	/* Within a module, one ADR reaches what the compiler spends three instructions on. */
	if (__is_defined(MODULE) && __builtin_constant_p(second))
		asm("adr %0, kpmc_arm64_stubs + %c1"
		    : "=r" (stubs) : "i" (second * KPMC_STUB_SIZE));
	return stubs + index * sizeof(kpmc_arm64_stubs[0]);
}

static __always_inline void kpmc_arch_fence(void)
{
	isb();
}

static __always_inline u64 kpmc_arch_read(unsigned long selector)
{
	register u64 value asm("x14");

	asm volatile("adr x15, 1f\n\tbr %1\n1:\t" __stringify(KPMC_STUB_LANDING)
		     : "=r" (value) : "r" (selector) : "x15", "memory");
	return value;
}

static __always_inline void kpmc_arch_read_pair(unsigned long first, unsigned long second,
						u64 *raw)
{
	register unsigned long next asm("x15") = second;
	register u64 value0 asm("x14");
	register u64 value1 asm("x16");

	asm volatile("adr x17, 1f\n\tbr %2\n1:\t" __stringify(KPMC_STUB_LANDING)
		     : "=r" (value0), "=r" (value1) : "r" (first), "r" (next) : "x17", "memory");
	raw[0] = value0;
	raw[1] = value1;
}

static __always_inline unsigned int kpmc_arch_interrupts(void)
{
	return raw_cpu_read(kstat.irqs_sum);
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

/* Nothing tells a guest so; the time that a read takes does. */
static inline bool kpmc_arch_is_guest(void)
{
	return false;
}

#endif
