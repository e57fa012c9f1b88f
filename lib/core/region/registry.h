/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How regions come and go. Unless it says so, nothing here may be called under kpmc_mutex.
 */
#ifndef _KPMC_REGION_REGISTRY_H
#define _KPMC_REGION_REGISTRY_H

#include "core/module.h"
#include "core/region/change.h"

/* Taken before kpmc_lock(). It alone keeps regions and rows from being freed. */
extern struct mutex kpmc_registry_mutex;

/* Tell the listeners that one instance's rows have come or will go. Needs kpmc_registry_mutex. */
void kpmc_registry_announce(struct kpmc_region *region, int instance, bool added);

/*
 * Free the regions of @change, whose rows the listeners have been told of. No span of
 * them may open or end from here on. Needs kpmc_registry_mutex and kpmc_change_lock().
 */
void kpmc_registry_destroy(struct kpmc_change *change);

/* Enable @region alone, or give it the records that it lacks. Needs kpmc_lock(). */
int kpmc_registry_enable(struct kpmc_region *region, struct kpmc_error *error);

/* How many regions are missing because there was no memory to note them. Needs no lock. */
unsigned int kpmc_registry_lost(void);

void kpmc_registry_add_module(const struct kpmc_module *module);
void kpmc_registry_remove_module(const struct kpmc_module *module);

#endif
