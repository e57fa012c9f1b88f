/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a benchmark measured on some number of CPUs, and the arithmetic on it.
 */
#ifndef _KPMC_BENCH_RESULT_H
#define _KPMC_BENCH_RESULT_H

#include <kpmc/bench.h>
#include <linux/list.h>

#include "core/events/events.h"

/* A mean that is further than this from the median shows rare work. */
#define KPMC_RARE_PERCENT	5

/* There is no mean if that of half the long loops is further than this from that of all. */
#define KPMC_SETTLED_PERCENT	10

/* One event. With several CPUs, a round's total is their mean. */
struct kpmc_series {
	char name[KPMC_EVENT_NAME_SIZE];
	bool absent;		/* it is for another core type */
	u64 overhead;		/* the loop's own share of a round */
	u64 *rounds;
	/* For one operation, net, and times KPMC_BENCH_SCALE: */
	u64 median;
	u64 spread;		/* the median absolute deviation */
	u64 mean;		/* only if @has_mean */

	bool has_mean;
	u64 mean_ops;		/* in the long loops, on each CPU; 0 if none was tried */
};

struct kpmc_share {
	unsigned int cpu;
	u64 speed;		/* summed over the rounds, in any unit */
	u64 share;		/* of all the CPUs' speed, times KPMC_BENCH_SCALE */
};

struct kpmc_result {
	struct list_head node;
	unsigned int nr_cpus;
	unsigned int nr_rounds;
	unsigned long iterations;	/* in a round, on each CPU */
	u64 ops_per_sec;
	u64 busy_ns;			/* of all rounds together, with kpmc's own cost */
	u64 *wall_ns;			/* of each round, from the first start to the last stop */
	struct kpmc_share *shares;
	int instructions, cycles;	/* the series that give an IPC, or -1 */
	unsigned int nr_series;		/* the events', and then time's */
	struct kpmc_series series[KPMC_MAX_EVENTS + 1];
	u64 values[];
};

/* @events has no time. Adds the result to @list; returns NULL without memory. */
struct kpmc_result *kpmc_result_add(struct list_head *list, const struct kpmc_events *events,
				    unsigned int nr_cpus, unsigned int nr_rounds);
void kpmc_results_free(struct list_head *list);

static inline struct kpmc_series *kpmc_result_time(struct kpmc_result *result)
{
	return &result->series[result->nr_series - 1];
}

/* Whether @cost is more than @percent from @base, and more than the loop may leave behind. */
bool kpmc_costs_differ(u64 cost, u64 base, unsigned int percent);

/* Work out the medians, spreads, throughput and shares from the rounds. */
void kpmc_result_finish(struct kpmc_result *result);

#endif
