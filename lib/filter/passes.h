/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A region's filter, as its spans see it.
 */
#ifndef _KPMC_FILTER_PASSES_H
#define _KPMC_FILTER_PASSES_H

#include <linux/cpumask.h>

#include "core/record/options.h"
#include "filter/processes.h"
#include "filter/watch.h"

/* What a call must meet. One that is NULL always holds. */
struct kpmc_conditions {
	struct kpmc_processes *processes;
	struct cpumask *cpus;
	struct kpmc_watch *inside;
};

/* A region has one if it has conditions, is named by another's, or both. It never changes. */
struct kpmc_region_filter {
	struct kpmc_filter filter;
	struct kpmc_conditions conditions;
	const struct cpumask *cpus;	/* those of the conditions, or else all */
	const unsigned long *pids;	/* those of the conditions, or else a set bit */
	unsigned int pid_mask;		/* 0 if that is all there is */
	struct kpmc_watch *watch;	/* of this region */
	u32 trap;			/* that of the region's site */
};

#define kpmc_region_filter_of(pointer) container_of(pointer, struct kpmc_region_filter, filter)

static inline bool kpmc_conditions_are_empty(const struct kpmc_conditions *conditions)
{
	return !conditions->processes && !conditions->cpus && !conditions->inside;
}

/* Fill in what @f needs for spans to use it, from its conditions and its watch. */
void kpmc_passes_prepare(struct kpmc_region_filter *f);

#endif
