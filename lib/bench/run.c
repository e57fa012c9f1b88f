// SPDX-License-Identifier: GPL-2.0
/*
 * A run is what one "bench" command or one kpmc_bench_run() does:
 *
 * 1. It holds the benchmarks that match (bench.c).
 * 2. It starts a pool of workers, one on each CPU that it uses (worker.c).
 * 3. It divides the events into passes that fit on the free counters (passes.c).
 * 4. The first worker measures one group of variants after another (group.c).
 * 5. Between groups, a long run lets CPUs come and go, and continues at step 2.
 *
 * A round is one call of a benchmark's body on each worker. cost.c finds kpmc's own
 * share of it, result.c turns the rounds into figures, mean.c adds the mean, and
 * debugfs.c shows them.
 */
#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/slab.h>

#include "bench/result.h"
#include "bench/run.h"
#include "core/arch/arch.h"
#include "core/pmu/cores.h"
#include "core/pmu/counters.h"
#include "core/region/region.h"

/* Rounds times CPUs. This limits a benchmark's results to some megabytes. */
#define MAX_KEPT_ROUNDS 100000

/* Once CPU hotplug has been disabled for this long, it gets a pause before the next group. */
#define STRETCH_MS	200
#define PAUSE_MS	20

static int kpmc_run_choose_events(struct kpmc_passes *passes, const char *text,
				  struct kpmc_error *error)
{
	mutex_lock(&kpmc_mutex);
	passes->events = *kpmc_counters_events();
	passes->direct = kpmc_counters_method() != KPMC_METHOD_PERF;
	mutex_unlock(&kpmc_mutex);

	return text ? kpmc_events_parse(&passes->events, text, kpmc_arch_vendor(), error) : 0;
}

/* Counts of different core types are never pooled, so a run keeps to that of its first CPU. */
static int kpmc_run_choose_cpus(struct cpumask *cpus, unsigned int first, unsigned int nr,
				struct kpmc_error *error)
{
	int ret;

	if (first >= nr_cpu_ids || !cpu_online(first))
		return kpmc_fail(error, -ENODEV, "CPU %u is not online", first);

	ret = kpmc_cores_identify_online(error);
	if (ret)
		return ret;

	cpumask_and(cpus, &kpmc_cores_type_of(first)->cpus, cpu_online_mask);
	if (nr > cpumask_weight(cpus))
		return kpmc_fail(error, -EINVAL,
				 "cpus=%u: only %u of CPU %u's core type are online",
				 nr, cpumask_weight(cpus), first);
	return 0;
}

/* Runs on the first worker. The variants of a group are next to each other in the list. */
static void kpmc_run_groups(void *data)
{
	struct kpmc_run *run = data;
	unsigned long deadline = jiffies + msecs_to_jiffies(STRETCH_MS);
	struct kpmc_benchmark *b = run->next;
	unsigned int nr = 0;

	list_for_each_entry_from(b, &run->benchmarks, held) {
		bool is_last = list_is_last(&b->held, &run->benchmarks);

		nr++;
		if (!is_last && !strcmp(b->group, list_next_entry(b, held)->group))
			continue;

		if (READ_ONCE(run->pool->interrupted))
			return;
		kpmc_group_run(run, run->next, nr);
		run->next = is_last ? NULL : list_next_entry(b, held);
		nr = 0;
		if (time_after(jiffies, deadline))
			return;
	}
}

/* The caller has disabled CPU hotplug, so the online CPUs do not change. */
static int kpmc_run_on_cpus(struct kpmc_run *run, struct kpmc_error *error)
{
	const struct kpmc_run_options *options = run->options;
	unsigned int first = options->cpu < 0 ? cpumask_first(cpu_online_mask) : options->cpu;
	int ret;

	ret = kpmc_run_choose_cpus(&run->cpus, first, options->nr_cpus, error);
	if (ret)
		return ret;

	run->pool = kpmc_pool_create(&run->cpus, first, options->nr_cpus, error);
	if (IS_ERR(run->pool))
		return PTR_ERR(run->pool);

	ret = kpmc_passes_plan(&run->passes, run->pool, error);
	run->uncountable = ret && ret != -ENOMEM;
	if (!ret)
		kpmc_pool_call(run->pool, kpmc_run_groups, run);
	if (run->pool->interrupted)
		ret = kpmc_fail(error, -EINTR, "interrupted by a signal");
	kpmc_pool_destroy(run->pool);
	return ret;
}

/* Run some groups, from @run->next on. */
static int kpmc_run_stretch(struct kpmc_run *run, struct kpmc_error *error)
{
	bool holds_counters;
	int ret;

	/*
	 * A group can take minutes. If it held the hotplug lock, an attempt to take a
	 * CPU offline would wait for it, and block every other user of that lock.
	 */
	cpu_hotplug_disable();
	holds_counters = kpmc_loop_cost_hold_counters();
	ret = kpmc_run_on_cpus(run, error);
	if (holds_counters)
		kpmc_loop_cost_release_counters();
	cpu_hotplug_enable();
	return ret;
}

/* The run has results, so from here on a failure is that of the remaining benchmarks. */
static int kpmc_run_continue(struct kpmc_run *run, struct kpmc_error *error)
{
	struct kpmc_benchmark *b;
	int ret = 0;

	while (!ret && run->next) {
		msleep(PAUSE_MS);
		ret = kpmc_run_stretch(run, error);
	}
	if (!ret || ret == -EINTR)
		return ret;

	b = run->next;
	list_for_each_entry_from(b, &run->benchmarks, held)
		kpmc_benchmark_fail_unstarted(b, run, ret, error->text);
	return 0;
}

static int kpmc_run_execute(struct kpmc_run *run, const char *glob, bool exact,
			    struct kpmc_error *error)
{
	const struct kpmc_run_options *options = run->options;
	int ret;

	if ((u64)options->nr_rounds * options->nr_cpus > MAX_KEPT_ROUNDS)
		return kpmc_fail(error, -E2BIG, "rounds times cpus is at most %d", MAX_KEPT_ROUNDS);

	ret = kpmc_run_choose_events(&run->passes, options->events, error);
	if (ret)
		return ret;
	ret = kpmc_benchmarks_hold(glob, exact, &run->benchmarks, error);
	if (ret)
		return ret;

	run->next = list_first_entry(&run->benchmarks, struct kpmc_benchmark, held);
	ret = kpmc_run_stretch(run, error);
	if (ret)
		return ret;
	return kpmc_run_continue(run, error);
}

static struct kpmc_run *kpmc_run_alloc(const struct kpmc_run_options *options,
				       struct kpmc_error *error)
{
	struct kpmc_run *run = kzalloc(sizeof(*run), GFP_KERNEL);

	if (!run)
		return ERR_PTR(kpmc_fail(error, -ENOMEM, "no memory for a run (-ENOMEM)"));

	INIT_LIST_HEAD(&run->benchmarks);
	run->options = options;
	run->id = kpmc_new_epoch();
	return run;
}

static void kpmc_run_free(struct kpmc_run *run)
{
	kpmc_benchmarks_release(&run->benchmarks);
	kfree(run);
}

int kpmc_benchmarks_run(const char *glob, const struct kpmc_run_options *options,
			struct kpmc_error *error)
{
	struct kpmc_run *run = kpmc_run_alloc(options, error);
	int ret;

	if (IS_ERR(run))
		return PTR_ERR(run);
	ret = kpmc_run_execute(run, glob, false, error);
	kpmc_run_free(run);
	return ret;
}

/* Only a run changes results, and no other can start yet, so this needs no lock. */
static int kpmc_run_first_median(const struct kpmc_run *run, u64 *median, struct kpmc_error *error)
{
	const struct kpmc_benchmark *b = list_first_entry(&run->benchmarks, typeof(*b), held);
	const struct kpmc_series *series;

	if (b->failure)
		return kpmc_fail(error, b->failure, "%s", b->cause.text);

	series = list_first_entry(&b->results, struct kpmc_result, node)->series;
	if (series->absent)
		return kpmc_fail(error, -EOPNOTSUPP, "%s is for another core type", series->name);
	*median = series->median;
	return 0;
}

int kpmc_bench_run(const char *name, const char *event, u64 *median)
{
	struct kpmc_run_options options = KPMC_RUN_DEFAULTS;
	struct kpmc_error error;
	struct kpmc_run *run;
	int ret;

	options.events = event;
	options.mean_ms = 0;
	run = kpmc_run_alloc(&options, &error);
	ret = PTR_ERR_OR_ZERO(run);
	if (!ret) {
		ret = kpmc_run_execute(run, name, true, &error);
		if (!ret)
			ret = kpmc_run_first_median(run, median, &error);
		if (run->uncountable)
			ret = -EOPNOTSUPP;
		kpmc_run_free(run);
	}
	if (ret)
		pr_notice("%s: %s\n", name, error.text);
	return ret;
}
