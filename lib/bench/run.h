/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A run of benchmarks, and the parts that carry it out. run.c has the overview.
 */
#ifndef _KPMC_BENCH_RUN_H
#define _KPMC_BENCH_RUN_H

#include "bench/bench.h"
#include "bench/worker.h"

#define KPMC_DEFAULT_ROUNDS	51
#define KPMC_MAX_ROUNDS		10000

struct kpmc_run_options {
	int cpu;			/* the first to use; negative: the first that is online */
	unsigned int nr_cpus;		/* run on 1 to this many */
	unsigned int nr_rounds;
	bool irqs_off;
	bool preempt_off;
	bool median_only;		/* do not measure the mean */
	const char *events;		/* NULL: the list that regions use */
};

#define KPMC_RUN_DEFAULTS { .cpu = -1, .nr_cpus = 1, .nr_rounds = KPMC_DEFAULT_ROUNDS }

/* An event list, cut into parts that each fit on the free counters. */
struct kpmc_passes {
	struct kpmc_events events;	/* without time, which every pass measures */
	bool direct;			/* read the counters without perf, if possible */
	unsigned int nr;
	/* Pass i has the events from first[i] to before first[i + 1]. */
	unsigned int first[KPMC_MAX_EVENTS + 1];
	struct kpmc_events part;	/* those of the pass that was opened last */
};

struct kpmc_run {
	u64 id;
	const struct kpmc_run_options *options;
	struct list_head benchmarks;	/* linked by their @held */
	struct cpumask cpus;		/* those that the workers may be on */
	struct kpmc_pool *pool;
	struct kpmc_passes passes;
	bool uncountable;		/* it failed because an event cannot be counted */
};

/* run.c */

/*
 * Run the benchmarks that match @glob. If one fails, the cause is kept with it
 * and the run still succeeds. A signal ends the run with -EINTR.
 */
int kpmc_benchmarks_run(const char *glob, const struct kpmc_run_options *options,
			struct kpmc_error *error);

/* group.c */

/* On the pool's leader: measure @nr benchmarks from @first on, and mark each done or failed. */
void kpmc_group_run(struct kpmc_run *run, struct kpmc_benchmark *first, unsigned int nr);

/* mean.c */

struct kpmc_result;

/*
 * On the leader: run long rounds like @model, and set the means of the open pass. Its
 * events are @result's series from @first on, and their medians must be known. If
 * the body fails in so long a loop, there is no mean, but that is no error.
 */
int kpmc_mean_measure(struct kpmc_pool *pool, const struct kpmc_round *model,
		      struct kpmc_result *result, unsigned int first);

/* passes.c */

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
