/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A set of counters that also keeps its times and its past totals.
 * The functions named "add" add their readings to @sum, which the caller zeroes.
 */
#ifndef _KPMC_COUNTER_TIMED_SET_H
#define _KPMC_COUNTER_TIMED_SET_H

#include <kpmc/counter.h>

#include "core/pmu/set.h"

/* It starts out zeroed, and can be opened and closed any number of times. */
struct kpmc_timed_set {
	struct kpmc_set set;
	struct perf_event *clock;			/* NULL while closed */
	struct kpmc_reading past[KPMC_MAX_EVENTS];	/* up to the last close */
};

/* These sleep, with the locking of kpmc_set_open_for(). */
int kpmc_timed_set_open(struct kpmc_timed_set *timed, const struct kpmc_events *events,
			const struct kpmc_target *target, struct kpmc_error *error);
void kpmc_timed_set_close(struct kpmc_timed_set *timed);

/* Add the readings of the first @nr events. Sleeps. */
void kpmc_timed_set_add(const struct kpmc_timed_set *timed, struct kpmc_reading *sum,
			unsigned int nr);

/*
 * Add the counts of all events: fresh ones if the set is counting @here, or else
 * as perf last saw them. Returns false if a counter has been lost. The set must
 * be open. Any context, with preemption off.
 */
bool kpmc_timed_set_add_atomic(const struct kpmc_timed_set *timed, bool here, u64 *sum);

/* The first event's count as perf last saw it, which in its overflow handler is just now. */
u64 kpmc_timed_set_last_count(const struct kpmc_timed_set *timed);

#endif
