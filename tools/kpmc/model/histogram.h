/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_HISTOGRAM_H
#define KPMC_HISTOGRAM_H

#include "util.h"

/* Both ends are inclusive. */
struct bucket {
	s64 low, high, count;
};

/* Only the buckets that hold something, in ascending order. */
struct histogram {
	struct bucket *buckets;
	size_t nr;
};

void histogram_append(struct histogram *h, struct bucket b);
void histogram_add(struct histogram *h, const struct histogram *more);
bool histogram_subtract(struct histogram *h, const struct histogram *part);
void histogram_coarsen(struct histogram *to, const struct histogram *from, size_t bins);
double histogram_total(const struct histogram *h);
s64 histogram_percentile(const struct histogram *h, int percent);
void histogram_free(struct histogram *h);

#endif
