// SPDX-License-Identifier: GPL-2.0
/*
 * The 64-bit totals that everything else is built on.
 */
#include <linux/module.h>

#include "common.h"

#define WORK	100
#define ROUNDS	50

/* While it is enabled, the shared counters count. */
DEFINE_KPMC_REGION(keeper);

struct walk {
	s64 wrap;		/* if not 0, the counters wrap after so many events */
	unsigned int failed;	/* reads */
	unsigned int stalled;	/* steps over known work in which a total did not grow */
	u64 longest;		/* step */
	bool wrapped;
};

static bool is_always_counting(const struct kpmc_set *set, unsigned int position)
{
	return (set->steady | set->clocks) & BIT(position);
}

static void walk_totals(void *data)
{
	const struct kpmc_set *set = &kpmc_counters_cpu(smp_processor_id())->set;
	u64 before[KPMC_MAX_EVENTS], after[KPMC_MAX_EVENTS], first;
	struct walk *walk = data;
	unsigned int round, i;
	unsigned long flags;

	local_irq_save(flags);
	if (walk->wrap)
		wrap_after(walk->wrap);

	walk->failed += !kpmc_set_read(set, before);
	first = before[set->position[0]];
	for (round = 0; round < ROUNDS; round++) {
		NOPS(WORK);
		walk->failed += !kpmc_set_read(set, after);
		for (i = 0; i < set->nr; i++) {
			walk->stalled += after[i] <= before[i] && is_always_counting(set, i);
			walk->longest = max(walk->longest, after[i] - before[i]);
			before[i] = after[i];
		}
	}
	walk->wrapped = after[set->position[0]] - first > walk->wrap;
	local_irq_restore(flags);
}

static void expect_steady_growth(struct kunit *test, s64 wrap)
{
	unsigned int cpu, context;

	for_each_online_cpu(cpu) {
		for (context = 0; context < NR_CONTEXTS; context++) {
			struct walk walk = { .wrap = wrap };

			run_in(cpu, context, walk_totals, &walk);
			KUNIT_EXPECT_EQ_MSG(test, walk.failed, 0, "CPU %u/%u", cpu, context);
			KUNIT_EXPECT_EQ_MSG(test, walk.stalled, 0, "CPU %u/%u", cpu, context);
			KUNIT_EXPECT_TRUE(test, walk.wrapped);
			/* A wrap that is handled wrongly adds 2^31 or more. */
			KUNIT_EXPECT_LT(test, walk.longest, BIT_ULL(30));
		}
	}
}

static void totals_grow_across_known_work(struct kunit *test)
{
	expect_steady_growth(test, 0);
}

static void totals_grow_across_a_wrap(struct kunit *test)
{
	expect_steady_growth(test, WORK * ROUNDS * 3 / 4);
}

struct reading {
	bool counting;
	u64 totals[KPMC_MAX_EVENTS];
};

static void read_here(void *data)
{
	struct reading *reading = data;

	reading->counting = kpmc_set_read(&kpmc_counters_cpu(smp_processor_id())->set,
					  reading->totals);
}

static void wrap_soon(void *unused)
{
	wrap_after(1000);
}

static void totals_agree_with_perf(struct kunit *test)
{
	unsigned int cpu, i;

	for_each_online_cpu(cpu) {
		const struct kpmc_set *set = &kpmc_counters_cpu(cpu)->set;

		for (i = 0; i < set->nr_counters; i++) {
			u64 before, after, enabled, running;
			struct reading reading;

			if (!is_always_counting(set, set->position[i]))
				continue;
			smp_call_function_single(cpu, wrap_soon, NULL, true);
			before = perf_event_read_value(set->counter[i], &enabled, &running);
			smp_call_function_single(cpu, read_here, &reading, true);
			after = perf_event_read_value(set->counter[i], &enabled, &running);

			KUNIT_ASSERT_TRUE(test, reading.counting);
			KUNIT_EXPECT_GT(test, reading.totals[set->position[i]], before);
			KUNIT_EXPECT_LT(test, reading.totals[set->position[i]], after);
		}
	}
}

static void read_while_stopped(void *data)
{
	const struct kpmc_set *set = &kpmc_counters_cpu(smp_processor_id())->set;
	struct perf_event *event = set->counter[set->nr_counters - 1];

	event->pmu->stop(event, PERF_EF_UPDATE);
	read_here(data);
	event->pmu->start(event, PERF_EF_RELOAD);
}

static void a_stopped_event_is_not_read(struct kunit *test)
{
	struct reading stopped, restarted;

	smp_call_function_single(0, read_while_stopped, &stopped, true);
	smp_call_function_single(0, read_here, &restarted, true);
	KUNIT_EXPECT_FALSE(test, stopped.counting);
	KUNIT_EXPECT_TRUE(test, restarted.counting);
}

KUNIT_ARRAY_PARAM(setup, setups, name_setup);

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(totals_grow_across_known_work, setup_gen_params),
	KUNIT_CASE_PARAM(totals_grow_across_a_wrap, setup_gen_params),
	KUNIT_CASE_PARAM(totals_agree_with_perf, setup_gen_params),
	KUNIT_CASE_PARAM(a_stopped_event_is_not_read, setup_gen_params),
	{}
};

static struct kunit_suite suite = {
	.name = "kpmc_counters",
	.init = apply_setup,
	.suite_exit = restore_setup,
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests of kpmc's counters");
MODULE_LICENSE("GPL");
