// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/math64.h>
#include <linux/sort.h>

#include "core/stats.h"

static int compare_values(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

u64 kpmc_middle_mean(u64 *values, unsigned int nr, unsigned int trim, unsigned int scale)
{
	unsigned int i;
	u64 sum = 0;

	sort(values, nr, sizeof(*values), compare_values, NULL);
	for (i = trim; i < nr - trim; i++)
		sum += values[i];
	return DIV_ROUND_CLOSEST_ULL(sum * scale, nr - 2 * trim);
}
