/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Log-linear histograms: each power of two has 16 buckets of equal width, so
 * the middle of a bucket is within 1/32 of every value in it. Values below 32
 * have a bucket each.
 */
#ifndef _KPMC_HISTOGRAM_H
#define _KPMC_HISTOGRAM_H

#include <linux/bitops.h>
#include <linux/compiler.h>
#include <linux/types.h>

#define KPMC_HISTOGRAM_BITS	4
#define KPMC_HISTOGRAM_STEPS	((unsigned int)BIT(KPMC_HISTOGRAM_BITS))

/*
 * The first 960 buckets reach to S64_MAX. Negative values fall into the rest,
 * which saves the hot path a clamp; readers count those as 0.
 */
#define KPMC_HISTOGRAM_BUCKETS	((64 - KPMC_HISTOGRAM_BITS) * KPMC_HISTOGRAM_STEPS)

#define KPMC_HISTOGRAM_SIZE	(KPMC_HISTOGRAM_BUCKETS + KPMC_HISTOGRAM_STEPS)

struct kpmc_histogram {
	u64 count[KPMC_HISTOGRAM_SIZE];
};

/* What a record has: the low half of each count. memory.c keeps track of the rest. */
struct kpmc_short_histogram {
	u32 count[KPMC_HISTOGRAM_SIZE];
};

/*
 * A value's bucket is its leading one and the bits after it, plus the steps of each
 * smaller power of two.
 */
static __always_inline unsigned long kpmc_histogram_bucket(u64 value)
{
	u64 padded = value | KPMC_HISTOGRAM_STEPS;
	/* x86 has an instruction for the highest bit, and others for the leading zeroes. */
	unsigned long top = IS_ENABLED(CONFIG_X86_64) ? __fls(padded) :
							63UL - __builtin_clzll(padded);
	unsigned long shift = top - KPMC_HISTOGRAM_BITS;

	return (value >> shift) + shift * KPMC_HISTOGRAM_STEPS;
}

/* The least and the greatest value that @bucket holds. */
u64 kpmc_histogram_low(unsigned int bucket);
u64 kpmc_histogram_high(unsigned int bucket);

/* One event's values. @min and @max are exact, and bound the buckets in use. */
struct kpmc_distribution {
	u64 calls;
	s64 sum;
	u64 peak;	/* at least @sum, and never lower than at an earlier reading */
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
