// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/slab.h>

#include "bench/group.h"
#include "bench/result.h"
#include "core/arch/arch.h"
#include "core/counters/cores.h"
#include "core/counters/counters.h"
#include "core/regions/region.h"

/* Over all numbers of CPUs. It bounds a benchmark's results to some megabytes. */
#define MAX_KEPT_ROUNDS 100000

struct run {
	struct kpmc_run setting;
	struct list_head benchmarks;
	struct cpumask cpus;
	bool uncountable;		/* it was refused for an event */
};

/* Two runs at once would measure each other. */
static DEFINE_MUTEX(run_mutex);

static int choose_events(struct kpmc_passes *passes, const char *text, struct kpmc_error *error)
{
	mutex_lock(&kpmc_mutex);
	passes->events = *kpmc_counters_events();
	passes->direct = kpmc_counters_method() != KPMC_METHOD_PERF;
	mutex_unlock(&kpmc_mutex);

	return text ? kpmc_events_parse(&passes->events, text, kpmc_arch_vendor(), error) : 0;
}

/* Counts of different core types are never pooled, so a run keeps to that of its first CPU. */
static int choose_cpus(struct cpumask *cpus, unsigned int first, unsigned int nr,
		       struct kpmc_error *error)
{
	const struct kpmc_core_type *type;
	unsigned int cpu;

	if (first >= nr_cpu_ids || !cpu_online(first))
		return kpmc_fail(error, -ENODEV, "CPU %u is not online", first);

	for_each_online_cpu(cpu) {
		type = kpmc_cores_identify(cpu, error);
		if (IS_ERR(type))
			return PTR_ERR(type);
	}

	cpumask_and(cpus, &kpmc_cores_type_of(first)->cpus, cpu_online_mask);
	if (nr > cpumask_weight(cpus))
		return kpmc_fail(error, -EINVAL,
				 "cpus=%u: only %u of CPU %u's core type are online",
				 nr, cpumask_weight(cpus), first);
	return 0;
}

static void run_groups(void *data)
{
	struct run *run = data;
	struct kpmc_benchmark *b, *first = NULL;
	unsigned int nr = 0;

	list_for_each_entry(b, &run->benchmarks, held) {
		if (!nr++)
			first = b;
		if (!list_is_last(&b->held, &run->benchmarks) &&
		    !strcmp(b->group, list_next_entry(b, held)->group))
			continue;

		if (READ_ONCE(run->setting.pool->interrupted))
			return;
		kpmc_group_run(&run->setting, first, nr);
		nr = 0;
	}
}

static int run_on_cpus(struct run *run, struct kpmc_error *error)
{
	struct kpmc_run *s = &run->setting;
	unsigned int first = s->options->cpu < 0 ? cpumask_first(cpu_online_mask) : s->options->cpu;
	int ret;

	cpus_read_lock();
	ret = choose_cpus(&run->cpus, first, s->options->nr_cpus, error);
	cpus_read_unlock();
	if (ret)
		return ret;

	s->pool = kpmc_pool_create(&run->cpus, first, s->options->nr_cpus, error);
	if (IS_ERR(s->pool))
		return PTR_ERR(s->pool);

	ret = kpmc_passes_plan(&s->passes, s->pool, error);
	run->uncountable = ret && ret != -ENOMEM;
	if (!ret)
		kpmc_pool_call(s->pool, run_groups, run);
	if (s->pool->interrupted)
		ret = kpmc_fail(error, -EINTR, "interrupted by a signal");
	kpmc_pool_destroy(s->pool);
	return ret;
}

static int execute(struct run *run, const char *glob, bool exact, struct kpmc_error *error)
{
	const struct kpmc_run_options *options = run->setting.options;
	int ret;

	if ((u64)options->nr_rounds * options->nr_cpus > MAX_KEPT_ROUNDS)
		return kpmc_fail(error, -E2BIG, "rounds times cpus is at most %d", MAX_KEPT_ROUNDS);

	ret = choose_events(&run->setting.passes, options->events, error) ?:
	      kpmc_benchmarks_hold(glob, exact, &run->benchmarks, error);
	if (ret)
		return ret;

	/* Not the hotplug lock: a writer that waited for that would stall all of its readers. */
	cpu_hotplug_disable();
	ret = run_on_cpus(run, error);
	cpu_hotplug_enable();
	return ret;
}

static struct run *begin(const struct kpmc_run_options *options, struct kpmc_error *error)
{
	struct run *run = kzalloc(sizeof(*run), GFP_KERNEL);

	if (!run)
		return ERR_PTR(kpmc_fail(error, -ENOMEM, "no memory for a run (-ENOMEM)"));
	if (!mutex_trylock(&run_mutex)) {
		kfree(run);
		return ERR_PTR(kpmc_fail(error, -EBUSY, "other benchmarks are running"));
	}

	INIT_LIST_HEAD(&run->benchmarks);
	run->setting.options = options;
	run->setting.id = kpmc_new_epoch();
	return run;
}

static void end(struct run *run)
{
	kpmc_benchmarks_release(&run->benchmarks);
	mutex_unlock(&run_mutex);
	kfree(run);
}

int kpmc_benchmarks_run(const char *glob, const struct kpmc_run_options *options, struct kpmc_error *error)
{
	struct run *run = begin(options, error);
	int ret;

	if (IS_ERR(run))
		return PTR_ERR(run);
	ret = execute(run, glob, false, error);
	end(run);
	return ret;
}

/* Only a run changes results, so they need no lock here. */
static int first_median(const struct run *run, u64 *median, struct kpmc_error *error)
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
	struct run *run;
	int ret;

	options.events = event;
	run = begin(&options, &error);
	ret = PTR_ERR_OR_ZERO(run);
	if (!ret) {
		ret = execute(run, name, true, &error) ?: first_median(run, median, &error);
		if (run->uncountable)
			ret = -EOPNOTSUPP;
		end(run);
	}
	if (ret)
		pr_notice("%s: %s\n", name, error.text);
	return ret;
}
EXPORT_SYMBOL_GPL(kpmc_bench_run);
