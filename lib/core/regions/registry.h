/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How regions come and go. Unless it says so, nothing here may be called under kpmc_mutex.
 */
#ifndef _KPMC_REGIONS_REGISTRY_H
#define _KPMC_REGIONS_REGISTRY_H

#include "core/module.h"
#include "core/regions/region.h"

/* Taken before kpmc_lock(). It alone keeps regions and rows from being freed. */
extern struct mutex kpmc_registry_mutex;

/* Told of each row, one call at a time. It may wait for holders of kpmc_mutex. */
struct kpmc_row_observer {
	void (*added)(struct kpmc_row *row);
	void (*removed)(struct kpmc_row *row);
};

/* Set before the first region is registered. */
void kpmc_registry_observe(const struct kpmc_row_observer *observer);

/* Tell the observer of one instance's rows. Needs kpmc_registry_mutex. */
void kpmc_registry_announce(struct kpmc_region *region, int instance, bool added);

/*
 * Free the regions on @batch, of whose removal the observer knows. No span of them may
 * open or end from here on. Needs kpmc_registry_mutex and kpmc_lock().
 */
void kpmc_registry_destroy(struct list_head *batch);

/* How many regions are missing because there was no memory to note them. Needs no lock. */
unsigned int kpmc_registry_lost(void);

void kpmc_registry_add_module(const struct kpmc_module *module);
void kpmc_registry_remove_module(const struct kpmc_module *module);

#endif
