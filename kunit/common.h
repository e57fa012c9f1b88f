/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the suites for counters and regions share.
 */
#ifndef _KPMC_KUNIT_COMMON_H
#define _KPMC_KUNIT_COMMON_H

#include <kpmc/kpmc.h>
#include <kunit/test.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/workqueue.h>

#include "core/pmu/counters.h"
#include "core/pmu/read.h"
#include "debugfs/control.h"

#define NOPS(n) ({ asm volatile(".rept " __stringify(n) "\n\tnop\n.endr" : : : "memory"); })

#define ROW(name) (KBUILD_MODNAME "/" name)

#define EXPECT_NEAR(test, value, expected, tolerance) \
	expect_near(test, value, expected, tolerance, __LINE__)

static inline void expect_near(struct kunit *test, s64 value, s64 expected, s64 tolerance, int line)
{
	if (abs(value - expected) > tolerance)
		KUNIT_FAIL(test, "line %d: %lld is not within %lld of %lld", line, value, tolerance,
			   expected);
}

/* Run a command on some of the suite's own rows. */
#define control(test, word, rows) \
	KUNIT_ASSERT_EQ(test, kpmc_control(word " " KBUILD_MODNAME "/" rows), 0)

/* Each read method, and each path that a span can take. */
struct setup {
	const char *name;
	const char *read;
	const char *events;
};

static const struct setup setups[] = {
	{ "serialized", "read serialized", "events cycles,instructions" },
	{ "relaxed", "read relaxed", "events cycles,instructions" },
	{ "perf", "read perf", "events cycles,instructions" },
	{ "one event", "read serialized", "events instructions" },
	{ "three events", "read serialized", "events cycles,cycles:k,instructions" },
	{ "four events", "read serialized", "events cycles,cycles:k,instructions,instructions:k" },
	{ "an idle event", "read serialized", "events instructions,cycles:u" },
	{ "with time", "read serialized", "events time,instructions,cycles" },
};

static inline void name_setup(const struct setup *setup, char *name)
{
	strscpy(name, setup->name, KUNIT_PARAM_DESC_SIZE);
}

/* Use the case's setup, or the default one, with empty records. */
static inline int apply_setup(struct kunit *test)
{
	const struct setup *setup = test->param_value ?: setups;
	int ret = kpmc_control(setup->events);

	if (ret == -EBUSY)
		kunit_skip(test, "too few free counters");
	if (ret == -ENOENT)
		kunit_skip(test, "no PMU");
	return ret ?: kpmc_control(setup->read) ?:
	       kpmc_control("reset " KBUILD_MODNAME "/*");
}

static inline void restore_setup(struct kunit_suite *suite)
{
	kpmc_control(setups->events);
	kpmc_control(setups->read);
}

static inline struct kpmc_summary summary_of(struct kunit *test, const char *row)
{
	struct kpmc_summary summary;

	KUNIT_ASSERT_EQ_MSG(test, kpmc_summarize(row, "instructions", &summary), 0, "%s", row);
	return summary;
}

/* With interrupts off: have each of this CPU's counters wrap after @left more events. */
static inline void wrap_after(s64 left)
{
	const struct kpmc_set *set = &kpmc_counters_cpu(smp_processor_id())->set;
	struct pmu *pmu = set->counter[0]->pmu;
	unsigned int i;

	/* As perf does. Intel's driver starts a fixed counter only when it enables the PMU. */
	pmu->pmu_disable(pmu);
	for (i = 0; i < set->nr_counters; i++) {
		struct perf_event *event = set->counter[i];

		event->pmu->stop(event, PERF_EF_UPDATE);
		local64_set(&event->hw.period_left, left);
		event->pmu->start(event, PERF_EF_RELOAD);
	}
	pmu->pmu_enable(pmu);
}

enum context { IN_TASK, IN_SOFTIRQ, IN_HARDIRQ, NR_CONTEXTS };

struct errand {
	void (*run)(void *data);
	void *data;
	enum context context;
	struct tasklet_struct tasklet;
	struct irq_work irq_work;
};

static inline void errand_tasklet(struct tasklet_struct *tasklet)
{
	struct errand *errand = container_of(tasklet, struct errand, tasklet);

	errand->run(errand->data);
}

static inline void errand_irq(struct irq_work *work)
{
	struct errand *errand = container_of(work, struct errand, irq_work);

	errand->run(errand->data);
}

static inline long errand_task(void *data)
{
	struct errand *errand = data;

	if (errand->context == IN_SOFTIRQ) {
		tasklet_setup(&errand->tasklet, errand_tasklet);
		tasklet_schedule(&errand->tasklet);
		tasklet_kill(&errand->tasklet);
	} else if (errand->context == IN_HARDIRQ) {
		errand->irq_work = IRQ_WORK_INIT_HARD(errand_irq);
		irq_work_queue(&errand->irq_work);
		irq_work_sync(&errand->irq_work);
	} else {
		preempt_disable();
		errand->run(errand->data);
		preempt_enable();
	}
	return 0;
}

/* Call @run on @cpu in @context, where it cannot be preempted, and wait for it. */
static inline void run_in(unsigned int cpu, enum context context, void (*run)(void *), void *data)
{
	struct errand errand = { .run = run, .data = data, .context = context };

	work_on_cpu(cpu, errand_task, &errand);
}

/* An interrupt, or under emulation another CPU's turn, adds to a few calls in this many. */
#define CALLS 20

struct repeat {
	void (*run)(void *data);
	void *data;
};

static inline void errand_repeat(void *data)
{
	struct repeat *repeat = data;
	unsigned int i;

	for (i = 0; i < CALLS; i++)
		repeat->run(repeat->data);
}

/* As run_in(), but CALLS times, so that a row's minimum is that of an undisturbed call. */
static inline void repeat_in(unsigned int cpu, enum context context, void (*run)(void *),
			     void *data)
{
	struct repeat repeat = { run, data };

	run_in(cpu, context, errand_repeat, &repeat);
}

#endif
