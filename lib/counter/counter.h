/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_COUNTER_COUNTER_H
#define _KPMC_COUNTER_COUNTER_H

#include <kpmc/overflow.h>

#include "counter/cpu_counter.h"
#include "counter/thread_counter.h"

struct kpmc_counter {
	/* One of these two. */
	struct kpmc_cpu_counter *cpus;
	struct kpmc_thread_counter *thread;
	struct task_struct *task;	/* the thread's, with a reference */

	/* An overflow handler may use all of this while it is armed. */
	bool armed;
	kpmc_overflow_fn fn;
	void *data;
	atomic_long_t throttles;

	struct kpmc_events events;
};

/* What a caller has asked for. */
struct kpmc_request {
	const char *events;
	int cpu;
	bool on_task;
	struct kpmc_target how;		/* its task, period and handler */
	kpmc_overflow_fn fn;
	void *data;
};

/* The handler's context is the counter. A failure is logged. */
struct kpmc_counter *kpmc_counter_create(const struct kpmc_request *request);

#endif
