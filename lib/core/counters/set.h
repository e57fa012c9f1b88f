/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A set: an event list that is counting on one CPU, or for one task.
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

/* What a set counts, and how. With only @cpu filled in, that is the whole CPU. */
struct kpmc_target {
	unsigned int cpu;
	struct task_struct *task;	/* count only while this task runs on @cpu */
	bool any_cpu;			/* or wherever it runs; @cpu gives the core type */
	bool inherit;			/* count its new threads too, with unpinned events */
	bool perf_clock;		/* make "time" one of perf's clock events */
	bool direct;			/* read without the driver if possible; not with a task */
	u64 period;			/* call @overflow after this many events; not if @direct */
	perf_overflow_handler_t overflow;
	void *context;
};

/*
 * These sleep. Opening fails with -EBUSY if there is no free counter, and holds
 * nothing after a failure. It calls kpmc_cores_identify(). For a whole CPU, hold
 * the hotplug lock. For a task, do not: perf may take it.
 */
int kpmc_set_open_for(struct kpmc_set *set, const struct kpmc_events *events,
		      const struct kpmc_target *target, struct kpmc_error *error);
int kpmc_set_open(struct kpmc_set *set, const struct kpmc_events *events, unsigned int cpu,
		  bool direct, struct kpmc_error *error);
void kpmc_set_close(struct kpmc_set *set);

/*
 * The self-check: a counter can look healthy to perf and count next to nothing,
 * above all in a guest. Runs a loop of known length on @cpu, and fails with -EIO
 * unless @set counts it. Sets @read_ns to the time that reading a counter takes.
 */
int kpmc_set_check(const struct kpmc_set *set, const struct kpmc_events *events, unsigned int cpu,
		   unsigned int *read_ns, struct kpmc_error *error);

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

/* Whether @delta, what the events have just counted, shows that a counter was not running. */
bool kpmc_set_stood_still(const struct kpmc_set *set, const s64 *delta);

/*
 * Create a perf event, whichever task is current. Fails with -EPERM under lockdown.
 * Some PMUs cannot leave guests out, so unless the caller @needs_guest_filter, a
 * refused event is tried again without exclude_guest.
 */
struct perf_event *kpmc_perf_create(struct perf_event_attr *attr, const struct kpmc_target *target,
				    bool needs_guest_filter);
int kpmc_perf_init(void);
void kpmc_perf_exit(void);

#endif
