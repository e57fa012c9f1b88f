/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Measuring one group of variants, and what a run provides for that.
 */
#ifndef _KPMC_BENCH_GROUP_H
#define _KPMC_BENCH_GROUP_H

#include "bench/bench.h"
#include "bench/passes.h"
#include "bench/worker.h"

struct kpmc_run_options {
	int cpu;			/* the first to use; negative: the first that is online */
	unsigned int nr_cpus;		/* run on 1 to this many */
	unsigned int nr_rounds;
	int mean_ms;			/* what the mean covers; negative: by @nr_rounds */
	bool irqs_off;
	bool preempt_off;
	const char *events;		/* NULL: the list that regions use */
};

struct kpmc_run {
	u64 id;
	const struct kpmc_run_options *options;
	struct list_head benchmarks;	/* linked by their @held */
	struct kpmc_benchmark *next;	/* the first of those that have not run, or NULL */
	struct cpumask cpus;		/* those that the workers may be on */
	struct kpmc_pool *pool;
	struct kpmc_passes passes;
	bool uncountable;		/* it failed because an event cannot be counted */
};

/* On the pool's leader: measure @nr benchmarks from @first on, and mark each done or failed. */
void kpmc_group_run(struct kpmc_run *run, struct kpmc_benchmark *first, unsigned int nr);

/* Mark @b failed without running it. */
void kpmc_benchmark_fail_unstarted(struct kpmc_benchmark *b, const struct kpmc_run *run, int code,
				   const char *cause);

#endif
