// SPDX-License-Identifier: GPL-2.0
/*
 * A trial has its own counters, calibration and records, so the user's stay as
 * they are. It shares two things with the user's spans: the key that takes the
 * fences out, and each CPU's total of overhead. Both are put back.
 */
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/workqueue.h>

#include "core/regions/calibrate.h"
#include "core/stats.h"
#include "selftest/trial.h"

/* Spans of each work. The median leaves out those that an NMI or a hypervisor has hit. */
#define NR_SAMPLES	31
#define MAX_ROUNDS	(2 * NR_SAMPLES)

/* Totals that are compared with interrupts off, once in each round. */
#define NR_TOTALS	24

struct kpmc_samples {
	unsigned int nr;
	u64 reading[KPMC_TRIAL_MAX_EVENTS][NR_SAMPLES];
	u64 driver[KPMC_TRIAL_MAX_EVENTS][NR_SAMPLES];
};

/* What a trial needs only while it runs. */
struct kpmc_trial_setup {
	struct kpmc_trial *trial;
	struct kpmc_events events;
	struct kpmc_set set;
	struct kpmc_calibration calibration;
	struct kpmc_record *records[KPMC_NR_WORK_ROWS];
	unsigned int next_work;
	unsigned int nr_compared;	/* rounds in which all totals could be read */
	struct kpmc_samples samples[KPMC_NR_WORKS];
};

const char *kpmc_trial_event(const struct kpmc_trial *trial, unsigned int i)
{
	static const char * const counters[KPMC_TRIAL_MAX_EVENTS] = { "cycles", "instructions" };

	if (trial->is_clock)
		return i ? NULL : "time";
	return i < ARRAY_SIZE(counters) ? counters[i] : NULL;
}

/* Adds nothing if the span is dropped. */
static void kpmc_trial_sample(void *data)
{
	struct kpmc_trial_setup *setup = data;
	const struct kpmc_work *work = &kpmc_works[setup->next_work];
	struct kpmc_samples *samples = &setup->samples[setup->next_work];
	u64 before[KPMC_MAX_EVENTS], after[KPMC_MAX_EVENTS], overhead[KPMC_OVERHEAD_WORDS];
	struct kpmc_record *record = setup->records[work->row];
	unsigned int i;
	bool counting;

	/* The user's spans would subtract these costs, which are not even in their events. */
	memcpy(overhead, this_cpu_ptr(kpmc_overhead), sizeof(overhead));

	/* Once to warm the caches. */
	work->run();
	record->ops = 0;
	for (i = 0; i < setup->set.nr; i++)
		kpmc_stat(record, sum, i) = 0;

	counting = kpmc_set_read_driver(&setup->set, before);
	work->run();
	counting &= kpmc_set_read_driver(&setup->set, after);

	memcpy(this_cpu_ptr(kpmc_overhead), overhead, sizeof(overhead));
	if (!counting || record->ops != 1)
		return;

	for (i = 0; i < setup->set.nr; i++) {
		samples->reading[i][samples->nr] = max_t(s64, kpmc_stat(record, sum, i), 0);
		samples->driver[i][samples->nr] = after[i] - before[i];
	}
	samples->nr++;
}

/* Every third total is the driver's, so each kind of read follows the other, and kpmc's itself. */
static void kpmc_trial_compare_totals(void *data)
{
	u64 last[KPMC_MAX_EVENTS], now[KPMC_MAX_EVENTS];
	struct kpmc_trial_setup *setup = data;
	unsigned int n, i;

	for (n = 0; n < NR_TOTALS; n++) {
		if (!(n % 3 ? kpmc_set_read : kpmc_set_read_driver)(&setup->set, now))
			return;
		for (i = 0; i < setup->set.nr; i++) {
			struct kpmc_trial_figures *figures = &setup->trial->event[i];

			if (n && now[i] < last[i])
				figures->step_back = max(figures->step_back, last[i] - now[i]);
			last[i] = now[i];
		}
	}
	setup->nr_compared++;
}

/*
 * The works take turns, so that a change in the machine's speed hits them alike.
 * Returns false if spans keep being dropped.
 */
static bool kpmc_trial_take_samples(struct kpmc_trial_setup *setup)
{
	unsigned int round, w, cpu = setup->trial->cpu;

	for (round = 0; round < MAX_ROUNDS; round++) {
		bool done;

		smp_call_function_single(cpu, kpmc_trial_compare_totals, setup, true);
		done = setup->nr_compared >= NR_SAMPLES;
		for (w = 0; w < KPMC_NR_WORKS; w++) {
			if (!kpmc_works[w].run || setup->samples[w].nr == NR_SAMPLES)
				continue;
			setup->next_work = w;
			smp_call_function_single(cpu, kpmc_trial_sample, setup, true);
			done &= setup->samples[w].nr == NR_SAMPLES;
		}
		if (done)
			return true;
		cond_resched();
	}
	return false;
}

static void kpmc_trial_sum_up(struct kpmc_trial_setup *setup, unsigned int i)
{
	struct kpmc_trial_figures *figures = &setup->trial->event[i];
	unsigned int w;

	figures->floor = setup->calibration.costs.of[KPMC_FLOOR_END][i];
	figures->pair_cost = setup->calibration.pair_cost[i];
	for (w = 0; w < KPMC_NR_WORKS; w++) {
		struct kpmc_samples *samples = &setup->samples[w];

		figures->reading[w] = kpmc_twice_median(samples->reading[i], NR_SAMPLES) / 2;
		figures->driver[w] = kpmc_twice_median(samples->driver[i], NR_SAMPLES) / 2;
	}
}

/* Calibrate, and run the work. Returns false if spans keep being dropped. */
static bool kpmc_trial_measure(struct kpmc_trial_setup *setup)
{
	static const struct kpmc_options options = { .sample = 1 };
	unsigned int i, cpu = setup->trial->cpu;

	kpmc_calibrate(&setup->calibration, &options, &setup->set, cpu);
	if (!setup->calibration.valid)
		return false;

	for (i = 0; i < KPMC_NR_WORK_ROWS; i++) {
		kpmc_record_clear(setup->records[i], &options);
		kpmc_record_start(setup->records[i], &setup->set, &setup->calibration.costs);
	}
	kpmc_work_use(setup->records, cpu);
	if (!kpmc_trial_take_samples(setup))
		return false;

	for (i = 0; i < setup->set.nr; i++)
		kpmc_trial_sum_up(setup, i);
	return true;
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

/* With the set open. Fails with -EIO if the fault is in kpmc or in the counters. */
static int kpmc_trial_use_set(struct kpmc_trial_setup *setup)
{
	bool was_relaxed = kpmc_counters_method() == KPMC_METHOD_RELAXED;
	struct kpmc_trial *trial = setup->trial;
	struct kpmc_error *cause = &trial->cause;
	unsigned int read_ns;
	int ret;

	if (!trial->is_clock && trial->method != KPMC_METHOD_PERF && !setup->set.direct)
		return kpmc_fail(cause, -EOPNOTSUPP, "this PMU is read only through its driver");

	/* The key is one for all spans, and the user's floors hold only while it stays as it is. */
	trial->relaxed = trial->is_clock ? was_relaxed : trial->method == KPMC_METHOD_RELAXED;
	if (trial->relaxed != was_relaxed && kpmc_trial_has_bystanders())
		return kpmc_fail(cause, -EBUSY, "it would change the fences of what is %s",
				 "being measured; write 'disable *' and 'tasks off' to control first");

	ret = kpmc_set_check(&setup->set, &setup->events, trial->cpu, &read_ns, cause);
	if (ret)
		return ret;

	kpmc_trial_relax(trial->relaxed);
	if (!kpmc_trial_measure(setup)) {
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

int kpmc_trial_run(struct kpmc_trial *trial)
{
	struct kpmc_trial_setup *setup = kvzalloc(sizeof(*setup), GFP_KERNEL);
	unsigned int row;
	int ret;

	if (!setup)
		return -ENOMEM;
	setup->trial = trial;
	ret = kpmc_events_parse(&setup->events, trial->is_clock ? "time" : "cycles,instructions",
				kpmc_arch_vendor(), &trial->cause);
	for (row = 0; !ret && row < KPMC_NR_WORK_ROWS; row++) {
		setup->records[row] = kpmc_record_alloc(setup->events.nr, trial->cpu, "selftest");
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
