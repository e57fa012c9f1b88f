// SPDX-License-Identifier: GPL-2.0
/*
 * Filters, with which a region measures only some of its calls.
 *
 * command.c reads the conditions, and shows them. This file gives a filter to each region
 * that has some, and to each that is named as the region to be inside. The core then asks
 * passes.c at every begin. watch.h keeps track of the open spans of such an outer region.
 */
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "core/calibrate/calibrate.h"
#include "core/region/change.h"
#include "core/region/listener.h"
#include "filter/filter.h"

/* Each adds to the cost of every context switch. */
#define MAX_WATCHES 16

/*
 * Serializes the commands, and is taken before kpmc_lock(). That lock cannot serve,
 * because the watches' hook takes the CPU hotplug lock itself.
 */
static DEFINE_MUTEX(filter_mutex);

static const struct kpmc_conditions no_conditions;

static const struct kpmc_conditions *kpmc_conditions_of(const struct kpmc_filter *filter)
{
	return filter ? &kpmc_region_filter_of(filter)->conditions : &no_conditions;
}

const struct kpmc_conditions *kpmc_filter_conditions(const struct kpmc_region *region)
{
	return kpmc_conditions_of(region->options.filter);
}

struct kpmc_watch *kpmc_filter_watch(const struct kpmc_region *region)
{
	const struct kpmc_filter *filter = region->options.filter;

	return filter ? kpmc_region_filter_of(filter)->watch : NULL;
}

struct kpmc_region *kpmc_filter_watched(const struct kpmc_watch *watch)
{
	struct kpmc_row *row = kpmc_row_find(watch->name);

	return row && kpmc_row_is_region(row) ? row->region : NULL;
}

static bool kpmc_conditions_equal(const struct kpmc_conditions *a, const struct kpmc_conditions *b)
{
	return a->processes == b->processes && a->inside == b->inside &&
	       (a->cpus && b->cpus ? cpumask_equal(a->cpus, b->cpus) : a->cpus == b->cpus);
}

static void kpmc_filter_free(const struct kpmc_filter *filter)
{
	struct kpmc_region_filter *f;

	if (!filter)
		return;
	f = kpmc_region_filter_of(filter);
	if (f->conditions.inside)
		f->conditions.inside->users--;
	kpmc_processes_put(f->conditions.processes);
	kfree(f->conditions.cpus);
	kfree(f);
}

/* Give @options a new filter, or none if it needs none. A failure leaves them as they are. */
static int kpmc_filter_create(struct kpmc_options *options,
			      const struct kpmc_conditions *conditions, struct kpmc_watch *watch)
{
	struct kpmc_region_filter *f;

	if (!watch && kpmc_conditions_are_empty(conditions)) {
		options->filter = NULL;
		return 0;
	}

	f = kzalloc(sizeof(*f), GFP_KERNEL);
	if (!f)
		return -ENOMEM;
	f->conditions = *conditions;
	if (conditions->cpus) {
		f->conditions.cpus = kmemdup(conditions->cpus, cpumask_size(), GFP_KERNEL);
		if (!f->conditions.cpus) {
			kfree(f);
			return -ENOMEM;
		}
	}

	kpmc_processes_get(conditions->processes);
	if (conditions->inside)
		conditions->inside->users++;
	f->watch = watch;
	f->trap = options->site->trap;
	kpmc_passes_prepare(f);
	options->filter = &f->filter;
	return 0;
}

/* Have @region feed @watch, or none. It keeps its conditions and its figures. */
static int kpmc_filter_set_watch(struct kpmc_region *region, struct kpmc_watch *watch)
{
	const struct kpmc_filter *old;
	DEFINE_KPMC_CHANGE(change);

	if (!region || kpmc_filter_watch(region) == watch)
		return 0;

	old = region->options.filter;
	kpmc_change_add(&change, region);
	if (kpmc_filter_create(&region->next.options, kpmc_filter_conditions(region), watch))
		return -ENOMEM;
	kpmc_change_apply(&change, NULL);
	kpmc_filter_free(old);
	return 0;
}

/* Remove the watches and the sets of processes that no filter needs. Needs filter_mutex. */
static void kpmc_filter_tidy(void)
{
	struct kpmc_watch *watch, *next;

	kpmc_lock();
	list_for_each_entry_safe(watch, next, &kpmc_watches, node)
		if (!watch->users && !kpmc_filter_set_watch(kpmc_filter_watched(watch), NULL))
			kpmc_watch_destroy(watch);
	watch = list_first_entry_or_null(&kpmc_watches, struct kpmc_watch, node);
	kpmc_unlock();

	if (!watch)
		kpmc_watch_unhook();
	kpmc_processes_tidy();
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

/*
 * Give the regions of @change the @conditions or, if that is NULL, those that each had before
 * any session. Empty those whose conditions differ.
 */
static int kpmc_filter_apply(struct kpmc_change *change, const struct kpmc_conditions *conditions)
{
	const struct kpmc_filter **old;
	struct kpmc_region *region;
	unsigned int nr = 0;
	int ret = 0;

	list_for_each_entry(region, &change->regions, batch)
		nr++;
	old = kvcalloc(nr, sizeof(*old), GFP_KERNEL);
	if (!old)
		return -ENOMEM;

	nr = 0;
	list_for_each_entry(region, &change->regions, batch) {
		struct kpmc_watch *watch = kpmc_filter_watch(region);
		struct kpmc_conditions own;
		bool same;

		own = conditions ? *conditions : *kpmc_conditions_of(region->before.filter);
		if (own.inside == watch)
			own.inside = NULL;
		same = kpmc_conditions_equal(&own, kpmc_filter_conditions(region));
		kpmc_region_select(region, same ? "" : NULL);
		if (same)
			continue;
		ret = kpmc_filter_create(&region->next.options, &own, watch);
		if (ret)
			break;
		old[nr++] = region->options.filter;
	}

	if (ret) {
		list_for_each_entry(region, &change->regions, batch)
			if (region->next.options.filter != region->options.filter)
				kpmc_filter_free(region->next.options.filter);
	} else {
		change->reset = true;
		kpmc_change_apply(change, NULL);
		while (nr--)
			kpmc_filter_free(old[nr]);
	}
	kvfree(old);
	return ret;
}

static void kpmc_filter_disown(struct kpmc_region *region)
{
	kpmc_region_disown(region, KPMC_SETTING_FILTER);
	kpmc_filter_free(region->before.filter);
	region->before.filter = NULL;
}

/* Have the session @owner hold the regions of @change, and keep a copy of their conditions. */
static int kpmc_filter_own(struct kpmc_change *change, unsigned int owner)
{
	struct kpmc_region *region;
	struct kpmc_options copy;

	list_for_each_entry(region, &change->regions, batch) {
		if (!kpmc_region_own(region, owner, KPMC_SETTING_FILTER))
			continue;
		copy = region->options;
		if (kpmc_filter_create(&copy, kpmc_filter_conditions(region), NULL)) {
			kpmc_filter_disown(region);
			return -ENOMEM;
		}
		region->before.filter = copy.filter;
	}
	return 0;
}

static int kpmc_filter_set_locked(const char *glob, struct kpmc_conditions conditions,
				  const char *outer, unsigned int owner, struct kpmc_error *error)
{
	struct kpmc_region *region;
	DEFINE_KPMC_CHANGE(change);
	int ret;

	ret = kpmc_change_add_matches(&change, glob, error);
	if (ret)
		return owner == KPMC_BY_HAND ? ret : 0;

	if (outer) {
		ret = kpmc_filter_get_watch(outer, &conditions.inside, error);
		if (ret)
			return ret;
		/* To watch a region takes a change of its own, which spoils this one. */
		INIT_LIST_HEAD(&change.regions);
		kpmc_change_add_matches(&change, glob, error);
	}

	if (kpmc_filter_own(&change, owner) || kpmc_filter_apply(&change, &conditions))
		return kpmc_filter_no_memory(error);
	if (owner == KPMC_BY_HAND)
		list_for_each_entry(region, &change.regions, batch)
			kpmc_filter_disown(region);
	return 0;
}

int kpmc_filter_set(const char *glob, const struct kpmc_conditions *conditions, const char *outer,
		    unsigned int owner, struct kpmc_error *error)
{
	int ret;

	mutex_lock(&filter_mutex);
	ret = outer ? kpmc_watch_hook(error) : 0;
	if (!ret) {
		kpmc_lock();
		ret = kpmc_filter_set_locked(glob, *conditions, outer, owner, error);
		kpmc_unlock();
	}
	kpmc_filter_tidy();
	mutex_unlock(&filter_mutex);
	return ret;
}

void kpmc_filter_session_closed(unsigned int owner)
{
	struct kpmc_region *region;
	DEFINE_KPMC_CHANGE(change);

	kpmc_processes_session_closed(owner);
	mutex_lock(&filter_mutex);
	kpmc_lock();
	kpmc_for_each_region(region)
		if (kpmc_region_must_restore(region, KPMC_SETTING_FILTER))
			kpmc_change_add(&change, region);
	/* Without memory, the next session to close tries again. */
	if (!list_empty(&change.regions) && !kpmc_filter_apply(&change, NULL))
		list_for_each_entry(region, &change.regions, batch)
			kpmc_filter_disown(region);
	kpmc_unlock();
	kpmc_filter_tidy();
	mutex_unlock(&filter_mutex);
}

/* An outer region may have come back. If it cannot be watched, the status says so. */
static void kpmc_filter_region_created(struct kpmc_region *region)
{
	struct kpmc_watch *watch = kpmc_watch_find(region->name);

	if (watch && kpmc_filter_watched(watch) == region && !kpmc_region_is_latency(region))
		kpmc_filter_create(&region->options, &no_conditions, watch);
}

static void kpmc_filter_region_disabled(struct kpmc_region *region)
{
	if (kpmc_filter_watch(region))
		kpmc_watch_clear(kpmc_filter_watch(region));
}

static void kpmc_filter_region_freed(struct kpmc_region *region)
{
	if (!region->options.filter && !region->before.filter)
		return;
	kpmc_filter_free(region->options.filter);
	kpmc_filter_disown(region);
	schedule_work(&tidy_work);
}

static struct kpmc_listener listener = {
	.region_created = kpmc_filter_region_created,
	.region_disabled = kpmc_filter_region_disabled,
	.region_freed = kpmc_filter_region_freed,
};

int kpmc_filter_init(void)
{
	kpmc_listener_add(&listener);
	return 0;
}

/* Every region has gone by now, and its filter with it. */
void kpmc_filter_exit(void)
{
	flush_work(&tidy_work);
	kpmc_listener_remove(&listener);
}
