/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A worker on each CPU of a run, and the rounds that they run together.
 */
#ifndef _KPMC_BENCH_WORKER_H
#define _KPMC_BENCH_WORKER_H

#include <kpmc/bench.h>
#include <linux/interrupt.h>
#include <linux/kthread.h>

#include "bench/cost.h"
#include "core/pmu/set.h"

/* One call of a body on each of the first @nr_workers workers. */
struct kpmc_round {
	int (*body)(struct kpmc_bench *bench);
	struct kpmc_bench *bench;	/* each gets a copy; the leader's is copied back */
	void **thread_data;		/* for each worker's copy */
	unsigned long iterations;
	unsigned int nr_workers;
	bool irqs_off;
	bool preempt_off;
	bool softirq;
	bool realtime;			/* ordinary tasks must wait for it to end */
	bool task_counters;		/* the counters follow the workers' threads */

	/* What it measured, without kpmc's own cost: */
	u64 counts[KPMC_MAX_EVENTS];	/* the workers' mean, like @ns */
	u64 ns;
	u64 wall_ns;			/* from the first start to the last stop */
	unsigned int unknown;		/* the cost is still in these; see kpmc_loop_cost */

	u64 longest_ns;			/* of the workers' loops, with that cost */
	bool switched;			/* a worker lost its CPU for a while */
	bool slept;			/* and gave it up itself */
	bool late;			/* a worker missed the start */
	bool lost;			/* a counter was not counting */
};

struct kpmc_worker {
	struct kpmc_pool *pool;
	unsigned int cpu;
	struct task_struct *task;
	struct kthread_worker kworker;
	struct kthread_work work;
	struct tasklet_struct tasklet;
	struct kpmc_set set;		/* what rounds count; may be empty */

	/* In the last round: */
	struct kpmc_bench bench;
	int status;			/* what the body returned */
	unsigned int loops;		/* how many it has entered; 1 is right */
	unsigned long left;		/* iterations that its loop did not run */
	unsigned long flags;		/* saved by local_irq_save() */
	unsigned long switches;
	unsigned long sleeps;
	bool started;			/* it is inside the loop */
	bool late;			/* it gave up waiting for the others */
	bool counting;			/* @start and @stop can be subtracted */
	struct __kpmc_stopwatch stopwatch;
	struct kpmc_loop_cost cost;
	u64 start_ns, stop_ns;
	u64 ns;				/* between those, without kpmc's cost */
	u64 start[KPMC_MAX_EVENTS];
	u64 stop[KPMC_MAX_EVENTS];
} ____cacheline_aligned;

struct kpmc_pool {
	bool interrupted;
	const struct kpmc_events *events;	/* those of the workers' sets */
	const struct kpmc_round *round;
	atomic_t awake;			/* workers that are about to call the body */
	atomic_t ready;			/* workers that have reached its loop, or never will */
	unsigned int nr;
	struct kpmc_worker worker[];
};

/* Start workers on @nr of @cpus, from @first on. Those CPUs must stay online. */
struct kpmc_pool *kpmc_pool_create(const struct cpumask *cpus, unsigned int first, unsigned int nr,
				   struct kpmc_error *error);
void kpmc_pool_destroy(struct kpmc_pool *pool);

/* Have the leader call @fn, and wait. A signal makes every later round fail with -EINTR. */
void kpmc_pool_call(struct kpmc_pool *pool, void (*fn)(void *data), void *data);

/* On the leader: have worker @index call @fn, and wait. */
void kpmc_pool_call_on(struct kpmc_pool *pool, unsigned int index, void (*fn)(void *data),
		       void *data);

/* Why @round cannot be used, to follow "N rounds in a row"; NULL if it can. */
const char *kpmc_round_disturbance(const struct kpmc_round *round);

/* On the leader. Fails if a body does, or does not run its loop once and to the end. */
int kpmc_pool_run_round(struct kpmc_pool *pool, struct kpmc_round *round, struct kpmc_error *error);

#endif
