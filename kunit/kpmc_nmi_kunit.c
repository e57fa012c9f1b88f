// SPDX-License-Identifier: GPL-2.0
/*
 * Disturb a span after each of its instructions in turn, kpmc's own included.
 * That takes one of the modelled x86 PMUs, whose counters stand still
 * during the disturbance.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/nmi.h>

#include "common.h"

#if defined(PMU_MODEL) && PMU_MODEL

#include <pmu_model.h>

#define WORK 20

/* A disturbed span takes the slow way, and part of that is counted. So is the clock's read. */
#define SLOW_WAY	400
#define CLOCK_READ	50

/* More than a pair costs, since the model does not count that in a hook. */
#define NMI_WORK	2000

static unsigned int stride = 1;
module_param(stride, uint, 0444);
MODULE_PARM_DESC(stride, "Disturb a span only after every Nth instruction, which is faster");

DEFINE_KPMC_REGION(work);
DEFINE_KPMC_STAGE(work, first);
DEFINE_KPMC_STAGE(work, second);

static noinline void one_span(void *unused)
{
	KPMC_SPAN(span);

	kpmc_begin(work, &span);
	NOPS(WORK);
	kpmc_end(&span);
}

static noinline void two_stages(void *unused)
{
	KPMC_SPAN(span);

	kpmc_begin(work, &span);
	NOPS(WORK);
	kpmc_lap(&span, first);
	NOPS(WORK);
	kpmc_lap(&span, second);
	kpmc_end(&span);
}

static void overflow(struct pt_regs *regs, void *data)
{
	pmu_model_overflow(PMU_MODEL_ALL_COUNTERS, 0);
	++*(unsigned int *)data;
}

/* perf moves counters from an IPI, which waits while interrupts are off. */
static void move(struct pt_regs *regs, void *data)
{
	if (!(regs->flags & X86_EFLAGS_IF))
		return;
	*(unsigned int *)data += pmu_model_move();
}

static void span_in_nmi(struct pt_regs *regs, void *data)
{
	KPMC_SPAN(span);

	kpmc_begin(work, &span);
	pmu_model_advance(NMI_WORK);
	kpmc_end(&span);
	*(unsigned int *)data += in_nmi() && (!in_softirq() || in_hardirq());
}

static void nmi(struct pt_regs *regs, void *data)
{
	pmu_model_nmi(span_in_nmi, data);
}

struct sweep {
	void (*code)(void *unused);
	pmu_model_hook_t hook;
	unsigned int runs;
	unsigned int disturbed;
};

static bool step_once(struct sweep *sweep)
{
	unsigned long nth = ++sweep->runs * stride;

	return pmu_model_step(sweep->code, nth, sweep->hook, &sweep->disturbed) > nth;
}

static struct sweep sweep_over(struct kunit *test, void (*code)(void *), pmu_model_hook_t hook)
{
	struct sweep sweep = { code, hook };
	bool more;

	do {
		preempt_disable();
		more = step_once(&sweep);
		preempt_enable();
	} while (more);

	KUNIT_EXPECT_GT(test, sweep.disturbed * stride, 2 * WORK);
	return sweep;
}

static void expect_right(struct kunit *test, const char *row, unsigned int calls, u64 work)
{
	struct kpmc_summary summary = summary_of(test, row), time;
	u64 most = work + SLOW_WAY + (kpmc_summarize(row, "time", &time) ? 0 : CLOCK_READ);

	KUNIT_EXPECT_EQ_MSG(test, summary.calls, calls, "%s", row);
	KUNIT_EXPECT_GE_MSG(test, summary.min, work - 4, "%s", row);
	KUNIT_EXPECT_LE_MSG(test, summary.max, most, "%s", row);
}

static void an_overflow_anywhere_changes_nothing(struct kunit *test)
{
	expect_right(test, ROW("work"), sweep_over(test, one_span, overflow).runs, WORK);
}

/* Returns how many instructions the moves have added to all the spans together. */
static s64 sweep_moves(struct kunit *test)
{
	unsigned int runs = sweep_over(test, one_span, move).runs;

	expect_right(test, ROW("work"), runs, WORK);
	return summary_of(test, ROW("work")).sum - runs * WORK;
}

static void a_move_anywhere_changes_nothing(struct kunit *test)
{
	s64 added = sweep_moves(test);

	/* Slow calls take the rare path. If that checked the marks again, this would double. */
	control(test, "reset", "work");
	control(test, "tail", "work 1");
	KUNIT_EXPECT_LT(test, sweep_moves(test), added + added / 4);
	control(test, "tail", "work off");
}

static void laps_survive_both(struct kunit *test)
{
	unsigned int runs = sweep_over(test, two_stages, overflow).runs +
			    sweep_over(test, two_stages, move).runs;

	expect_right(test, ROW("work.first"), runs, WORK);
	expect_right(test, ROW("work.second"), runs, WORK);
	expect_right(test, ROW("work"), runs, 2 * WORK);
}

static void expect_all_accounted_for(struct kunit *test, unsigned int calls)
{
	struct kpmc_summary summary = summary_of(test, ROW("work"));

	KUNIT_EXPECT_EQ(test, summary.calls + summary.dropped, calls);
	KUNIT_EXPECT_EQ(test, summary.ops, summary.calls);
	/* Only a span that ends while another is being added is lost. */
	KUNIT_EXPECT_GT(test, summary.dropped, 0);
	KUNIT_EXPECT_LT(test, summary.dropped, calls / 4);
}

static void a_span_in_an_nmi_anywhere_is_accounted_for(struct kunit *test)
{
	struct sweep sweep = sweep_over(test, one_span, nmi);

	expect_all_accounted_for(test, sweep.runs + sweep.disturbed);
	KUNIT_EXPECT_LE(test, summary_of(test, ROW("work")).max, WORK + NMI_WORK + SLOW_WAY);
	/* The inner span's cost comes off only if it was within the outer one's readings. */
	KUNIT_EXPECT_GE(test, summary_of(test, ROW("work")).min, WORK - 4);
}

struct nest {
	struct irq_work work;
	struct sweep sweep;
	bool more;
};

static void in_hardirq_in_softirq(struct irq_work *work)
{
	struct nest *nest = container_of(work, struct nest, work);

	nest->more = step_once(&nest->sweep) && in_hardirq() && in_serving_softirq();
}

static void in_a_softirq(void *data)
{
	KPMC_SCOPE(work);
	struct nest *nest = data;

	irq_work_queue(&nest->work);
	while (irq_work_is_busy(&nest->work))
		cpu_relax();
}

static void three_contexts_deep_on_one_region(struct kunit *test)
{
	struct nest nest = { IRQ_WORK_INIT_HARD(in_hardirq_in_softirq), { one_span, nmi } };

	do {
		run_in(0, IN_SOFTIRQ, in_a_softirq, &nest);
	} while (nest.more);

	KUNIT_EXPECT_GT(test, nest.sweep.disturbed * stride, 2 * WORK);
	expect_all_accounted_for(test, 2 * nest.sweep.runs + nest.sweep.disturbed);
}

#define LONG_WORK	BIT_ULL(33)
#define LONG_STEPS	16
/* The model's own functions, and the handler of each overflow. */
#define LONG_SLACK	200000

static void long_span(void *unused)
{
	KPMC_SCOPE(work);
	unsigned int i;

	/* To the watchdog, these cycles are seconds with interrupts off. */
	for (i = 0; i < LONG_STEPS; i++) {
		touch_nmi_watchdog();
		pmu_model_advance(LONG_WORK / LONG_STEPS);
	}
}

/* Without full-width writes, perf reloads an Intel counter after each 2^31 events. */
static void a_span_outlasts_32_bits(struct kunit *test)
{
	struct kpmc_summary summary;

	repeat_in(0, IN_HARDIRQ, long_span, NULL);
	summary = summary_of(test, ROW("work"));

	KUNIT_EXPECT_EQ(test, summary.calls, CALLS);
	KUNIT_EXPECT_GE(test, summary.min, LONG_WORK);
	KUNIT_EXPECT_LE(test, summary.min, LONG_WORK + LONG_SLACK);
	/* A reload that is handled wrongly adds 2^31 or more. */
	KUNIT_EXPECT_LT(test, summary.max, LONG_WORK + BIT_ULL(30));
}

static void span_in_overflow(struct perf_event *event, struct perf_sample_data *data,
			     struct pt_regs *regs)
{
	unsigned int *calls = event->overflow_handler_context;

	one_span(NULL);
	WRITE_ONCE(*calls, *calls + 1);
}

/* Returns the number of spans. */
static unsigned int spans_in_overflow_handler(struct kunit *test)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.sample_period = 1000000,
		.pinned = true,
	};
	struct perf_event *event;
	unsigned int calls = 0;

	event = perf_event_create_kernel_counter(&attr, 0, NULL, span_in_overflow, &calls);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, event);
	msleep(20);
	perf_event_release_kernel(event);
	KUNIT_ASSERT_GT(test, calls, 0);
	return calls;
}

/* Intel's driver and that of PerfMonV2 stop all counters for their handler. */
static bool handler_stops_counters(void)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_INTEL || boot_cpu_has(X86_FEATURE_PERFMON_V2);
}

static void expect_dropped_if_stopped(struct kunit *test, const char *event, u64 work)
{
	unsigned int calls = spans_in_overflow_handler(test);
	struct kpmc_summary summary;

	KUNIT_ASSERT_EQ(test, kpmc_summarize(ROW("work"), event, &summary), 0);
	KUNIT_EXPECT_EQ(test, summary.calls + summary.dropped, calls);
	KUNIT_EXPECT_EQ(test, summary.dropped, handler_stops_counters() ? calls : 0);
	if (summary.calls)
		EXPECT_NEAR(test, summary.min, work, 2);
}

static void a_span_in_an_overflow_handler_is_right_or_dropped(struct kunit *test)
{
	expect_dropped_if_stopped(test, "instructions", WORK);
}

static void span_in_plain_nmi(struct pt_regs *regs, void *data)
{
	one_span(NULL);
}

/* This event rightly reads 0 in the kernel, so only the global control can tell. */
static void so_is_one_whose_event_is_often_0(struct kunit *test)
{
	struct kpmc_summary summary;

	KUNIT_ASSERT_EQ(test, kpmc_control("events instructions:u"), 0);
	expect_dropped_if_stopped(test, "instructions:u", 0);

	/* In any other NMI the counters run. */
	control(test, "reset", "work");
	preempt_disable();
	pmu_model_nmi(span_in_plain_nmi, NULL);
	preempt_enable();
	KUNIT_ASSERT_EQ(test, kpmc_summarize(ROW("work"), "instructions:u", &summary), 0);
	KUNIT_EXPECT_EQ(test, summary.calls, 1);
}

/*
 * The fast paths and the slow one. Not the perf method: that is the driver's own read,
 * which misses a forced reload that happens to restore prev_count.
 */
static const struct setup paths[] = {
	{ "default", "read serialized", "events cycles,instructions" },
	{ "an idle event", "read serialized", "events instructions,cycles:u" },
	{ "slow", "read serialized", "events time,instructions,cycles" },
};

KUNIT_ARRAY_PARAM(path, paths, name_setup);

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(an_overflow_anywhere_changes_nothing, path_gen_params),
	KUNIT_CASE_PARAM(a_move_anywhere_changes_nothing, path_gen_params),
	KUNIT_CASE(laps_survive_both),
	KUNIT_CASE(a_span_in_an_nmi_anywhere_is_accounted_for),
	KUNIT_CASE(three_contexts_deep_on_one_region),
	KUNIT_CASE_PARAM(a_span_outlasts_32_bits, path_gen_params),
	KUNIT_CASE_PARAM(a_span_in_an_overflow_handler_is_right_or_dropped, path_gen_params),
	KUNIT_CASE(so_is_one_whose_event_is_often_0),
	{}
};

#else

DEFINE_KPMC_REGION(work);

static void disturbances(struct kunit *test)
{
	kunit_skip(test, "needs the modelled PMU");
}

static struct kunit_case cases[] = { KUNIT_CASE(disturbances), {} };

#endif

static struct kunit_suite suite = {
	.name = "kpmc_nmi",
	.init = apply_setup,
	.suite_exit = restore_setup,
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("KUnit tests of kpmc under overflows, counter moves and NMIs");
MODULE_LICENSE("GPL");
