/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Giving rows their keepers of slow calls. A region says how many calls each owner wants
 * kept, and each of its rows has a keeper for each such owner.
 */
#ifndef _KPMC_REGION_KEEPERS_H
#define _KPMC_REGION_KEEPERS_H

#include "core/region/region.h"
#include "core/span/slow.h"

/* No lock may be held for these two. */

/*
 * Have the regions that match @glob keep @nr calls for @owner, or none. Those for which that
 * changes start empty. For a session it is no error if none matches, or if memory is short.
 */
int kpmc_keepers_set(const char *glob, unsigned int owner, unsigned int nr,
		     struct kpmc_error *error);

/* Forget the addresses in a @module that is going. */
void kpmc_keepers_forget_module(const struct module *module);

/* The rest needs kpmc_mutex. */

/* The keeper that @row has for @owner, or NULL. */
struct kpmc_keeper *kpmc_keepers_find(const struct kpmc_row *row, unsigned int owner);

/* Whether a row of @region lacks a keeper, for want of memory. */
bool kpmc_keepers_are_missing(const struct kpmc_region *region);

/* Whether kept calls can tell if an interrupt hit them. */
bool kpmc_keepers_see_interrupts(void);

int kpmc_keepers_init(void);
void kpmc_keepers_exit(void);

#endif
