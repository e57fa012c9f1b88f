/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Running benchmarks. run.c has the overview.
 */
#ifndef _KPMC_BENCH_RUN_H
#define _KPMC_BENCH_RUN_H

#include "bench/group.h"

#define KPMC_DEFAULT_ROUNDS	51
#define KPMC_MAX_ROUNDS		10000
#define KPMC_MAX_MEAN_MS	60000

#define KPMC_RUN_DEFAULTS \
	{ .cpu = -1, .nr_cpus = 1, .nr_rounds = KPMC_DEFAULT_ROUNDS, .mean_ms = -1 }

/*
 * Run the benchmarks that match @glob. If one fails, the cause is kept with it
 * and the run still succeeds. A signal ends the run with -EINTR.
 */
int kpmc_benchmarks_run(const char *glob, const struct kpmc_run_options *options,
			struct kpmc_error *error);

#endif
