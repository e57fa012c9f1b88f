/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Switching regions on and off, and keeping them in step with the counters.
 */
#ifndef _KPMC_REGIONS_STATE_H
#define _KPMC_REGIONS_STATE_H

#include <linux/notifier.h>

#include "core/regions/region.h"

/* These take kpmc_lock(). Each applies to every match or, failing, to none. */
int kpmc_regions_enable(const char *glob, struct kpmc_error *error);
int kpmc_regions_disable(const char *glob, struct kpmc_error *error);
int kpmc_regions_reset(const char *glob, struct kpmc_error *error);

/*
 * Have @edit change the options of each match. It runs under kpmc_lock(), twice
 * for a region, and must do nothing else. Records restart if what they mean changes.
 */
typedef void kpmc_edit_fn(struct kpmc_options *options, const void *argument);
int kpmc_regions_configure(const char *glob, kpmc_edit_fn *edit, const void *argument,
			   struct kpmc_error *error);

/* These need kpmc_lock(). The second takes a list of regions, linked by their @batch. */
int kpmc_region_enable(struct kpmc_region *region, struct kpmc_error *error);
void kpmc_batch_release(struct list_head *batch);

struct kpmc_gate_change {
	struct kpmc_region *region;
	struct kpmc_gate *gate;		/* may be NULL */
	bool restart;			/* the region's rows change their meaning */
};

/* Swap each @gate with its region's. No span uses the old ones afterwards. Needs kpmc_lock(). */
void kpmc_regions_swap_gates(struct kpmc_gate_change *changes, unsigned int nr);

/* Notifications of a region, all under kpmc_lock(). */
enum kpmc_region_action {
	/* It is about to get records, of which it has none. So its options may be set. */
	KPMC_REGION_POPULATING,
	/* It has been disabled, and no more spans of it begin. */
	KPMC_REGION_DISABLED,
	/* It is about to be freed, and no span can reach it. */
	KPMC_REGION_RELEASED,
};

extern struct raw_notifier_head kpmc_region_notifiers;

int kpmc_state_init(void);
void kpmc_state_exit(void);

#endif
