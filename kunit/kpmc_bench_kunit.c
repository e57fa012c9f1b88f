// SPDX-License-Identifier: GPL-2.0
#include <kpmc/bench.h>
#include <kunit/test.h>
#include <linux/module.h>

#include "bench/result.h"

static int ten_nops(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench)
		asm volatile(".rept 10\n\tnop\n\t.endr");
	return 0;
}

static int failing(struct kpmc_bench *bench)
{
	return -EPROTO;
}

DEFINE_KPMC_BENCH(nops, ten_nops, KPMC_BENCH_ARGS(10));
DEFINE_KPMC_BENCH(failing, failing);

#define NOPS KBUILD_MODNAME "/nops:10"

static void a_run_gives_the_median(struct kunit *test)
{
	u64 median = 0;

	KUNIT_ASSERT_EQ(test, kpmc_bench_run(NOPS, "instructions", &median), 0);
	KUNIT_EXPECT_LE(test, abs((s64)median - 10 * KPMC_BENCH_SCALE), 50);

	median = 0;
	KUNIT_ASSERT_EQ(test, kpmc_bench_run(NOPS, "time", &median), 0);
	KUNIT_EXPECT_GT(test, median, 0);
}

static void errors_are_told_apart(struct kunit *test)
{
	u64 median;

	KUNIT_EXPECT_EQ(test, kpmc_bench_run(KBUILD_MODNAME "/nops", "time", &median), -ENOENT);
	KUNIT_EXPECT_EQ(test, kpmc_bench_run(KBUILD_MODNAME "/failing", "time", &median), -EPROTO);
	KUNIT_EXPECT_EQ(test, kpmc_bench_run(NOPS, "no_such_pmu/event=1/", &median), -EOPNOTSUPP);
}

static void the_assertion_holds_at_the_limit(struct kunit *test)
{
	KPMC_EXPECT_BENCH_LE(test, NOPS, "instructions", 10);
}

static void the_assertion_fails_below_it(struct kunit *test)
{
	struct kunit inner;

	kunit_init_test(&inner, "this failure is expected", NULL);
	KPMC_EXPECT_BENCH_LE(&inner, NOPS, "instructions", 9);
	KUNIT_EXPECT_EQ(test, inner.status, KUNIT_FAILURE);
}

static void rounds_give_median_spread_and_shares(struct kunit *test)
{
	static const u64 rounds[] = { 1130, 90000, 1100, 1110 };
	static const u64 wall_ns[] = { 500, 300, 9000, 100 };
	struct kpmc_events *none = kunit_kzalloc(test, sizeof(*none), GFP_KERNEL);
	struct kpmc_result *result;
	struct kpmc_series *time;
	LIST_HEAD(results);

	KUNIT_ASSERT_NOT_NULL(test, none);
	result = kpmc_result_add(&results, none, 2, ARRAY_SIZE(rounds));
	KUNIT_ASSERT_NOT_NULL(test, result);
	time = kpmc_result_time(result);

	memcpy(time->rounds, rounds, sizeof(rounds));
	memcpy(result->wall_ns, wall_ns, sizeof(wall_ns));
	time->overhead = 100;
	result->iterations = 8;
	result->shares[0].speed = 30;
	result->shares[1].speed = 10;
	kpmc_result_finish(result);

	KUNIT_EXPECT_EQ(test, time->median, 127500);
	KUNIT_EXPECT_EQ(test, time->spread, 1875);
	KUNIT_EXPECT_EQ(test, memcmp(time->rounds, rounds, sizeof(rounds)), 0);
	KUNIT_EXPECT_EQ(test, result->ops_per_sec, 40000000);
	KUNIT_EXPECT_EQ(test, result->shares[0].share, 750);
	KUNIT_EXPECT_EQ(test, result->shares[1].share, 250);

	/* Below the overhead is 0, and does not wrap. */
	time->overhead = 2000;
	kpmc_result_finish(result);
	KUNIT_EXPECT_EQ(test, time->median, 0);
	kpmc_results_free(&results);
}

static void costs_differ_by_a_share_and_an_amount(struct kunit *test)
{
	KUNIT_EXPECT_FALSE(test, kpmc_costs_differ(10500, 10000, 5));
	KUNIT_EXPECT_TRUE(test, kpmc_costs_differ(10501, 10000, 5));
	KUNIT_EXPECT_TRUE(test, kpmc_costs_differ(9499, 10000, 5));
	KUNIT_EXPECT_FALSE(test, kpmc_costs_differ(50, 0, 5));
	KUNIT_EXPECT_TRUE(test, kpmc_costs_differ(51, 0, 5));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_run_gives_the_median),
	KUNIT_CASE(errors_are_told_apart),
	KUNIT_CASE(the_assertion_holds_at_the_limit),
	KUNIT_CASE(the_assertion_fails_below_it),
	KUNIT_CASE(rounds_give_median_spread_and_shares),
	KUNIT_CASE(costs_differ_by_a_share_and_an_amount),
	{}
};

static struct kunit_suite suite = { .name = "kpmc_bench", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("kpmc test: benchmarks from KUnit, and their arithmetic");
MODULE_LICENSE("GPL");
