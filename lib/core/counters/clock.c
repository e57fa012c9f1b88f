// SPDX-License-Identifier: GPL-2.0
#include <linux/kprobes.h>
#include <linux/timekeeping.h>

#include "core/compat.h"
#include "core/counters/clock.h"

/* No event comes more than 32 times a nanosecond, which is 2^32 times in 134 ms. */
#define FASTEST_WRAP_NS (BIT_ULL(32) / 32)

static __always_inline u64 tick_scale(void)
{
	u64 rate = kpmc_arch_tick_rate();

	return rate ? div64_u64((u64)NSEC_PER_SEC << 32, rate) : 0;
}

static u64 fenced_ticks(void)
{
	u64 ticks;

	kpmc_arch_fence();
	ticks = kpmc_arch_ticks();
	kpmc_arch_fence();
	return ticks;
}

/* Nothing exported names the clocksource, but its reading must fall between two of ours. */
u64 kpmc_clock_scale(unsigned int cpu)
{
	struct system_time_snapshot snapshot;
	u64 before, after;

	if (kpmc_arch_ticks_have_erratum(cpu))
		return 0;

	preempt_disable();
	before = fenced_ticks();
	kpmc_time_snapshot(&snapshot);
	after = fenced_ticks();
	preempt_enable();
	return before <= snapshot.cycles && snapshot.cycles <= after ? tick_scale() : 0;
}

bool __kprobes kpmc_stopwatch_allows_wrap(const struct __kpmc_stopwatch *stopwatch, u64 cputime)
{
	return !kpmc_stopwatch_is_young(stopwatch) &&
	       kpmc_clock_ns(kpmc_arch_ticks() - stopwatch->ticks, tick_scale()) >=
	       cputime - stopwatch->cputime + FASTEST_WRAP_NS;
}
