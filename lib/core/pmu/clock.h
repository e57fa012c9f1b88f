/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The processor's own clock. It measures time more cheaply than a call into
 * timekeeping, and tells when a narrow counter may have wrapped unseen.
 */
#ifndef _KPMC_PMU_CLOCK_H
#define _KPMC_PMU_CLOCK_H

#include <kpmc/impl.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/timekeeping.h>

#include "core/arch/arch.h"

/*
 * The nanoseconds in 2^32 ticks of kpmc_arch_ticks(), or 0 unless the kernel is
 * keeping time by those ticks at the moment, and @cpu reads them reliably.
 */
u64 kpmc_clock_scale(unsigned int cpu);

static __always_inline u64 kpmc_clock_ns(u64 ticks, u64 scale)
{
	return mul_u64_u64_shr(ticks, scale, 32);
}

/* The event "time", in nanoseconds. @scale is kpmc_clock_scale(), or 0 to ask timekeeping. */
static __always_inline u64 kpmc_clock_now(u64 scale)
{
	return scale ? kpmc_clock_ns(kpmc_arch_ticks(), scale) : ktime_get_mono_fast_ns();
}

/*
 * perf widens a counter of 32 bits in its overflow interrupt. While interrupts
 * are off, such a counter can go all the way round and leave no trace. The
 * scheduler's tick does leave one: it adds to the task's CPU time. So any time
 * that has passed beyond that may have been spent with interrupts off.
 *
 * A stopwatch is for one task, and @cputime is that task's.
 */
static __always_inline void kpmc_stopwatch_start(struct __kpmc_stopwatch *stopwatch, u64 cputime)
{
	if (KPMC_ARCH_NARROW)
		*stopwatch = (struct __kpmc_stopwatch) { kpmc_arch_ticks(), cputime };
}

/* A quick test that rules a wrap out. Even at 1 MHz, this many ticks are only 66 ms. */
static __always_inline bool kpmc_stopwatch_is_young(const struct __kpmc_stopwatch *stopwatch)
{
	return !KPMC_ARCH_NARROW || kpmc_arch_ticks() - stopwatch->ticks <= SZ_64K;
}

/*
 * Whether interrupts may have been off for long enough for a counter to wrap. Add to
 * @cputime any nanoseconds in which they are known to have been on.
 */
bool kpmc_stopwatch_allows_wrap(const struct __kpmc_stopwatch *stopwatch, u64 cputime);

#endif
