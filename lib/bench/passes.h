/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An event list, cut into parts that each fit on the counters that are free.
 */
#ifndef _KPMC_BENCH_PASSES_H
#define _KPMC_BENCH_PASSES_H

#include "bench/worker.h"

struct kpmc_passes {
	struct kpmc_events events;		/* without time, which every pass has */
	bool direct;
	unsigned int nr;
	unsigned int first[KPMC_MAX_EVENTS + 1];	/* event of each pass, then the end */
	struct kpmc_events part;		/* the pass that was opened last */
};

/* Cut up @passes->events for the CPUs of @pool. Fails if one of them cannot count an event. */
int kpmc_passes_plan(struct kpmc_passes *passes, struct kpmc_pool *pool, struct kpmc_error *error);

/* Give the first @nr_workers workers the counters of @pass: their CPUs', or their @own. */
int kpmc_passes_open(struct kpmc_passes *passes, unsigned int pass, struct kpmc_pool *pool,
		     unsigned int nr_workers, bool own, struct kpmc_error *error);
void kpmc_passes_close(struct kpmc_pool *pool);

#endif
