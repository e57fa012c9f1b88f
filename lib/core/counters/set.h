/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An event list, counting on one CPU.
 */
#ifndef _KPMC_COUNTERS_SET_H
#define _KPMC_COUNTERS_SET_H

#include <linux/perf_event.h>

#include "core/events/events.h"

struct kpmc_set {
	unsigned int nr;		/* events in the list */
	unsigned int nr_counters;	/* those that have a counter here */
	unsigned int clocks;		/* mask of the positions of "time" */
	unsigned int absent;		/* mask of those that are for another core type */
	unsigned int steady;		/* mask of those that count in any kernel code */
	bool direct;			/* read without the driver */
	bool pausable;			/* kpmc_arch_pmu_paused() knows its PMU */
	u64 tick_scale;			/* for time alone: kpmc_clock_scale() */
	u8 position[KPMC_MAX_EVENTS];	/* of each counter's event in the list */
	struct perf_event *counter[KPMC_MAX_EVENTS];
};

static inline bool kpmc_set_is_clock(const struct kpmc_set *set)
{
	return set->nr == 1 && set->clocks;
}

/*
 * Both sleep, and need the hotplug lock. Opening fails with -EBUSY if there is
 * no free counter, and holds nothing after a failure. @direct is a wish.
 */
int kpmc_set_open(struct kpmc_set *set, const struct kpmc_events *events, unsigned int cpu,
		  bool direct, struct kpmc_error *error);
void kpmc_set_close(struct kpmc_set *set);

/* What else than a whole CPU a set can count, and how. */
struct kpmc_target {
	unsigned int cpu;
	struct task_struct *task;	/* only while this task runs there */
	bool roams;			/* the task, on any CPU; @cpu gives the core type */
	bool later_threads;		/* and threads that it starts; these are not pinned */
	bool perf_clock;		/* "time" is one of perf's clock events */
	bool direct;			/* only for a whole CPU, without a period */
	u64 period;			/* call @overflow after this many events */
	perf_overflow_handler_t overflow;
	void *context;
};

/*
 * With a task, perf may take the hotplug lock: so it must not be held, and the
 * CPU must have been identified.
 */
int kpmc_set_open_for(struct kpmc_set *set, const struct kpmc_events *events,
		      const struct kpmc_target *target, struct kpmc_error *error);

/* An event that runs whenever a set of @target's should, since it needs no counter. */
struct perf_event *kpmc_clock_open(const struct kpmc_target *target);

/* The position of an event that perf has taken off its counter for good, or -1. */
int kpmc_set_find_lost(const struct kpmc_set *set);

/*
 * The 64-bit total of each event, in the list's order; 0 for absent ones.
 * Returns false if a counter is not counting. Call on the set's CPU with
 * preemption off, in any context.
 *
 * An NMI that interrupts perf's update of an event sees its total too low by a
 * constant, so there only differences within that NMI are right.
 */
bool kpmc_set_read(const struct kpmc_set *set, u64 *totals);

/* The same through the driver, whatever @set->direct says. */
bool kpmc_set_read_driver(const struct kpmc_set *set, u64 *totals);

/* Whether a counter cannot have been running, if the events have just counted @delta. */
bool kpmc_set_stood_still(const struct kpmc_set *set, const s64 *delta);

#endif
