// SPDX-License-Identifier: GPL-2.0
/*
 * A trial has its own counters, calibration and records, so the user's stay as
 * they are. It shares the key that takes the fences out with the user's spans,
 * and puts that back.
 */
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "core/calibrate/experiments.h"
#include "core/pmu/check.h"
#include "core/pmu/read.h"
#include "selftest/trial.h"

/* Totals that are compared in one run, with interrupts off. */
#define NR_TOTALS	6

/* The experiments are the works, and then the comparison of totals. */
#define COMPARISON	KPMC_NR_WORKS

#define HOW_TO_STOP	"write 'disable *' and 'tasks off' to control first"

const char *kpmc_trial_event(const struct kpmc_trial *trial, unsigned int i)
{
	static const char * const counters[KPMC_TRIAL_MAX_EVENTS] = { "cycles", "instructions" };

	if (trial->is_clock)
		return i ? NULL : "time";
	return i < ARRAY_SIZE(counters) ? counters[i] : NULL;
}

void kpmc_trial_zero(struct kpmc_record *record)
{
	unsigned int i;

	record->ops = 0;
	record->off_cpu.sum = 0;
	for (i = 0; i < record->nr_events; i++)
		record->event[i].sum = 0;
}

/* Every third total is the driver's, so each kind of read follows the other, and kpmc's itself. */
static bool kpmc_trial_compare_totals(struct kpmc_trial_setup *setup)
{
	u64 last[KPMC_MAX_EVENTS], now[KPMC_MAX_EVENTS];
	unsigned int n, i;

	for (n = 0; n < NR_TOTALS; n++) {
		if (!(n % 3 ? kpmc_set_read : kpmc_set_read_driver)(&setup->set, now))
			return false;
		for (i = 0; i < setup->set.nr; i++) {
			struct kpmc_trial_figures *figures = &setup->trial->event[i];

			if (n && now[i] < last[i])
				figures->step_back = max(figures->step_back, last[i] - now[i]);
			last[i] = now[i];
		}
	}
	return true;
}

/* The values are what a work has recorded in each event, and then what the driver counted. */
static bool kpmc_trial_run_work(struct kpmc_turns *turns, unsigned int number, unsigned int batch,
				s64 *values)
{
	struct kpmc_trial_setup *setup = container_of(turns, struct kpmc_trial_setup, turns);
	u64 before[KPMC_MAX_EVENTS], after[KPMC_MAX_EVENTS];
	unsigned int i, nr = setup->set.nr;
	struct kpmc_record *record;
	bool counting;

	memset(values, 0, 2 * nr * sizeof(*values));
	if (number == COMPARISON)
		return kpmc_trial_compare_totals(setup);
	if (!kpmc_works[number].run)
		return true;

	record = setup->records[kpmc_works[number].row];
	kpmc_trial_zero(record);

	counting = kpmc_set_read_driver(&setup->set, before);
	kpmc_works[number].run();
	counting &= kpmc_set_read_driver(&setup->set, after);

	for (i = 0; i < nr; i++) {
		values[i] = record->event[i].sum;
		values[nr + i] = after[i] - before[i];
	}
	return counting && record->ops == 1;
}

int kpmc_trial_measure_works(struct kpmc_trial_setup *setup)
{
	unsigned int i, w, nr = setup->set.nr;

	setup->turns.batch = 1;
	setup->turns.nr_experiments = COMPARISON + 1;
	setup->turns.nr_values = 2 * nr;
	setup->turns.run = kpmc_trial_run_work;
	if (!kpmc_turns_run(&setup->turns))
		return -EAGAIN;

	for (i = 0; i < nr; i++) {
		struct kpmc_trial_figures *figures = &setup->trial->event[i];

		figures->floor = setup->costs.of[KPMC_FLOOR_END][i];
		figures->pair_cost = setup->costs.of[KPMC_COST_PAIR][i];
		for (w = 0; w < KPMC_NR_WORKS; w++) {
			figures->reading[w] = kpmc_turns_round(kpmc_turns_mean(w, i));
			figures->driver[w] = kpmc_turns_round(kpmc_turns_mean(w, nr + i));
		}
	}
	return 0;
}

/* Calibrate, start the records, and measure. Returns what a kpmc_measure_fn does. */
static int kpmc_trial_measure(struct kpmc_trial_setup *setup)
{
	unsigned int row, cpu = setup->trial->cpu;

	if (!kpmc_calibrate(&setup->costs, &kpmc_default_options, &setup->set, cpu))
		return -EAGAIN;

	for (row = 0; row < KPMC_NR_WORK_ROWS; row++)
		kpmc_record_start(setup->records[row], 1, &kpmc_default_options, &setup->set,
				  &setup->costs);
	kpmc_work_use(setup->records, cpu);
	setup->turns.cpu = cpu;
	setup->turns.set = &setup->set;
	return setup->measure(setup);
}

static void kpmc_trial_relax(bool relaxed)
{
	if (relaxed)
		static_branch_enable_cpuslocked(&__kpmc_read_relaxed);
	else
		static_branch_disable_cpuslocked(&__kpmc_read_relaxed);
}

/* Whether regions or tasks are being counted. Under kpmc_lock(), none can start to be. */
static bool kpmc_trial_has_bystanders(void)
{
	unsigned int cpu;

	for_each_online_cpu(cpu)
		if (kpmc_counters_cpu(cpu)->counting)
			return true;
	return false;
}

int kpmc_trial_check_quiet(struct kpmc_error *cause)
{
	if (kpmc_trial_has_bystanders())
		return kpmc_fail(cause, -EBUSY, "it would disturb what is being measured; %s",
				 HOW_TO_STOP);
	return 0;
}

/* With the set open. Fails with -EIO if the fault is in kpmc or in the counters. */
static int kpmc_trial_use_set(struct kpmc_trial_setup *setup)
{
	bool was_relaxed = kpmc_counters_method() == KPMC_METHOD_RELAXED;
	struct kpmc_trial *trial = setup->trial;
	struct kpmc_error *cause = &trial->cause;
	int ret;

	if (!trial->is_clock && trial->method != KPMC_METHOD_PERF && !setup->set.direct)
		return kpmc_fail(cause, -EOPNOTSUPP, "this PMU is read only through its driver");

	/* The key is one for all spans, and the user's floors hold only while it stays as it is. */
	trial->relaxed = trial->is_clock ? was_relaxed : trial->method == KPMC_METHOD_RELAXED;
	if (trial->relaxed != was_relaxed && kpmc_trial_has_bystanders())
		return kpmc_fail(cause, -EBUSY, "it would change the fences of what is %s",
				 "being measured; " HOW_TO_STOP);
	if (trial->needs_quiet && kpmc_trial_check_quiet(cause))
		return -EBUSY;

	ret = kpmc_set_check(&setup->set, &setup->events, trial->cpu, &trial->read_ns, cause);
	if (ret)
		return ret;

	kpmc_trial_relax(trial->relaxed);
	ret = kpmc_trial_measure(setup);
	if (ret == -EAGAIN) {
		if (kpmc_set_find_lost(&setup->set) >= 0)
			ret = kpmc_fail(cause, -EBUSY, "another user of the PMU took a counter");
		else
			ret = kpmc_fail(cause, -EIO, "spans keep being dropped");
	}
	kpmc_trial_relax(was_relaxed);
	return ret;
}

static enum kpmc_trial_state kpmc_trial_run_locked(struct kpmc_trial_setup *setup)
{
	struct kpmc_trial *trial = setup->trial;
	int ret;

	if (!cpu_online(trial->cpu) || kpmc_counters_suspended()) {
		kpmc_fail(&trial->cause, 0, "the CPU is offline, or about to sleep");
		return KPMC_TRIAL_SKIPPED;
	}

	ret = kpmc_set_open(&setup->set, &setup->events, trial->cpu,
			    trial->method != KPMC_METHOD_PERF, &trial->cause);
	if (ret == -ENOENT && !kpmc_cores_type_of(trial->cpu)->pmu_name[0])
		return KPMC_TRIAL_NO_PMU;
	if (ret)
		return KPMC_TRIAL_SKIPPED;

	ret = kpmc_trial_use_set(setup);
	kpmc_set_close(&setup->set);
	if (ret)
		return ret == -EIO ? KPMC_TRIAL_FAILED : KPMC_TRIAL_SKIPPED;
	return KPMC_TRIAL_MEASURED;
}

static long kpmc_trial_work_fn(void *data)
{
	struct kpmc_trial_setup *setup = data;

	kpmc_lock();
	setup->trial->state = kpmc_trial_run_locked(setup);
	kpmc_unlock();
	return 0;
}

int kpmc_trial_run(struct kpmc_trial *trial, kpmc_measure_fn *measure)
{
	struct kpmc_trial_setup *setup = kvzalloc(sizeof(*setup), GFP_KERNEL);
	unsigned int row;
	int ret;

	if (!setup)
		return -ENOMEM;
	setup->trial = trial;
	setup->measure = measure;
	ret = kpmc_events_parse(&setup->events, trial->is_clock ? "time" : "cycles,instructions",
				kpmc_arch_vendor(), &trial->cause);
	for (row = 0; !ret && row < KPMC_NR_WORK_ROWS; row++) {
		setup->records[row] = kpmc_record_alloc(setup->events.nr, trial->cpu);
		if (!setup->records[row])
			ret = -ENOMEM;
	}

	/* From another CPU the work would come as interrupts, and count in the user's spans. */
	if (!ret)
		work_on_cpu(trial->cpu, kpmc_trial_work_fn, setup);

	for (row = 0; row < KPMC_NR_WORK_ROWS; row++)
		kvfree(setup->records[row]);
	kvfree(setup);
	return ret;
}
