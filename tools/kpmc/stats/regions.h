/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_REGIONS_H
#define KPMC_REGIONS_H

#include "stats/comparison.h"

void regions_compare(struct comparisons *all, const struct runs *old, const struct runs *new,
		     const struct profile *since);

#endif
