/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one way to change how kpmc measures: which regions are enabled, their options,
 * the event list, and the CPUs that count.
 */
#ifndef _KPMC_REGION_CHANGE_H
#define _KPMC_REGION_CHANGE_H

#include "core/pmu/counters.h"
#include "core/region/region.h"

struct kpmc_change {
	/* The regions to change, by their @batch. Each gets what its @next says. */
	struct list_head regions;
	/* Empty the regions' selected rows. Options that change a row's meaning empty it anyway. */
	bool reset;
	/* Give the enabled ones any records that they lack. @what is for the message. */
	bool populate;
	const char *what;

	/* If set, the new event list and read method. Every region must be part of the change. */
	const struct kpmc_events *events;
	enum kpmc_method method;

	/* The counters of @closing are closed, and then those of @cpus are opened. */
	const struct cpumask *closing;
	const struct cpumask *cpus;
};

#define DEFINE_KPMC_CHANGE(name) struct kpmc_change name = {	\
	.regions = LIST_HEAD_INIT(name.regions),		\
	.closing = cpu_none_mask,				\
	.cpus = cpu_online_mask,				\
}

/*
 * Take and release kpmc_lock() around a change that @enables regions, or may disable
 * them. Enabled regions need the hook on the context switch, which cannot be set or
 * removed under that lock.
 */
void kpmc_change_lock(bool enables);
void kpmc_change_unlock(void);

/* The rest needs kpmc_lock(). */

/* Make @region a part of @change. Its @next is what it is now, for the caller to edit. */
void kpmc_change_add(struct kpmc_change *change, struct kpmc_region *region);

/* Add each region that has a row which matches @glob, with those rows selected. Fails if none. */
int kpmc_change_add_matches(struct kpmc_change *change, const char *glob,
			    struct kpmc_error *error);

/*
 * Apply all of @change or, failing, none. It can only fail with @populate or @events.
 * Once this has returned, no span uses the regions' old options.
 */
int kpmc_change_apply(struct kpmc_change *change, struct kpmc_error *error);

/*
 * Keep the shared counters open, as an enabled region does. A CPU that cannot count is
 * tried again later, and is no failure of the caller's.
 */
void kpmc_change_hold_counters(void);
void kpmc_change_release_counters(void);

/* Set the event list and the read method. Every region's rows are emptied. */
int kpmc_change_list(const struct kpmc_events *events, enum kpmc_method method,
		     struct kpmc_error *error);

void kpmc_change_exit(void);

#endif
