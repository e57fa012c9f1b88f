/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Giving regions their filters. filter.c has the overview.
 */
#ifndef _KPMC_FILTER_FILTER_H
#define _KPMC_FILTER_FILTER_H

#include "core/region/region.h"
#include "filter/passes.h"

/* Under kpmc_mutex: a region's conditions, perhaps none; its watch or NULL; and the reverse. */
const struct kpmc_conditions *kpmc_filter_conditions(const struct kpmc_region *region);
struct kpmc_watch *kpmc_filter_watch(const struct kpmc_region *region);
struct kpmc_region *kpmc_filter_watched(const struct kpmc_watch *watch);

/*
 * Give each match of @glob a copy of @conditions, whose own @inside is NULL. @outer names
 * the region for that, or is NULL. Applies to every match or, failing, to none.
 */
int kpmc_filter_set(const char *glob, const struct kpmc_conditions *conditions, const char *outer,
		    unsigned int owner, struct kpmc_error *error);

/* Restore the filters that sessions have changed, on the regions that none holds any more. */
void kpmc_filter_session_closed(unsigned int owner);

int kpmc_filter_init(void);
void kpmc_filter_exit(void);

#endif
