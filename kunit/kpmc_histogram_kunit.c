// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/module.h>
#include <linux/prandom.h>
#include <linux/sort.h>

#include "core/record/histogram.h"

#define VALUES 2000

static void buckets_tile_the_range(struct kunit *test)
{
	unsigned int bucket;
	u64 next = 0;

	for (bucket = 0; bucket < KPMC_HISTOGRAM_BUCKETS; bucket++) {
		u64 low = kpmc_histogram_low(bucket), high = kpmc_histogram_high(bucket);

		KUNIT_ASSERT_EQ(test, low, next);
		KUNIT_ASSERT_EQ(test, kpmc_histogram_bucket(low), bucket);
		KUNIT_ASSERT_EQ(test, kpmc_histogram_bucket(high), bucket);
		KUNIT_ASSERT_LE(test, high - low, low / KPMC_HISTOGRAM_STEPS);
		next = high + 1;
	}
	KUNIT_EXPECT_EQ(test, next - 1, S64_MAX);
}

static struct kpmc_distribution *new_distribution(struct kunit *test)
{
	struct kpmc_distribution *d = kunit_kzalloc(test, sizeof(*d), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, d);
	return d;
}

static void add(struct kpmc_distribution *d, u64 value)
{
	d->min = d->calls++ ? min(d->min, value) : value;
	d->max = max(d->max, value);
	d->sum += value;
	d->histogram.count[kpmc_histogram_bucket(value)]++;
}

static int compare(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

/* Half the values are in one distribution and half in another, as if from two CPUs. */
static void percentiles_agree_with_a_sorted_array(struct kunit *test)
{
	u64 *values = kunit_kcalloc(test, VALUES, sizeof(*values), GFP_KERNEL);
	struct rnd_state random;
	unsigned int bits, i;

	KUNIT_ASSERT_NOT_NULL(test, values);
	for (bits = 4; bits <= 48; bits += 11) {
		struct kpmc_distribution *d = new_distribution(test);
		struct kpmc_distribution *other = new_distribution(test);

		prandom_seed_state(&random, bits);
		for (i = 0; i < VALUES; i++) {
			prandom_bytes_state(&random, &values[i], sizeof(values[i]));
			values[i] >>= 63 - prandom_u32_state(&random) % bits;
			add(i % 2 ? d : other, values[i]);
		}
		KUNIT_ASSERT_TRUE(test, kpmc_distribution_merge(d, other));
		sort(values, VALUES, sizeof(*values), compare, NULL);

		KUNIT_EXPECT_EQ(test, d->min, values[0]);
		KUNIT_EXPECT_EQ(test, d->max, values[VALUES - 1]);
		for (i = 1; i <= 100; i++) {
			u64 exact = values[VALUES * i / 100 - 1];
			s64 error = kpmc_distribution_percentile(d, i) - exact;

			KUNIT_EXPECT_LE_MSG(test, abs(error) * 1000, exact * 32, "p%u of %u bits",
					    i, bits);
		}
	}
}

static void a_constant_is_exact(struct kunit *test)
{
	struct kpmc_distribution *d = new_distribution(test);

	KUNIT_EXPECT_EQ(test, kpmc_distribution_percentile(d, 50), 0);
	add(d, 1000001);
	add(d, 1000001);
	KUNIT_EXPECT_EQ(test, kpmc_distribution_percentile(d, 50), 1000001);
	KUNIT_EXPECT_EQ(test, kpmc_distribution_percentile(d, 99), 1000001);
}

static void no_sum_wraps(struct kunit *test)
{
	struct kpmc_distribution *d = new_distribution(test), *other = new_distribution(test);

	add(d, S64_MAX);
	add(other, 1);
	KUNIT_EXPECT_FALSE(test, kpmc_distribution_merge(d, other));

	other->sum = -5;
	KUNIT_EXPECT_EQ(test, kpmc_distribution_sum(other), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(buckets_tile_the_range),
	KUNIT_CASE(percentiles_agree_with_a_sorted_array),
	KUNIT_CASE(a_constant_is_exact),
	KUNIT_CASE(no_sum_wraps),
	{}
};

static struct kunit_suite suite = {
	.name = "kpmc_histogram",
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests of kpmc's histograms");
MODULE_LICENSE("GPL");
