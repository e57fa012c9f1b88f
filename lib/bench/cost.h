/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What kpmc itself costs inside a benchmark's loop: its spans, latency calls and probes.
 */
#ifndef _KPMC_BENCH_COST_H
#define _KPMC_BENCH_COST_H

#include "core/pmu/set.h"

/* One loop on one CPU. */
struct kpmc_loop_cost {
	/* Complete after kpmc_loop_cost_end(), for the events of @set: */
	u64 counts[KPMC_MAX_EVENTS];
	u64 ns;
	unsigned int unknown;		/* mask of those that have a cost of unknown size */
	bool lost;			/* some counters came or went meanwhile */

	const struct kpmc_set *set;
	struct task_struct *task;	/* NULL unless the loop is open on the account */
	struct __kpmc_history history;
	u64 begin_ns;
	u64 switches;			/* those that have been followed */
	u64 hook[KPMC_MAX_EVENTS];	/* the totals of @set before the core's hook */
	u64 hook_ns;

	/* For the events of the regions' list: */
	u64 own[KPMC_MAX_EVENTS];
	u64 excluded[KPMC_MAX_EVENTS];	/* the account's, when the task last got the CPU */
	u64 charged[KPMC_MAX_EVENTS];	/* until it last left the CPU */
};

/* In @unknown, the time comes after the events. */
#define KPMC_COST_TIME KPMC_MAX_EVENTS

/* Call these around the loop, on one CPU and with preemption off. @set counts @events. */
void kpmc_loop_cost_begin(struct kpmc_loop_cost *cost, const struct kpmc_set *set);
void kpmc_loop_cost_end(struct kpmc_loop_cost *cost, const struct kpmc_events *events);

/*
 * Costs are only charged while the regions' counters are open, and latency regions do
 * not open them. If any region is enabled, this holds them open and returns true.
 */
bool kpmc_loop_cost_hold_counters(void);
void kpmc_loop_cost_release_counters(void);

/* Between these two, a loop may leave its CPU. Both sleep, and take the hotplug lock. */
int kpmc_loop_cost_follow(struct kpmc_error *error);
void kpmc_loop_cost_unfollow(void);

#endif
