/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Log-linear histograms: each power of two has 16 buckets of equal width, so
 * the middle of a bucket is within 1/32 of every value in it. Values below 32
 * have a bucket each.
 */
#ifndef _KPMC_HISTOGRAM_H
#define _KPMC_HISTOGRAM_H

#include <linux/bits.h>
#include <linux/compiler.h>
#include <linux/types.h>

#define KPMC_HISTOGRAM_BITS	4
#define KPMC_HISTOGRAM_STEPS	((unsigned int)BIT(KPMC_HISTOGRAM_BITS))

/* Enough for S64_MAX, which saves the hot path a clamp. */
#define KPMC_HISTOGRAM_BUCKETS	((64 - KPMC_HISTOGRAM_BITS) * KPMC_HISTOGRAM_STEPS)

struct kpmc_histogram {
	u64 count[KPMC_HISTOGRAM_BUCKETS];
};

/* The leading one and the bits after it, less the steps of each leading zero. */
static __always_inline unsigned long kpmc_histogram_bucket(u64 value)
{
	const unsigned long below = 63 - KPMC_HISTOGRAM_BITS;
	/* Not fls64(): this is never 0, and the test for that would stay in. */
	unsigned long zeroes = (unsigned int)__builtin_clzll(value | KPMC_HISTOGRAM_STEPS);
	unsigned long offset = (value << zeroes >> below) - zeroes * KPMC_HISTOGRAM_STEPS;

	/* Kept apart from the constant, which then goes into the addressing for free. */
	OPTIMIZER_HIDE_VAR(offset);
	return offset + below * KPMC_HISTOGRAM_STEPS;
}

/* The least and the greatest value that @bucket holds. */
u64 kpmc_histogram_low(unsigned int bucket);
u64 kpmc_histogram_high(unsigned int bucket);

/* One event's values. @min and @max are exact, and bound the buckets in use. */
struct kpmc_distribution {
	u64 calls;
	s64 sum;
	u64 min;
	u64 max;
	struct kpmc_histogram histogram;
};

#define kpmc_for_each_bucket(bucket, d)				\
	for ((bucket) = kpmc_histogram_bucket((d)->min);	\
	     (d)->calls && (bucket) <= kpmc_histogram_bucket((d)->max); (bucket)++)

/* The value that @percent of the calls do not exceed; 0 without calls. */
u64 kpmc_distribution_percentile(const struct kpmc_distribution *d, unsigned int percent);

/* Empty @d, which is either in use or all zeroes. */
void kpmc_distribution_clear(struct kpmc_distribution *d);

/* Returns false if the sum no longer fits. */
bool kpmc_distribution_merge(struct kpmc_distribution *to, const struct kpmc_distribution *from);

/* Single calls below the floor are in the sum as negative values, so that they do not bias it. */
static inline u64 kpmc_distribution_sum(const struct kpmc_distribution *d)
{
	return d->sum < 0 ? 0 : d->sum;
}

#endif
