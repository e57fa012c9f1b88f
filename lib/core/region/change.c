// SPDX-License-Identifier: GPL-2.0
/*
 * Spans take no lock, so every change goes through the same steps:
 *
 *	allocate, stop, wait for a grace period, swap, calibrate, start
 *
 * It waits once, however many regions it covers, and not at all if it stops nothing.
 */
#include <linux/rcupdate.h>
#include <linux/workqueue.h>

#include "core/calibrate/experiments.h"
#include "core/region/change.h"
#include "core/region/listener.h"
#include "core/region/memory.h"
#include "core/span/account.h"
#include "core/span/switch.h"

#define for_each_changed(region, change) list_for_each_entry(region, &(change)->regions, batch)

/* Nothing tells when perf takes a counter away or frees one, or when the clocksource changes. */
#define REPAIR_PERIOD (HZ / 2)

static void kpmc_change_repair(struct work_struct *work);
static DECLARE_DELAYED_WORK(repair_work, kpmc_change_repair);

/* Under kpmc_lock(): */
static unsigned int nr_counting;	/* regions that are enabled and use the counters */
static unsigned int nr_holders;		/* other users of the counters */
static u32 last_generation;

/* Taken before kpmc_lock(). Guards the two below. */
static DEFINE_MUTEX(hook_mutex);
static bool hooked;
static struct kpmc_error hook_error;

void kpmc_change_lock(bool enables)
{
	mutex_lock(&hook_mutex);
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && enables && !hooked)
		hooked = !kpmc_switch_get(NULL, &hook_error);
	kpmc_lock();
}

void kpmc_change_unlock(void)
{
	bool needed = nr_counting;

	kpmc_unlock();
	if (hooked && !needed) {
		kpmc_switch_put(NULL);
		hooked = false;
	}
	mutex_unlock(&hook_mutex);
}

void kpmc_change_add(struct kpmc_change *change, struct kpmc_region *region)
{
	region->next.enabled = region->enabled;
	region->next.options = region->options;
	list_add_tail(&region->batch, &change->regions);
}

int kpmc_change_add_matches(struct kpmc_change *change, const char *glob, struct kpmc_error *error)
{
	struct kpmc_row *row = kpmc_row_find(glob);
	struct kpmc_region *region;

	/* A plain name is looked up, so that a command for each of many regions stays quick. */
	if (row && !strpbrk(glob, "*?[\\")) {
		kpmc_region_select(row->region, glob);
		kpmc_change_add(change, row->region);
		return 0;
	}

	kpmc_for_each_region(region)
		if (kpmc_region_select(region, glob))
			kpmc_change_add(change, region);
	if (list_empty(&change->regions))
		return kpmc_fail(error, -ENOENT, "no region matches '%.128s'", glob);
	return 0;
}

/* How many regions will use the counters once @change has been applied. */
static unsigned int kpmc_change_count(const struct kpmc_change *change)
{
	const struct kpmc_region *region;
	unsigned int nr = nr_counting;

	for_each_changed(region, change)
		if (!kpmc_region_is_latency(region))
			nr += region->next.enabled - region->enabled;
	return nr;
}

/* Stop the records of @region that are about to change, and select the rows to empty. */
static bool kpmc_change_stop_region(const struct kpmc_change *change, struct kpmc_region *region)
{
	const struct kpmc_options *old = &region->options, *new = &region->next.options;
	bool new_meaning = old->sample != new->sample || old->clean != new->clean ||
			   old->follow != new->follow;
	bool all = new_meaning || old->tail != new->tail || old->filter != new->filter ||
		   (region->enabled && !region->next.enabled);
	struct kpmc_record *record;
	struct kpmc_row *row;
	bool stopped = false;
	unsigned int cpu;

	if (region->enabled && !region->next.enabled)
		static_branch_disable_cpuslocked(&region->descriptor->key);

	kpmc_for_each_row(row, region) {
		row->selected = new_meaning || (change->reset && row->selected);
		/* A lap writes to a stage for as long as its span's own record is started. */
		all |= row->selected && row->stage;
	}

	kpmc_listeners_tell(region_reading, region);
	kpmc_for_each_row(row, region) {
		if (!all && !row->selected)
			continue;
		row->generation = 0;
		kpmc_for_each_record(record, row, cpu) {
			kpmc_record_stop(record, 0);
			kpmc_record_set_filter(record, new->filter);
			stopped = true;
		}
	}
	return stopped;
}

/* Stop all that reads the counters of @cpus. Returns whether any were counting. */
static bool kpmc_change_stop_cpus(const struct cpumask *cpus)
{
	static struct cpumask stopping;
	struct kpmc_record *record;
	struct kpmc_region *region;
	struct kpmc_row *row;
	unsigned int cpu;

	cpumask_clear(&stopping);
	for_each_cpu(cpu, cpus)
		if (kpmc_counters_cpu(cpu)->counting)
			cpumask_set_cpu(cpu, &stopping);
	if (cpumask_empty(&stopping))
		return false;

	kpmc_listeners_tell(counters_stopping, &stopping);
	for_each_cpu(cpu, &stopping)
		kpmc_account_stop(cpu);

	kpmc_for_each_region(region) {
		kpmc_for_each_row(row, region) {
			for_each_cpu(cpu, &stopping) {
				record = kpmc_row_record(row, cpu);
				/* A latency needs no counter, but its costs are in their events. */
				if (record && kpmc_region_is_latency(region))
					WRITE_ONCE(record->costs, &kpmc_no_costs);
				else if (record)
					kpmc_record_stop(record, row->generation);
			}
		}
	}
	return true;
}

/* Give a stopped @region its next settings, and empty its selected rows. */
static void kpmc_change_swap_region(const struct kpmc_change *change, struct kpmc_region *region)
{
	bool was_enabled = region->enabled, all = true;
	struct kpmc_row *row;

	kpmc_for_each_row(row, region)
		if (row->selected && !change->events)
			kpmc_listeners_tell(row_ending, row);

	region->enabled = region->next.enabled;
	region->options = region->next.options;
	if (was_enabled && !region->enabled)
		kpmc_listeners_tell(region_disabled, region);

	kpmc_for_each_row(row, region) {
		all &= row->selected;
		if (!row->selected)
			continue;
		kpmc_row_renew(row);
		kpmc_listeners_tell(row_emptied, row);
		kpmc_memory_empty(row);
	}
	if (all && !region->enabled)
		kpmc_memory_release(region);
}

/* Calibrate an enabled @region, and start its stopped records on those of @cpus that count. */
static void kpmc_change_start_records(struct kpmc_region *region, const struct cpumask *cpus)
{
	bool latency = kpmc_region_is_latency(region);
	struct kpmc_record *record;
	struct kpmc_row *row;
	unsigned int cpu;

	kpmc_for_each_row(row, region)
		while (!row->generation)
			row->generation = ++last_generation;

	for_each_cpu(cpu, cpus) {
		const struct kpmc_cpu *counters = kpmc_counters_cpu(cpu);
		const struct kpmc_costs *costs = NULL;

		if (counters->counting)
			costs = kpmc_calibrate_get(&region->options, cpu);
		if (latency && !costs)
			costs = &kpmc_no_costs;

		kpmc_for_each_row(row, region) {
			record = kpmc_row_record(row, cpu);
			if (!record)
				continue;
			if (!costs)
				kpmc_record_stop(record, row->generation);
			else if (!record->live)
				kpmc_record_start(record, row->generation, &region->options,
						  latency ? NULL : &counters->set, costs);
			else if (latency)	/* Spans depend on the pointer for the costs. */
				smp_store_release(&record->costs, costs);
		}
	}
}

/* Start all that reads the counters on those of @cpus where they have just been opened. */
static void kpmc_change_start_cpus(const struct cpumask *cpus)
{
	static struct cpumask started;
	struct kpmc_region *region;
	unsigned int cpu;

	cpumask_clear(&started);
	for_each_cpu(cpu, cpus) {
		const struct kpmc_cpu *counters = kpmc_counters_cpu(cpu);
		const struct kpmc_costs *costs;

		if (!counters->counting || kpmc_account_is_started(cpu))
			continue;
		/* This also lets the status file show floors before any region is enabled. */
		costs = kpmc_calibrate_get(&kpmc_default_options, cpu) ?: &kpmc_no_costs;
		kpmc_account_start(cpu, &counters->set, costs);
		cpumask_set_cpu(cpu, &started);
	}
	if (cpumask_empty(&started))
		return;

	kpmc_listeners_tell(counters_started, &started);
	kpmc_for_each_region(region)
		if (region->enabled)
			kpmc_change_start_records(region, &started);
}

/* Start an enabled @region's records, and let new spans find them. */
static void kpmc_change_start_region(struct kpmc_region *region)
{
	struct kpmc_row *row;

	kpmc_change_start_records(region, cpu_possible_mask);

	/* Spans load each pointer, and depend on it for the contents. */
	smp_wmb();
	WRITE_ONCE(region->descriptor->slots, region->slots);
	kpmc_for_each_row(row, region)
		if (row->instance >= 0 && !row->stage)
			WRITE_ONCE(region->instances->live[row->instance], row->slot);

	region->refusal = NULL;
	if (!static_key_enabled(&region->descriptor->key))
		static_branch_enable_cpuslocked(&region->descriptor->key);
}

int kpmc_change_apply(struct kpmc_change *change, struct kpmc_error *error)
{
	unsigned int cpu, will_count = kpmc_change_count(change);
	bool counts = (will_count || nr_holders) && !kpmc_counters_suspended();
	const struct cpumask *closing = counts && !change->events ? change->closing :
								   cpu_online_mask;
	struct kpmc_region *region;
	bool stopped = false;
	LIST_HEAD(records);
	int ret;

	if (IS_ENABLED(CONFIG_TRACEPOINTS) && will_count > nr_counting && !hooked) {
		*error = hook_error;
		return -ENOMEM;
	}
	if (change->populate || change->events) {
		ret = kpmc_memory_allocate(&records, &change->regions, change->cpus, change->events,
					   change->what, error);
		if (ret)
			return ret;
	}

	for_each_changed(region, change)
		stopped |= kpmc_change_stop_region(change, region);
	stopped |= kpmc_change_stop_cpus(closing);

	/*
	 * A quick wait interrupts the other CPUs. That is for changes of settings, which a
	 * script may make for a thousand regions one by one.
	 */
	if (stopped && (change->reset || list_empty(&change->regions)))
		synchronize_rcu();
	else if (stopped)
		synchronize_rcu_expedited();

	for_each_cpu(cpu, closing)
		kpmc_counters_close(cpu);
	/* Only now can this be tried, since the two lists may not fit on the PMU together. */
	ret = change->events ? kpmc_counters_replace(change->events, change->method, error) : 0;
	if (ret) {
		kpmc_memory_discard(&records);
	} else {
		if (change->events) {
			kpmc_calibrate_forget(NULL);
			kpmc_listeners_tell(list_changed);
		}
		nr_counting = will_count;
		for_each_changed(region, change)
			kpmc_change_swap_region(change, region);
		kpmc_memory_install(&records);
	}

	if (counts) {
		for_each_cpu(cpu, change->cpus)
			kpmc_counters_open(cpu);
		queue_delayed_work(system_power_efficient_wq, &repair_work, REPAIR_PERIOD);
	}
	kpmc_change_start_cpus(change->cpus);
	for_each_changed(region, change)
		if (region->enabled)
			kpmc_change_start_region(region);
	return ret;
}

/* Open or close the counters, as their users now need. */
static void kpmc_change_settle(void)
{
	DEFINE_KPMC_CHANGE(change);

	kpmc_change_apply(&change, NULL);
}

void kpmc_change_hold_counters(void)
{
	nr_holders++;
	kpmc_change_settle();
}

void kpmc_change_release_counters(void)
{
	nr_holders--;
	kpmc_change_settle();
}

int kpmc_change_list(const struct kpmc_events *events, enum kpmc_method method,
		     struct kpmc_error *error)
{
	struct kpmc_region *region;
	DEFINE_KPMC_CHANGE(change);
	int ret;

	ret = kpmc_counters_try(events, method, error);
	if (ret)
		return ret;

	change.events = events;
	change.method = method;
	change.what = "with so many events";
	change.reset = true;
	kpmc_for_each_region(region) {
		if (kpmc_region_is_latency(region))
			continue;
		kpmc_region_select(region, NULL);
		kpmc_change_add(&change, region);
	}

	/* The new list is opened and calibrated even if nothing is to use it yet. */
	nr_holders++;
	ret = kpmc_change_apply(&change, error);
	kpmc_change_release_counters();
	return ret;
}

/* Reopen the counters that need it. This runs for as long as they have a user. */
static void kpmc_change_repair(struct work_struct *work)
{
	static struct cpumask broken;
	DEFINE_KPMC_CHANGE(change);
	unsigned int cpu;

	kpmc_lock();
	cpumask_clear(&broken);
	for_each_online_cpu(cpu)
		if (kpmc_counters_need_repair(cpu))
			cpumask_set_cpu(cpu, &broken);
	change.closing = &broken;
	kpmc_change_apply(&change, NULL);
	kpmc_unlock();
}

void kpmc_change_exit(void)
{
	cancel_delayed_work_sync(&repair_work);
}
