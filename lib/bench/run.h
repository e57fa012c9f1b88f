/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A run: some benchmarks, one group after another.
 */
#ifndef _KPMC_BENCH_RUN_H
#define _KPMC_BENCH_RUN_H

#include "core/error.h"

#define KPMC_DEFAULT_ROUNDS	51
#define KPMC_MAX_ROUNDS		10000

struct kpmc_run_options {
	int cpu;			/* the first; negative: the first that is online */
	unsigned int nr_cpus;		/* run on 1 to this many */
	unsigned int nr_rounds;
	bool irqs_off;
	bool preempt_off;
	const char *events;		/* NULL: the shared list */
};

#define KPMC_RUN_DEFAULTS { .cpu = -1, .nr_cpus = 1, .nr_rounds = KPMC_DEFAULT_ROUNDS }

/*
 * Run the benchmarks that match @glob. One that fails has the cause in its own
 * results, and is no failure of the run's. A signal ends the run with -EINTR.
 */
int kpmc_benchmarks_run(const char *glob, const struct kpmc_run_options *options, struct kpmc_error *error);

#endif
