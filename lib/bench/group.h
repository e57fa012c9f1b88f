/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Measuring a group: one benchmark, or variants side by side.
 */
#ifndef _KPMC_BENCH_GROUP_H
#define _KPMC_BENCH_GROUP_H

#include "bench/bench.h"
#include "bench/passes.h"
#include "bench/run.h"

/* What the groups of a run share. */
struct kpmc_run {
	u64 id;
	const struct kpmc_run_options *options;
	struct kpmc_pool *pool;
	struct kpmc_passes passes;
};

/* For the pool's leader. Leaves @nr held benchmarks, from @first on, done or failed. */
void kpmc_group_run(struct kpmc_run *setting, struct kpmc_benchmark *first, unsigned int nr);

#endif
