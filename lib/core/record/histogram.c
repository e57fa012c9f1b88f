// SPDX-License-Identifier: GPL-2.0
/*
 * The bounds of buckets, and percentiles. histogram.h finds a value's bucket.
 */
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/overflow.h>

#include "core/compat.h"
#include "core/record/histogram.h"

static unsigned int width_shift(unsigned int bucket)
{
	return bucket < KPMC_HISTOGRAM_STEPS ? 0 : bucket / KPMC_HISTOGRAM_STEPS - 1;
}

u64 kpmc_histogram_low(unsigned int bucket)
{
	unsigned int shift = width_shift(bucket);

	return (u64)(bucket - shift * KPMC_HISTOGRAM_STEPS) << shift;
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_histogram_low);

u64 kpmc_histogram_high(unsigned int bucket)
{
	return kpmc_histogram_low(bucket) + BIT_ULL(width_shift(bucket)) - 1;
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_histogram_high);

u64 kpmc_distribution_percentile(const struct kpmc_distribution *d, unsigned int percent)
{
	u64 rank = max_t(u64, div_u64(d->calls * percent + 99, 100), 1), seen = 0;
	unsigned int bucket;

	kpmc_for_each_bucket(bucket, d) {
		seen += d->histogram.count[bucket];
		if (seen >= rank) {
			u64 middle = (kpmc_histogram_low(bucket) + kpmc_histogram_high(bucket)) / 2;

			return clamp(middle, d->min, d->max);
		}
	}
	return 0;
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_distribution_percentile);

void kpmc_distribution_clear(struct kpmc_distribution *d)
{
	unsigned int bucket;

	kpmc_for_each_bucket(bucket, d)
		d->histogram.count[bucket] = 0;
	d->calls = 0;
	d->sum = 0;
	d->peak = 0;
	d->min = 0;
	d->max = 0;
}

bool kpmc_distribution_merge(struct kpmc_distribution *to, const struct kpmc_distribution *from)
{
	unsigned int bucket;

	if (!from->calls)
		return true;

	kpmc_for_each_bucket(bucket, from)
		to->histogram.count[bucket] += from->histogram.count[bucket];
	to->min = to->calls ? min(to->min, from->min) : from->min;
	to->max = max(to->max, from->max);
	to->calls += from->calls;
	to->peak += from->peak;
	return !check_add_overflow(to->sum, from->sum, &to->sum);
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_distribution_merge);
