/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counting more events than there are free counters, in several passes.
 */
#ifndef _KPMC_BENCH_PASSES_H
#define _KPMC_BENCH_PASSES_H

#include "bench/worker.h"

/* An event list, cut into parts that each fit on the free counters. */
struct kpmc_passes {
	struct kpmc_events events;	/* without time, which every pass measures */
	bool direct;			/* read the counters without perf, if possible */
	unsigned int nr;
	/* Pass i has the events from first[i] to before first[i + 1]. */
	unsigned int first[KPMC_MAX_EVENTS + 1];
	struct kpmc_events part;	/* those of the pass that was opened last */
};

/* Divide @passes->events into passes. Fails if a CPU of @pool cannot count some event. */
int kpmc_passes_plan(struct kpmc_passes *passes, struct kpmc_pool *pool, struct kpmc_error *error);

/*
 * Open the counters of @pass for the first @nr_workers workers. They count each
 * worker's CPU or, with @per_task, only its thread.
 */
int kpmc_passes_open(struct kpmc_passes *passes, unsigned int pass, struct kpmc_pool *pool,
		     unsigned int nr_workers, bool per_task, struct kpmc_error *error);
void kpmc_passes_close(struct kpmc_pool *pool);

#endif
