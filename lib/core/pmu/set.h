/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A set: an event list that is counting on one CPU, or for one task.
 */
#ifndef _KPMC_PMU_SET_H
#define _KPMC_PMU_SET_H

#include "core/events/events.h"
#include "core/pmu/perf.h"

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
 * These sleep. Opening fails with -EBUSY if there is no free counter, and holds
 * nothing after a failure. It calls kpmc_cores_identify(). For a whole CPU, hold
 * the hotplug lock. For a task, do not: perf may take it.
 */
int kpmc_set_open_for(struct kpmc_set *set, const struct kpmc_events *events,
		      const struct kpmc_target *target, struct kpmc_error *error);
int kpmc_set_open(struct kpmc_set *set, const struct kpmc_events *events, unsigned int cpu,
		  bool direct, struct kpmc_error *error);
void kpmc_set_close(struct kpmc_set *set);

/* The position of an event that perf has taken off its counter for good, or -1. */
int kpmc_set_find_lost(const struct kpmc_set *set);

/* Say that @event has found no free counter. Returns -EBUSY. */
int kpmc_set_fail_busy(const struct kpmc_event *event, unsigned int cpu, struct kpmc_error *error);

#endif
