/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An event list that is counted for one thread.
 */
#ifndef _KPMC_COUNTER_THREAD_COUNTER_H
#define _KPMC_COUNTER_THREAD_COUNTER_H

#include "counter/timed_set.h"

struct kpmc_thread_counter;

/*
 * Count @target->task on every CPU. Fails with -ESRCH if it has exited. Both
 * sleep, and the hotplug lock must not be held. Closing NULL does nothing.
 */
struct kpmc_thread_counter *kpmc_thread_counter_open(const struct kpmc_events *events,
						     const struct kpmc_target *target,
						     struct kpmc_error *error);
void kpmc_thread_counter_close(struct kpmc_thread_counter *counter);

/* Add the readings of the first @nr events to @sum. Sleeps. */
void kpmc_thread_counter_add(const struct kpmc_thread_counter *counter, struct kpmc_reading *sum,
			     unsigned int nr);

/*
 * Add the counts of all events to @sum. Returns false if they are not being counted.
 * Only the counted thread may call this, with preemption off.
 */
bool kpmc_thread_counter_add_atomic(const struct kpmc_thread_counter *counter, u64 *sum);

/* The first event's count as perf last saw it. For the counted thread's overflow handler. */
u64 kpmc_thread_counter_last_count(const struct kpmc_thread_counter *counter);

#endif
