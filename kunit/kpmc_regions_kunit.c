// SPDX-License-Identifier: GPL-2.0
/*
 * The region macros. Exact figures are minima of many calls, since a disturbance
 * only ever adds to a span.
 */
#include <linux/delay.h>
#include <linux/module.h>

#include "common.h"
#include "core/calibrate/turns.h"
#include "core/region/memory.h"

DEFINE_KPMC_REGION(work);
DEFINE_KPMC_STAGE(work, first);
DEFINE_KPMC_STAGE(work, second);
DEFINE_KPMC_STAGE(work, third);
static DEFINE_KPMC_REGION(inner);
DEFINE_KPMC_REGION_ARRAY(queue, 3);

#define DEFINE_NOP_SPAN(n)				\
static noinline void span_of_##n(void *unused)		\
{							\
	KPMC_SPAN(span);				\
							\
	kpmc_begin(work, &span);			\
	NOPS(n);					\
	kpmc_end(&span);				\
}

DEFINE_NOP_SPAN(0)
DEFINE_NOP_SPAN(1)
DEFINE_NOP_SPAN(100)
DEFINE_NOP_SPAN(1000)

/*
 * The perf method turns interrupts off and on again, which on x86 is a branch
 * that calibration, with interrupts off, does not take.
 */
static int slack(struct kunit *test)
{
	const struct setup *setup = test->param_value;

	return IS_ENABLED(CONFIG_X86) && !strcmp(setup->name, "perf") ? 2 : 0;
}

static u64 least_of(struct kunit *test, void (*run)(void *))
{
	control(test, "reset", "work");
	repeat_in(0, IN_TASK, run, NULL);
	return summary_of(test, ROW("work")).min;
}

static void nops_read_as_many_instructions(struct kunit *test)
{
	EXPECT_NEAR(test, least_of(test, span_of_0), 0, slack(test));
	EXPECT_NEAR(test, least_of(test, span_of_1), 1, slack(test));
	EXPECT_NEAR(test, least_of(test, span_of_100), 100, slack(test));
	EXPECT_NEAR(test, least_of(test, span_of_1000), 1000, slack(test));
}

static void an_undisturbed_span_is_never_dropped(struct kunit *test)
{
	struct kpmc_summary summary;
	unsigned int cpu, context;

	/* One CPU at a time, as a summary is of one core type. */
	for_each_online_cpu(cpu) {
		control(test, "reset", "work");
		for (context = 0; context < NR_CONTEXTS; context++)
			repeat_in(cpu, context, span_of_100, NULL);

		summary = summary_of(test, ROW("work"));
		KUNIT_EXPECT_EQ(test, summary.calls, NR_CONTEXTS * CALLS);
		KUNIT_EXPECT_EQ(test, summary.dropped, 0);
		KUNIT_EXPECT_EQ(test, summary.min, 100);
		EXPECT_NEAR(test, summary.p50, 100, 3);
	}
}

static noinline void scope_site(void *unused)
{
	KPMC_SCOPE(work);

	NOPS(100);
}

static noinline void plain_span_site(void *data)
{
	struct kpmc_span span;

	kpmc_begin(work, &span);
	NOPS(100);
	kpmc_end_n(&span, (long)data);
}

static noinline void sampled_site(void *unused)
{
	unsigned int i;

	for (i = 0; i < 10; i++)
		span_of_100(NULL);
}

static void any_call_site_reads_within_two(struct kunit *test)
{
	EXPECT_NEAR(test, least_of(test, scope_site), 100, 2);
	EXPECT_NEAR(test, least_of(test, plain_span_site), 100, 2 + slack(test));

	control(test, "sample", "work 4");
	EXPECT_NEAR(test, least_of(test, sampled_site), 100, 2);
	control(test, "sample", "work 1");
}

static noinline void three_laps(void *unused)
{
	KPMC_SPAN(span);

	kpmc_begin(work, &span);
	NOPS(10);
	kpmc_lap(&span, first);
	NOPS(100);
	kpmc_lap(&span, second);
	NOPS(1000);
	kpmc_lap_n(&span, third, 7);
	NOPS(5);
	kpmc_end(&span);
}

static void laps_read_their_own_work(struct kunit *test)
{
	repeat_in(0, IN_TASK, three_laps, NULL);

	EXPECT_NEAR(test, summary_of(test, ROW("work.first")).min, 10, 2);
	EXPECT_NEAR(test, summary_of(test, ROW("work.second")).min, 100, 2);
	EXPECT_NEAR(test, summary_of(test, ROW("work.third")).min, 1000, 2);
	EXPECT_NEAR(test, summary_of(test, ROW("work")).min, 1115, 4 + 4 * slack(test));
	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work.second")).calls, CALLS);
	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work.third")).ops, 7 * CALLS);
}

static noinline void long_span(void *unused)
{
	KPMC_SCOPE(work);

	NOPS(4000);
}

static noinline u64 count_nops(struct perf_event *event, bool twice)
{
	u64 start;

	event->pmu->read(event);
	start = local64_read(&event->count);
	NOPS(4000);
	if (twice)
		NOPS(4000);
	event->pmu->read(event);
	return local64_read(&event->count) - start;
}

/* What perf itself makes of the same work, less its reads, whose length depends on the counter. */
static void count_with_the_driver(void *data)
{
	const struct kpmc_set *set = &kpmc_counters_cpu(smp_processor_id())->set;
	u64 *counts = data;
	unsigned int i;

	for (i = 0; i < 2; i++)
		counts[i] = count_nops(set->counter[i], true) - count_nops(set->counter[i], false);
}

static void twice_the_cycles_is_an_ipc_of_a_half(struct kunit *test)
{
	u64 counts[2];

	smp_call_function_single(0, count_with_the_driver, counts, true);
	if (abs((s64)(counts[0] - 2 * counts[1])) > 20)
		kunit_skip(test, "an instruction does not take two cycles here");

	smp_call_function_single(0, long_span, NULL, true);
	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work")).ipc, 500);
}

static void ipc_is_rounded_and_never_overflows(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, kpmc_ipc(1, 2), 500);
	KUNIT_EXPECT_EQ(test, kpmc_ipc(2, 3), 667);
	KUNIT_EXPECT_EQ(test, kpmc_ipc(5, 0), 0);
	KUNIT_EXPECT_EQ(test, kpmc_ipc(U64_MAX, U64_MAX / 2), 2000);
	KUNIT_EXPECT_EQ(test, kpmc_ipc(U64_MAX, 1), S64_MAX);
}

/* A short sleep can be over before it has begun. */
static void really_sleep(void)
{
	unsigned long switches = current->nvcsw;

	while (READ_ONCE(current->nvcsw) == switches)
		usleep_range(100, 200);
}

static void a_span_that_sleeps_is_dropped_only_with_follow_off(struct kunit *test)
{
	KPMC_SPAN(span);
	struct kpmc_summary summary;
	u64 value;

	kpmc_begin(work, &span);
	really_sleep();
	kpmc_end(&span);
	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work")).calls, 1);
	KUNIT_EXPECT_EQ(test, kpmc_span_value(&span, "instructions", &value), 0);

	control(test, "follow", "work off");
	kpmc_begin(work, &span);
	really_sleep();
	kpmc_end(&span);
	summary = summary_of(test, ROW("work"));
	control(test, "follow", "work on");

	KUNIT_EXPECT_EQ(test, summary.calls, 0);
	KUNIT_EXPECT_EQ(test, summary.dropped, 1);
	KUNIT_EXPECT_EQ(test, kpmc_span_value(&span, "instructions", &value), -ENODATA);
}

static bool has_two_core_types(void)
{
#ifdef CONFIG_X86
	return boot_cpu_has(X86_FEATURE_HYBRID_CPU);
#else
	return false;
#endif
}

/* Unless it moves to another core type, as it does in the model of a hybrid processor. */
static void a_span_that_migrates_is_recorded(struct kunit *test)
{
	KPMC_SPAN(span);

	if (!cpu_online(1))
		kunit_skip(test, "needs two CPUs");

	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(0)), 0);
	kpmc_begin(work, &span);
	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(1)), 0);
	kpmc_end(&span);

	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work")).calls, !has_two_core_types());
	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work")).dropped, has_two_core_types());
}

static noinline void sleep_in_the_second_stage(void)
{
	KPMC_SPAN(span);

	kpmc_begin(work, &span);
	NOPS(10);
	kpmc_lap(&span, first);
	really_sleep();
	kpmc_lap(&span, second);
	NOPS(1000);
	kpmc_lap(&span, third);
	kpmc_end(&span);
}

static void a_sleep_leaves_the_other_stages_exact(struct kunit *test)
{
	unsigned int i;

	for (i = 0; i < CALLS; i++)
		sleep_in_the_second_stage();

	EXPECT_NEAR(test, summary_of(test, ROW("work.first")).min, 10, 2);
	EXPECT_NEAR(test, summary_of(test, ROW("work.third")).min, 1000, 2);
	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work.second")).calls, CALLS);
	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work")).calls, CALLS);
}

static noinline void span_over_a_wrap(void *unused)
{
	KPMC_SPAN(span);

	wrap_after(2000);
	kpmc_begin(work, &span);
	NOPS(4000);
	kpmc_end(&span);
}

/* On x86 the overflow's NMI is in the span. An emulator gives other CPUs a turn at the wrap. */
static void a_wrap_in_a_span_is_not_seen(struct kunit *test)
{
	unsigned int i;

	for (i = 0; i < 3; i++)
		smp_call_function_single(0, span_over_a_wrap, NULL, true);
	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work")).calls, 3);
	if (IS_ENABLED(CONFIG_X86) || num_online_cpus() > 1)
		KUNIT_EXPECT_GE(test, summary_of(test, ROW("work")).min, 4000);
	else
		KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work")).min, 4000);
	KUNIT_EXPECT_LT(test, summary_of(test, ROW("work")).max, BIT_ULL(30));
}

static noinline void reload_in_the_second_stage(void *unused)
{
	KPMC_SPAN(span);

	kpmc_begin(work, &span);
	kpmc_lap(&span, first);
	NOPS(100);
	wrap_after(1 << 30);
	kpmc_lap(&span, second);
	NOPS(1000);
	kpmc_lap(&span, third);
	wrap_after(1 << 29);
	kpmc_end(&span);
}

static void a_reload_in_a_span_loses_nothing(struct kunit *test)
{
	struct kpmc_summary total, second;

	repeat_in(0, IN_HARDIRQ, reload_in_the_second_stage, NULL);
	total = summary_of(test, ROW("work"));
	second = summary_of(test, ROW("work.second"));

	KUNIT_EXPECT_EQ(test, total.calls, CALLS);
	KUNIT_EXPECT_EQ(test, second.calls, CALLS);
	KUNIT_EXPECT_GT(test, second.min, 100);
	KUNIT_EXPECT_GT(test, total.min, second.min + 1000);
	KUNIT_EXPECT_LT(test, total.min, 100000);
	EXPECT_NEAR(test, summary_of(test, ROW("work.third")).min, 1000, 2);
}

static noinline void recurse(void *data)
{
	KPMC_SCOPE(work);
	unsigned long depth = (unsigned long)data;

	if (depth) {
		recurse((void *)(depth - 1));
	} else {
		KPMC_SCOPE(inner);

		NOPS(100);
	}
}

static void spans_nest_and_recurse(struct kunit *test)
{
	struct kpmc_summary outer;

	repeat_in(0, IN_HARDIRQ, recurse, (void *)2);
	outer = summary_of(test, ROW("work"));

	EXPECT_NEAR(test, summary_of(test, ROW("inner")).min, 100, 2);
	KUNIT_EXPECT_EQ(test, outer.calls, 3 * CALLS);
	KUNIT_EXPECT_GT(test, outer.min, 100);
	KUNIT_EXPECT_GT(test, outer.max, outer.p50);
	KUNIT_EXPECT_GT(test, outer.p50, outer.min);
}

DEFINE_KPMC_STAGE(inner, step);

static noinline void inner_pair(void)
{
	KPMC_SCOPE(inner);

	NOPS(10);
}

static noinline void inner_laps(void)
{
	KPMC_SPAN(span);

	kpmc_begin(inner, &span);
	NOPS(10);
	kpmc_lap(&span, step);
	NOPS(10);
	kpmc_lap(&span, step);
	NOPS(10);
	kpmc_end(&span);
}

static noinline void inner_cancelled(void)
{
	KPMC_SPAN(span);

	kpmc_begin(inner, &span);
	NOPS(10);
	kpmc_cancel(&span);
}

#define INNER_CALLS 10

static noinline void around(void *data)
{
	KPMC_SPAN(span);
	void (*inner)(void) = data;
	unsigned long flags;
	unsigned int i;

	local_irq_save(flags);
	kpmc_begin(work, &span);
	for (i = 0; i < INNER_CALLS; i++)
		inner();
	kpmc_lap(&span, first);
	kpmc_end(&span);
	local_irq_restore(flags);
}

static u64 least_around(struct kunit *test, enum context context, void (*inner)(void))
{
	control(test, "reset", "work");
	repeat_in(0, context, around, inner);
	EXPECT_NEAR(test, summary_of(test, ROW("work.first")).min,
		    summary_of(test, ROW("work")).min, 2);
	return summary_of(test, ROW("work")).min;
}

/* Like any call site, that of an inner span may differ from the calibrated one by two. */
static void inner_spans_cost_their_outer_one_nothing(struct kunit *test)
{
	static void (* const inners[])(void) = { inner_pair, inner_laps, inner_cancelled };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(inners); i++) {
		u64 disabled;

		control(test, "disable", "inner");
		disabled = least_around(test, IN_TASK, inners[i]);
		control(test, "enable", "inner");
		EXPECT_NEAR(test, least_around(test, IN_TASK, inners[i]), disabled,
			    2 * INNER_CALLS);
		EXPECT_NEAR(test, least_around(test, IN_HARDIRQ, inners[i]), disabled,
			    2 * INNER_CALLS);
	}
}

static noinline void overlapping(void *unused)
{
	KPMC_SPAN(earlier);
	KPMC_SPAN(later);
	unsigned long flags;

	local_irq_save(flags);
	kpmc_begin(work, &earlier);
	NOPS(100);
	kpmc_begin(inner, &later);
	NOPS(200);
	kpmc_end(&earlier);
	NOPS(400);
	kpmc_end(&later);
	local_irq_restore(flags);
}

/* Each also has the few instructions that the other's step takes when it is disabled. */
static void overlapping_spans_leave_each_other_out(struct kunit *test)
{
	unsigned int context;

	for (context = 0; context < NR_CONTEXTS; context++) {
		control(test, "reset", "*");
		repeat_in(0, context, overlapping, NULL);
		EXPECT_NEAR(test, summary_of(test, ROW("work")).min, 305, 10);
		EXPECT_NEAR(test, summary_of(test, ROW("inner")).min, 605, 10);
	}
}

/* A run takes 10,000. Something takes the CPU away in every batch, for less than half of it. */
static bool disturbed_run(struct kpmc_turns *turns, unsigned int experiment, unsigned int batch,
			  s64 *values)
{
	static unsigned int runs;

	values[0] = ++runs % 13 ? 10000 : 30000;
	return true;
}

/* A run takes 250 on a clock that moves in steps of 1,000. */
static bool coarse_run(struct kpmc_turns *turns, unsigned int experiment, unsigned int batch,
		       s64 *values)
{
	static unsigned int runs;

	values[0] = ++runs % 4 ? 0 : 1000;
	return true;
}

static s64 calibrated(struct kpmc_turns *turns)
{
	s64 mean = -1;

	turns->batch = KPMC_MEAN_SCALE;
	turns->nr_experiments = 1;
	turns->nr_values = 1;
	mutex_lock(&kpmc_mutex);
	turns->set = &kpmc_counters_cpu(turns->cpu)->set;
	if (kpmc_turns_run(turns))
		mean = kpmc_turns_round(kpmc_turns_mean(0, 0));
	mutex_unlock(&kpmc_mutex);
	return mean;
}

static void calibration_tells_disturbances_from_a_coarse_clock(struct kunit *test)
{
	struct kpmc_turns disturbed = { .run = disturbed_run }, coarse = { .run = coarse_run };

	KUNIT_EXPECT_EQ(test, calibrated(&disturbed), 10000);
	KUNIT_EXPECT_EQ(test, calibrated(&coarse), 250);
}

static void some_spans(void *unused)
{
	span_of_0(NULL);
	three_laps(NULL);
}

/* As the driver does for its overflow handler: perf still calls the events active. */
static void some_spans_with_the_pmu_paused(void *unused)
{
	struct pmu *pmu = kpmc_counters_cpu(smp_processor_id())->set.counter[0]->pmu;

	pmu->pmu_disable(pmu);
	some_spans(NULL);
	pmu->pmu_enable(pmu);
}

static void expect_paused_spans_dropped(struct kunit *test, const char *event)
{
	struct kpmc_summary summary;

	/* First with running counters, so that the records know what is usual. */
	repeat_in(0, IN_HARDIRQ, some_spans, NULL);
	repeat_in(0, IN_HARDIRQ, some_spans_with_the_pmu_paused, NULL);

	KUNIT_ASSERT_EQ(test, kpmc_summarize(ROW("work"), event, &summary), 0);
	KUNIT_EXPECT_EQ(test, summary.calls, 2 * CALLS);
	KUNIT_EXPECT_EQ(test, summary.dropped, 2 * CALLS);
	KUNIT_ASSERT_EQ(test, kpmc_summarize(ROW("work.second"), event, &summary), 0);
	KUNIT_EXPECT_EQ(test, summary.calls, CALLS);
	KUNIT_EXPECT_EQ(test, summary.dropped, CALLS);
}

static void spans_on_paused_counters_are_dropped(struct kunit *test)
{
	expect_paused_spans_dropped(test, "instructions");
}

/* This event rightly reads 0 in the kernel, so only the PMU can tell that it is paused. */
static void so_are_those_of_an_event_that_is_often_0(struct kunit *test)
{
	if (!IS_ENABLED(CONFIG_ARM64))
		kunit_skip(test, "x86 pauses its PMU in an NMI, which kpmc_nmi tests");
	KUNIT_ASSERT_EQ(test, kpmc_control("events instructions:u"), 0);
	expect_paused_spans_dropped(test, "instructions:u");
}

static void do_nothing(struct tasklet_struct *tasklet)
{
}

/* A tasklet that is scheduled here runs in local_bh_enable(), without any interrupt. */
static struct kpmc_summary around_bh_enable(struct kunit *test, struct tasklet_struct *tasklet)
{
	unsigned int i;

	control(test, "reset", "work");
	for (i = 0; i < CALLS; i++) {
		KPMC_SPAN(span);

		local_bh_disable();
		if (tasklet)
			tasklet_schedule(tasklet);
		kpmc_begin(work, &span);
		local_bh_enable();
		kpmc_end(&span);
	}
	return summary_of(test, ROW("work"));
}

static void clean_drops_a_span_that_ran_a_softirq(struct kunit *test)
{
	struct kpmc_summary with, without;
	struct tasklet_struct tasklet;

	tasklet_setup(&tasklet, do_nothing);
	control(test, "clean", "work on");
	without = around_bh_enable(test, NULL);
	with = around_bh_enable(test, &tasklet);
	tasklet_kill(&tasklet);
	control(test, "clean", "work off");

	KUNIT_EXPECT_GT(test, without.calls, CALLS / 2);
	KUNIT_EXPECT_EQ(test, with.calls, 0);
	KUNIT_EXPECT_EQ(test, with.dropped, CALLS);
}

static void closed_spans_are_left_alone(struct kunit *test)
{
	KPMC_SPAN(span);
	struct kpmc_summary summary;

	preempt_disable();
	kpmc_end(&span);
	kpmc_lap(&span, first);

	kpmc_begin(work, &span);
	kpmc_cancel(&span);
	kpmc_end(&span);

	kpmc_begin(work, &span);
	kpmc_begin(work, &span);
	kpmc_end_n(&span, 5);
	kpmc_end_n(&span, 50);
	kpmc_lap(&span, first);
	kpmc_end_n(&span, 500);
	preempt_enable();

	summary = summary_of(test, ROW("work"));
	KUNIT_EXPECT_EQ(test, summary.calls, 1);
	KUNIT_EXPECT_EQ(test, summary.ops, 5);
	KUNIT_EXPECT_EQ(test, summary.dropped, 0);
	summary = summary_of(test, ROW("work.first"));
	KUNIT_EXPECT_EQ(test, summary.calls + summary.dropped, 0);
}

static void operations_may_be_none_or_an_error_code(struct kunit *test)
{
	run_in(0, IN_TASK, plain_span_site, (void *)0);
	run_in(0, IN_TASK, plain_span_site, ERR_PTR(-EIO));
	run_in(0, IN_TASK, plain_span_site, (void *)3);

	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work")).calls, 3);
	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work")).ops, 3);
}

static void instances_have_rows_of_their_own(struct kunit *test)
{
	KPMC_SPAN(span);
	int index;

	preempt_disable();
	for (index = -1; index <= 3; index++) {
		kpmc_begin_at(queue, index, &span);
		kpmc_end_n(&span, 10 + index);
	}
	preempt_enable();

	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("queue:0")).ops, 10);
	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("queue:2")).ops, 12);
	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("queue")).ops, 9 + 13);
}

static void arguments_are_evaluated_once(struct kunit *test)
{
	KPMC_SPAN(span);
	unsigned int round, spans = 0, numbers = 0;

	for (round = 0; round < 2; round++) {
		kpmc_begin(work, (spans++, &span));
		kpmc_lap_n((spans++, &span), first, numbers++);
		kpmc_end_n((spans++, &span), numbers++);
		kpmc_begin_at(queue, numbers++, (spans++, &span));
		kpmc_cancel((spans++, &span));
		control(test, "disable", "*");
	}
	control(test, "enable", "*");
	KUNIT_EXPECT_EQ(test, spans, 10);
	KUNIT_EXPECT_EQ(test, numbers, 6);
}

static void a_disabled_region_closes_the_span(struct kunit *test)
{
	struct kpmc_span span;

	control(test, "disable", "work");
	memset(&span, 0x5a, sizeof(span));
	kpmc_begin(work, &span);
	control(test, "enable", "work");
	kpmc_end(&span);

	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work")).calls, 0);
	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work")).dropped, 0);
}

static void a_span_gives_its_own_values(struct kunit *test)
{
	KPMC_SPAN(span);
	u64 value = 0, other;
	int open, ended;

	KUNIT_EXPECT_EQ(test, kpmc_span_value(&span, "instructions", &value), -ENODATA);
	preempt_disable();
	kpmc_begin(work, &span);
	open = kpmc_span_value(&span, "instructions", &value);
	kpmc_end(&span);
	ended = kpmc_span_value(&span, "instructions", &value);
	preempt_enable();

	KUNIT_EXPECT_EQ(test, open, -ENODATA);
	KUNIT_EXPECT_EQ(test, ended, 0);
	KUNIT_EXPECT_GT(test, value, 0);
	KUNIT_EXPECT_EQ(test, value, summary_of(test, ROW("work")).sum);
	KUNIT_EXPECT_EQ(test, kpmc_span_value(&span, "branches", &other), -ENOENT);

	control(test, "reset", "work");
	KUNIT_EXPECT_EQ(test, kpmc_span_value(&span, "instructions", &other), -ENODATA);
}

static void an_unknown_row_or_event_has_no_summary(struct kunit *test)
{
	struct kpmc_summary summary;

	KUNIT_EXPECT_EQ(test, kpmc_summarize(ROW("nothing"), "cycles", &summary), -ENOENT);
	KUNIT_EXPECT_EQ(test, kpmc_summarize(ROW("work"), "branches", &summary), -ENOENT);
}

/* As if @calls more spans had read what the shortest one did. */
static void pretend_calls(u32 calls)
{
	struct kpmc_record *record;
	unsigned int i;

	mutex_lock(&kpmc_mutex);
	record = kpmc_row_record(kpmc_row_find(ROW("work")), 0);
	for (i = 0; i < record->nr_events; i++) {
		unsigned int bucket = kpmc_histogram_bucket(record->event[i].min);

		kpmc_record_histograms(record, record->nr_events)[i].count[bucket] += calls;
	}
	mutex_unlock(&kpmc_mutex);
}

static void a_bucket_counts_past_32_bits(struct kunit *test)
{
	unsigned int i;

	repeat_in(0, IN_HARDIRQ, span_of_100, NULL);
	for (i = 0; i < 3; i++) {
		kpmc_memory_widen();
		pretend_calls(3000000000U);
	}
	repeat_in(0, IN_HARDIRQ, span_of_100, NULL);
	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work")).calls, 9000000000ULL + 2 * CALLS);

	control(test, "reset", "work");
	repeat_in(0, IN_HARDIRQ, span_of_100, NULL);
	KUNIT_EXPECT_EQ(test, summary_of(test, ROW("work")).calls, CALLS);
}

KUNIT_ARRAY_PARAM(setup, setups, name_setup);

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(nops_read_as_many_instructions, setup_gen_params),
	KUNIT_CASE_PARAM(an_undisturbed_span_is_never_dropped, setup_gen_params),
	KUNIT_CASE_PARAM(any_call_site_reads_within_two, setup_gen_params),
	KUNIT_CASE_PARAM(laps_read_their_own_work, setup_gen_params),
	KUNIT_CASE(twice_the_cycles_is_an_ipc_of_a_half),
	KUNIT_CASE(ipc_is_rounded_and_never_overflows),
	KUNIT_CASE_PARAM(a_span_that_sleeps_is_dropped_only_with_follow_off, setup_gen_params),
	KUNIT_CASE_PARAM(a_span_that_migrates_is_recorded, setup_gen_params),
	KUNIT_CASE_PARAM(a_sleep_leaves_the_other_stages_exact, setup_gen_params),
	KUNIT_CASE_PARAM(a_wrap_in_a_span_is_not_seen, setup_gen_params),
	KUNIT_CASE_PARAM(a_reload_in_a_span_loses_nothing, setup_gen_params),
	KUNIT_CASE(spans_nest_and_recurse),
	KUNIT_CASE_PARAM(inner_spans_cost_their_outer_one_nothing, setup_gen_params),
	KUNIT_CASE_PARAM(overlapping_spans_leave_each_other_out, setup_gen_params),
	KUNIT_CASE(calibration_tells_disturbances_from_a_coarse_clock),
	KUNIT_CASE_PARAM(spans_on_paused_counters_are_dropped, setup_gen_params),
	KUNIT_CASE(so_are_those_of_an_event_that_is_often_0),
	KUNIT_CASE_PARAM(clean_drops_a_span_that_ran_a_softirq, setup_gen_params),
	KUNIT_CASE_PARAM(closed_spans_are_left_alone, setup_gen_params),
	KUNIT_CASE(operations_may_be_none_or_an_error_code),
	KUNIT_CASE(instances_have_rows_of_their_own),
	KUNIT_CASE(arguments_are_evaluated_once),
	KUNIT_CASE(a_disabled_region_closes_the_span),
	KUNIT_CASE_PARAM(a_span_gives_its_own_values, setup_gen_params),
	KUNIT_CASE(a_bucket_counts_past_32_bits),
	KUNIT_CASE(an_unknown_row_or_event_has_no_summary),
	{}
};

static struct kunit_suite suite = {
	.name = "kpmc_regions",
	.init = apply_setup,
	.suite_exit = restore_setup,
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests of kpmc's regions");
MODULE_LICENSE("GPL");
