// SPDX-License-Identifier: GPL-2.0
/* Turns the processor's ticks into nanoseconds, where the kernel itself trusts them. */
#include <linux/kprobes.h>

#include "core/compat.h"
#include "core/pmu/clock.h"

/* No event comes more than 32 times a nanosecond, which is 2^32 times in 134 ms. */
#define FASTEST_WRAP_NS (BIT_ULL(32) / 32)

static __always_inline u64 kpmc_clock_tick_scale(void)
{
	u64 rate = kpmc_arch_tick_rate();

	return rate ? div64_u64((u64)NSEC_PER_SEC << 32, rate) : 0;
}

static u64 kpmc_clock_fenced_ticks(void)
{
	u64 ticks;

	kpmc_arch_fence();
	ticks = kpmc_arch_ticks();
	kpmc_arch_fence();
	return ticks;
}

/* No export names the clocksource. It is these ticks if its reading lies between two of them. */
u64 kpmc_clock_scale(unsigned int cpu)
{
	struct system_time_snapshot snapshot;
	u64 before, after;

	if (kpmc_arch_ticks_have_erratum(cpu))
		return 0;

	preempt_disable();
	before = kpmc_clock_fenced_ticks();
	kpmc_time_snapshot(&snapshot);
	after = kpmc_clock_fenced_ticks();
	preempt_enable();
	return before <= snapshot.cycles && snapshot.cycles <= after ? kpmc_clock_tick_scale() : 0;
}

bool __kprobes kpmc_stopwatch_allows_wrap(const struct __kpmc_stopwatch *stopwatch, u64 cputime)
{
	return !kpmc_stopwatch_is_young(stopwatch) &&
	       kpmc_clock_ns(kpmc_arch_ticks() - stopwatch->ticks, kpmc_clock_tick_scale()) >=
	       cputime - stopwatch->cputime + FASTEST_WRAP_NS;
}
