/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A set that also knows for how long it has counted, and whose totals last
 * through being closed and opened again. It starts out zeroed.
 */
#ifndef _KPMC_COUNTER_GAUGE_H
#define _KPMC_COUNTER_GAUGE_H

#include <kpmc/counter.h>

#include "core/counters/set.h"

struct kpmc_timed_set {
	struct kpmc_set set;
	struct perf_event *clock;			/* NULL while closed */
	struct kpmc_reading past[KPMC_MAX_EVENTS];	/* up to the last close */
};

/*
 * These sleep, with the locking of kpmc_set_open_for(). A task's gauge on a CPU
 * that has never been identified counts time and nothing else.
 */
int kpmc_timed_set_open(struct kpmc_timed_set *gauge, const struct kpmc_events *events,
		    const struct kpmc_target *target, struct kpmc_error *error);
void kpmc_timed_set_close(struct kpmc_timed_set *gauge);

/* Add the readings of the first @nr events to @sum. Sleeps. */
void kpmc_timed_set_add(const struct kpmc_timed_set *gauge, struct kpmc_reading *sum, unsigned int nr);

/*
 * Add the counts of an open gauge to @sum, which has room for any list: with a
 * fresh reading if it is counting @here, or else as perf last saw them. Returns
 * false if a counter has been lost. Any context, with preemption off.
 */
bool kpmc_timed_set_add_atomic(const struct kpmc_timed_set *gauge, bool here, u64 *sum);

/* The first event's count as perf last saw it, which in its overflow handler is just now. */
u64 kpmc_timed_set_last_count(const struct kpmc_timed_set *gauge);

/* For an overflow handler: its target's context, and whether perf has just throttled @event. */
void *kpmc_overflow_context(const struct perf_event *event);
bool kpmc_overflow_is_throttled(const struct perf_event *event);

#endif
