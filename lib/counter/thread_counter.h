/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An event list on one thread, over all CPUs.
 *
 * A task's event belongs to one PMU, and silently counts nothing on the others.
 * Not every kernel lets a generic event name its PMU, but each finds it from a
 * CPU. So with several core types, a thread has a gauge for each CPU.
 */
#ifndef _KPMC_COUNTER_THREAD_H
#define _KPMC_COUNTER_THREAD_H

#include "counter/timed_set.h"

struct kpmc_thread_counter {
	unsigned int nr;		/* 1, or one for each CPU */
	struct kpmc_timed_set gauge[];
};

/*
 * Count @how->task; the CPUs are chosen here. Fails with -ESRCH if it has
 * exited. Both sleep, and the hotplug lock must not be held. Closing NULL does nothing.
 */
struct kpmc_thread_counter *kpmc_thread_counter_open(const struct kpmc_events *events,
				     const struct kpmc_target *how, struct kpmc_error *error);
void kpmc_thread_counter_close(struct kpmc_thread_counter *thread);

/* As the gauge's functions of these names. The last two are for the thread itself. */
void kpmc_thread_counter_add(const struct kpmc_thread_counter *thread, struct kpmc_reading *sum, unsigned int nr);
bool kpmc_thread_counter_add_atomic(const struct kpmc_thread_counter *thread, u64 *sum);
u64 kpmc_thread_counter_last_count(const struct kpmc_thread_counter *thread);

#endif
