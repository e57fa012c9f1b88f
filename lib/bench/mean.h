/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The mean cost of an operation, with its rare work included.
 */
#ifndef _KPMC_BENCH_MEAN_H
#define _KPMC_BENCH_MEAN_H

#include "bench/result.h"
#include "bench/worker.h"

/*
 * On the leader: run long rounds like @model for about @ns, and set the means of the open
 * pass. Its events are @result's series from @first on, and their medians must be known.
 * If the body fails in so long a loop, there is no mean, but that is no error.
 */
int kpmc_mean_measure(struct kpmc_pool *pool, const struct kpmc_round *model,
		      struct kpmc_result *result, unsigned int first, u64 ns);

#endif
