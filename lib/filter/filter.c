// SPDX-License-Identifier: GPL-2.0
/*
 * Filters, with which a region measures only some of its calls.
 *
 * command.c reads a filter, and shows it. This file gives a gate to each region that
 * has one, and to each that a filter names as the region to be inside. The core then
 * asks gate.c at every begin. watch.h keeps track of the open spans of such an outer
 * region, and cost.c calibrates what all this adds to a call.
 */
#include <linux/pid.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "core/counters/counters.h"
#include "core/regions/state.h"
#include "filter/filter.h"

/* Each adds to the cost of every context switch. */
#define MAX_WATCHES 16

/*
 * Serializes the commands, and is taken before kpmc_lock(). That lock cannot serve,
 * because the watches' hook takes the CPU hotplug lock itself.
 */
static DEFINE_MUTEX(filter_mutex);

static const struct kpmc_filter no_filter;

const struct kpmc_filter *kpmc_filter_of(const struct kpmc_region *region)
{
	return region->options.gate ? &kpmc_filter_gate_of(region->options.gate)->filter :
				      &no_filter;
}

struct kpmc_watch *kpmc_watch_of(const struct kpmc_region *region)
{
	return region->options.gate ? kpmc_filter_gate_of(region->options.gate)->watch : NULL;
}

static bool kpmc_filter_equal(const struct kpmc_filter *a, const struct kpmc_filter *b)
{
	return a->process == b->process && a->inside == b->inside &&
	       (a->cpus && b->cpus ? cpumask_equal(a->cpus, b->cpus) : a->cpus == b->cpus);
}

static void kpmc_gate_free(struct kpmc_gate *gate)
{
	struct kpmc_filter_gate *g;

	if (!gate)
		return;
	g = kpmc_filter_gate_of(gate);
	if (g->filter.inside)
		g->filter.inside->users--;
	put_pid(g->filter.process);
	kfree(g->filter.cpus);
	free_percpu(g->cpus);
	kfree(g);
}

/* Set @gate to a new one for @region, or to NULL if that needs none. */
static int kpmc_gate_create(struct kpmc_gate **gate, const struct kpmc_region *region,
			    const struct kpmc_filter *filter, struct kpmc_watch *watch)
{
	struct kpmc_filter_gate *g;
	unsigned int cpu;

	*gate = NULL;
	if (!watch && kpmc_filter_is_empty(filter))
		return 0;

	g = kzalloc(sizeof(*g), GFP_KERNEL);
	if (!g)
		return -ENOMEM;
	g->gate = (struct kpmc_gate) {
		.begin = kpmc_gate_begin,
		.end = kpmc_gate_end,
		.calibrate = kpmc_gate_calibrate,
		.json = kpmc_filter_json,
		.show = kpmc_filter_show,
	};
	g->watch = watch;
	g->filter = *filter;
	get_pid(filter->process);
	if (filter->inside)
		filter->inside->users++;
	if (filter->cpus)
		g->filter.cpus = kmemdup(filter->cpus, cpumask_size(), GFP_KERNEL);
	g->cpus = alloc_percpu(struct kpmc_gate_cpu);
	if (!g->cpus || (filter->cpus && !g->filter.cpus)) {
		kpmc_gate_free(&g->gate);
		return -ENOMEM;
	}

	for_each_possible_cpu(cpu)
		per_cpu_ptr(g->cpus, cpu)->wanted = !filter->cpus ||
						    cpumask_test_cpu(cpu, filter->cpus);
	if (region->options.site)
		g->trap = kpmc_gate_find_trap(region->options.site);
	*gate = &g->gate;
	return 0;
}

struct kpmc_region *kpmc_watch_region(const struct kpmc_watch *watch)
{
	struct kpmc_row *row = kpmc_row_find(watch->name);

	return row && kpmc_row_is_region(row) ? row->region : NULL;
}

/* Have @region feed @watch, or none. It keeps its filter and its figures. */
static int kpmc_filter_set_watch(struct kpmc_region *region, struct kpmc_watch *watch)
{
	struct kpmc_gate_change change = { .region = region };
	int ret;

	if (!region || kpmc_watch_of(region) == watch)
		return 0;
	ret = kpmc_gate_create(&change.gate, region, kpmc_filter_of(region), watch);
	if (ret)
		return ret;
	kpmc_regions_swap_gates(&change, 1);
	kpmc_gate_free(change.gate);
	return 0;
}

/* Remove the watches that no filter needs, and the hook with the last. Needs filter_mutex. */
static void kpmc_filter_tidy(void)
{
	struct kpmc_watch *watch, *next;

	kpmc_lock();
	list_for_each_entry_safe(watch, next, &kpmc_watches, node)
		if (!watch->users && !kpmc_filter_set_watch(kpmc_watch_region(watch), NULL))
			kpmc_watch_destroy(watch);
	watch = list_first_entry_or_null(&kpmc_watches, struct kpmc_watch, node);
	kpmc_unlock();

	if (!watch)
		kpmc_watch_unhook();
}

static void kpmc_filter_tidy_later(struct work_struct *work)
{
	mutex_lock(&filter_mutex);
	kpmc_filter_tidy();
	mutex_unlock(&filter_mutex);
}

static DECLARE_WORK(tidy_work, kpmc_filter_tidy_later);

static int kpmc_filter_no_memory(struct kpmc_error *error)
{
	return kpmc_fail(error, -ENOMEM, "no memory for a filter (-ENOMEM)");
}

static int kpmc_filter_find_outer(const char *name, struct kpmc_region **outer,
				  struct kpmc_error *error)
{
	const struct kpmc_row *row = kpmc_row_find(name);
	struct kpmc_region *region;

	if (strpbrk(name, "*?[\\"))
		return kpmc_fail(error, -EINVAL,
				 "inside takes one region's name, not the glob '%.128s'", name);
	if (row && !kpmc_row_is_region(row))
		return kpmc_fail(error, -EINVAL, "inside takes a whole region, such as %.128s",
				 row->region->name);

	kpmc_for_each_region(region) {
		if (region->duplicate || !kpmc_glob_match(name, region->name))
			continue;
		if (kpmc_region_is_latency(region))
			return kpmc_fail(error, -EINVAL, "%.128s is a latency region, %s",
					 region->name, "which no code is inside");
		*outer = region;
		return 0;
	}
	return kpmc_fail(error, -ENOENT, "there is no region '%.128s' to be inside", name);
}

static int kpmc_filter_get_watch(const char *name, struct kpmc_watch **found,
				 struct kpmc_error *error)
{
	struct kpmc_region *outer = NULL;
	struct kpmc_watch *watch;
	unsigned int nr = 0;
	int ret;

	ret = kpmc_filter_find_outer(name, &outer, error);
	if (ret)
		return ret;

	*found = kpmc_watch_find(outer->name);
	if (!*found) {
		list_for_each_entry(watch, &kpmc_watches, node)
			nr++;
		if (nr == MAX_WATCHES)
			return kpmc_fail(error, -ENOSPC, "filters can be inside at most %d regions",
					 MAX_WATCHES);
		*found = kpmc_watch_create(outer->name);
	}
	return !*found || kpmc_filter_set_watch(outer, *found) ? kpmc_filter_no_memory(error) : 0;
}

static int kpmc_filter_apply(struct list_head *batch, const struct kpmc_filter *filter)
{
	struct kpmc_gate_change *changes;
	struct kpmc_region *region;
	unsigned int nr = 0;
	int ret = 0;

	list_for_each_entry(region, batch, batch)
		nr++;
	changes = kvcalloc(nr, sizeof(*changes), GFP_KERNEL);
	if (!changes)
		return -ENOMEM;

	nr = 0;
	list_for_each_entry(region, batch, batch) {
		struct kpmc_watch *watch = kpmc_watch_of(region);
		struct kpmc_filter own = *filter;

		if (own.inside == watch)
			own.inside = NULL;
		if (kpmc_filter_equal(&own, kpmc_filter_of(region)))
			continue;
		changes[nr] = (struct kpmc_gate_change) { .region = region, .restart = true };
		ret = kpmc_gate_create(&changes[nr++].gate, region, &own, watch);
		if (ret)
			break;
	}
	if (!ret)
		kpmc_regions_swap_gates(changes, nr);

	while (nr--)
		kpmc_gate_free(changes[nr].gate);
	kvfree(changes);
	return ret;
}

static int kpmc_filter_set_locked(const char *glob, struct kpmc_filter filter, const char *outer,
				  struct kpmc_error *error)
{
	LIST_HEAD(batch);
	int ret;

	ret = kpmc_regions_select(glob, &batch, error);
	if (!ret && outer) {
		/* To watch a region takes a batch of its own, which spoils this one. */
		INIT_LIST_HEAD(&batch);
		ret = kpmc_filter_get_watch(outer, &filter.inside, error) ?:
		      kpmc_regions_select(glob, &batch, error);
	}
	if (!ret && kpmc_filter_apply(&batch, &filter))
		ret = kpmc_filter_no_memory(error);
	return ret;
}

int kpmc_filter_set(const char *glob, const struct kpmc_filter *filter, const char *outer,
		    struct kpmc_error *error)
{
	int ret;

	mutex_lock(&filter_mutex);
	ret = outer ? kpmc_watch_hook(error) : 0;
	if (!ret) {
		kpmc_lock();
		ret = kpmc_filter_set_locked(glob, *filter, outer, error);
		kpmc_unlock();
	}
	kpmc_filter_tidy();
	mutex_unlock(&filter_mutex);
	return ret;
}

static int kpmc_filter_follow_region(struct notifier_block *notifier, unsigned long action,
				     void *data)
{
	struct kpmc_region *region = data;
	struct kpmc_watch *watch;

	switch (action) {
	case KPMC_REGION_POPULATING:
		/* An outer region may have come back. If this fails, the status says so. */
		watch = kpmc_watch_find(region->name);
		if (watch && !region->options.gate && kpmc_watch_region(watch) == region &&
		    !kpmc_region_is_latency(region))
			kpmc_gate_create(&region->options.gate, region, &no_filter, watch);
		break;
	case KPMC_REGION_DISABLED:
		if (kpmc_watch_of(region))
			kpmc_watch_clear(kpmc_watch_of(region));
		break;
	case KPMC_REGION_RELEASED:
		if (kpmc_filter_of(region)->inside)
			schedule_work(&tidy_work);
		kpmc_gate_free(region->options.gate);
		region->options.gate = NULL;
		break;
	}
	return NOTIFY_OK;
}

static struct notifier_block region_notifier = { .notifier_call = kpmc_filter_follow_region };

int kpmc_filter_init(void)
{
	int ret = kpmc_gate_costs_init();

	if (ret)
		return ret;
	kpmc_lock();
	raw_notifier_chain_register(&kpmc_region_notifiers, &region_notifier);
	kpmc_unlock();
	return 0;
}

/* Every region has gone by now, and its gate with it. */
void kpmc_filter_exit(void)
{
	flush_work(&tidy_work);
	kpmc_lock();
	raw_notifier_chain_unregister(&kpmc_region_notifiers, &region_notifier);
	kpmc_unlock();
	kpmc_gate_costs_exit();
}
