/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_STATS_H
#define _KPMC_STATS_H

#include <linux/types.h>

/* Sort @values, leave out @trim at either end, and give the mean of the rest times @scale. */
u64 kpmc_middle_mean(u64 *values, unsigned int nr, unsigned int trim, unsigned int scale);

/* Twice the median, which is whole. Sorts @values. */
static inline u64 kpmc_twice_median(u64 *values, unsigned int nr)
{
	return kpmc_middle_mean(values, nr, (nr - 1) / 2, 2);
}

#endif
