// SPDX-License-Identifier: GPL-2.0
/*
 * Spans take no lock, so a record is changed in three steps: stop it, wait for
 * an RCU grace period, and start it again. Commands work on a batch of regions
 * so that they wait once.
 */
#include <linux/rcupdate.h>

#include "core/counters/counters.h"
#include "core/regions/calibrate.h"
#include "core/regions/memory.h"
#include "core/regions/state.h"

#define for_each_in_batch(region, list) list_for_each_entry(region, list, batch)

RAW_NOTIFIER_HEAD(kpmc_region_notifiers);

static void notify(struct kpmc_region *region, enum kpmc_region_action action)
{
	raw_notifier_call_chain(&kpmc_region_notifiers, action, region);
}

/* Regions share their calibrations, so those are made without a gate, which has its own. */
static const struct kpmc_calibration *calibrate(const struct kpmc_region *region, unsigned int cpu)
{
	struct kpmc_options options = region->options;
	struct kpmc_gate *gate = options.gate;

	options.gate = NULL;
	if (gate)
		gate->calibrate(gate, &options, cpu);
	return kpmc_calibration_get(&options, cpu);
}

/* Start the stopped records of an enabled region, on those of @cpus that are counting. */
static void start_records(struct kpmc_region *region, const struct cpumask *cpus)
{
	struct kpmc_row *row;
	unsigned int cpu;

	for_each_cpu(cpu, cpus) {
		const struct kpmc_cpu *counters = kpmc_counters_cpu(cpu);
		const struct kpmc_calibration *calibration = NULL;

		if (counters->counting && !kpmc_region_is_latency(region))
			calibration = calibrate(region, cpu);

		kpmc_for_each_row(row, region) {
			struct kpmc_record *record = kpmc_row_record(row, cpu);

			if (!record || !kpmc_record_is_stopped(record))
				continue;
			if (kpmc_region_is_latency(region))
				kpmc_record_start_latency(record);
			else if (calibration)
				kpmc_record_start(record, &counters->set, &calibration->costs);
			else	/* From now on, its spans are lost for want of a counter. */
				kpmc_record_stop(record);
		}
	}
}

/* Let new spans find the rows, each of which has its slot. */
static void publish_slots(struct kpmc_region *region)
{
	struct kpmc_row *row;

	/* Spans load each pointer, and depend on it for the contents. */
	smp_wmb();
	WRITE_ONCE(region->descriptor->slots, region->slots);
	kpmc_for_each_row(row, region)
		if (row->instance >= 0 && !row->stage)
			WRITE_ONCE(region->instances->live[row->instance], row->slot);
}

static void stop_selected(struct kpmc_region *region)
{
	struct kpmc_record *record;
	struct kpmc_row *row;
	bool all = false;
	unsigned int cpu;

	if (!region->has_records)
		return;
	kpmc_options_collect(&region->options);

	/* A lap writes to a stage for as long as its span's own record is started. */
	kpmc_for_each_row(row, region)
		all |= row->selected && row->stage;

	kpmc_for_each_row(row, region)
		if (all || row->selected)
			kpmc_for_each_record(record, row, cpu)
				kpmc_record_disown_spans(record);
}

static void clear_selected(struct kpmc_region *region, struct kpmc_record **retired)
{
	struct kpmc_row *row;

	kpmc_for_each_row(row, region) {
		if (!row->selected)
			continue;
		kpmc_row_renew(row);
		if (region->options.site)
			region->options.site->restart(row);
		kpmc_memory_clear(row, retired);
	}
}

static bool all_selected(const struct kpmc_region *region)
{
	const struct kpmc_row *row;

	kpmc_for_each_row(row, region)
		if (!row->selected)
			return false;
	return true;
}

/* Empty the selected rows, which are stopped. A disabled region gives its memory back. */
static void restart_records(struct list_head *batch)
{
	struct kpmc_record *retired = NULL;
	struct kpmc_region *region;

	for_each_in_batch(region, batch) {
		if (!region->enabled && all_selected(region))
			kpmc_memory_retire(region, &retired);
		clear_selected(region, &retired);
		if (region->enabled)
			start_records(region, cpu_possible_mask);
	}
	kpmc_memory_free(retired);
}

/*
 * To wait @quickly interrupts the other CPUs. That is for changes of settings, which
 * a script may make for a thousand regions one by one.
 */
static void stop_and_wait(struct list_head *batch, bool quickly)
{
	struct kpmc_region *region;

	for_each_in_batch(region, batch)
		stop_selected(region);
	if (quickly)
		synchronize_rcu_expedited();
	else
		synchronize_rcu();
}

static int allocate_records(struct list_head *batch, const char *what, struct kpmc_error *error)
{
	struct kpmc_record *retired = NULL;
	struct kpmc_region *region;
	u64 missing = 0;
	int ret;

	/* Select only the regions that get their memory now. A failure takes just that back. */
	for_each_in_batch(region, batch) {
		if (!region->has_records)
			notify(region, KPMC_REGION_POPULATING);
		kpmc_region_select(region, region->has_records ? "" : NULL);
		missing += kpmc_memory_missing(region, cpu_online_mask);
	}

	ret = kpmc_memory_check(missing, what, error);
	for_each_in_batch(region, batch)
		ret = ret ?: kpmc_memory_populate(region, cpu_online_mask, error);
	if (!ret)
		return 0;

	for_each_in_batch(region, batch)
		if (all_selected(region))
			kpmc_memory_retire(region, &retired);
	kpmc_memory_free(retired);
	return ret;
}

static int enable_batch(struct list_head *batch, const char *what, struct kpmc_error *error)
{
	struct kpmc_region *region;
	int ret;

	ret = allocate_records(batch, what, error);
	if (ret)
		return ret;

	for_each_in_batch(region, batch) {
		if (!region->enabled && !kpmc_region_is_latency(region))
			kpmc_counters_get();
		region->enabled = true;
		region->refusal = NULL;
		start_records(region, cpu_possible_mask);
		publish_slots(region);
		static_branch_enable_cpuslocked(&region->descriptor->key);
	}
	return 0;
}

int kpmc_region_enable(struct kpmc_region *region, struct kpmc_error *error)
{
	LIST_HEAD(batch);

	list_add(&region->batch, &batch);
	return enable_batch(&batch, region->name, error);
}

static void disable_batch(struct list_head *batch)
{
	struct kpmc_region *region;

	for_each_in_batch(region, batch) {
		kpmc_region_select(region, NULL);
		if (region->enabled)
			static_branch_disable_cpuslocked(&region->descriptor->key);
	}
	stop_and_wait(batch, true);

	for_each_in_batch(region, batch) {
		bool counted = kpmc_region_is_counting(region);

		region->enabled = false;
		if (counted)
			kpmc_counters_put();
		notify(region, KPMC_REGION_DISABLED);
	}
}

void kpmc_batch_release(struct list_head *batch)
{
	struct kpmc_region *region;

	disable_batch(batch);
	restart_records(batch);
	for_each_in_batch(region, batch)
		notify(region, KPMC_REGION_RELEASED);
}

int kpmc_regions_enable(const char *glob, struct kpmc_error *error)
{
	LIST_HEAD(batch);
	int ret;

	kpmc_lock();
	ret = kpmc_regions_select(glob, &batch, error) ?: enable_batch(&batch, glob, error);
	kpmc_unlock();
	return ret;
}

int kpmc_regions_disable(const char *glob, struct kpmc_error *error)
{
	LIST_HEAD(batch);
	int ret;

	kpmc_lock();
	ret = kpmc_regions_select(glob, &batch, error);
	if (!ret)
		disable_batch(&batch);
	kpmc_unlock();
	return ret;
}

int kpmc_regions_reset(const char *glob, struct kpmc_error *error)
{
	LIST_HEAD(batch);
	int ret;

	kpmc_lock();
	ret = kpmc_regions_select(glob, &batch, error);
	if (!ret) {
		stop_and_wait(&batch, false);
		restart_records(&batch);
	}
	kpmc_unlock();
	return ret;
}

static bool same_meaning(const struct kpmc_options *a, const struct kpmc_options *b)
{
	return a->sample == b->sample && a->clean == b->clean && a->source == b->source;
}

/* Returns whether any CPU was about to skip more calls than the sample period allows. */
static bool cut_skips(struct list_head *batch)
{
	struct kpmc_region *region;
	struct kpmc_row *row;
	unsigned int cpu;
	bool cut = false;

	for_each_in_batch(region, batch) {
		/* A gate must see every call. */
		unsigned int most = region->options.gate ? 0 : 2 * (region->options.sample - 1);

		kpmc_for_each_row(row, region) {
			if (!row->slot)
				continue;
			for_each_possible_cpu(cpu) {
				struct __kpmc_slot *slot = per_cpu_ptr(row->slot, cpu);

				if (READ_ONCE(slot->skip) > most) {
					WRITE_ONCE(slot->skip, 0);
					cut = true;
				}
			}
		}
	}
	return cut;
}

/* The options of a stopped region have changed, but what has been recorded stays. */
static void keep_records(struct kpmc_region *region)
{
	struct kpmc_record *record;
	struct kpmc_row *row;
	unsigned int cpu;

	kpmc_region_select(region, "");
	kpmc_for_each_row(row, region)
		kpmc_for_each_record(record, row, cpu)
			kpmc_record_set_options(record, &region->options);
}

static void apply_options(struct list_head *batch)
{
	restart_records(batch);

	/* A begin that was counting down a longer period may have written its count back. */
	do {
		synchronize_rcu_expedited();
	} while (cut_skips(batch));
}

void kpmc_regions_swap_gates(struct kpmc_gate_change *changes, unsigned int nr)
{
	struct kpmc_gate_change *change;
	LIST_HEAD(batch);

	if (!nr)
		return;
	for (change = changes; change < changes + nr; change++) {
		kpmc_region_select(change->region, NULL);
		list_add_tail(&change->region->batch, &batch);
	}
	stop_and_wait(&batch, true);

	for (change = changes; change < changes + nr; change++) {
		swap(change->region->options.gate, change->gate);
		if (!change->restart)
			keep_records(change->region);
	}
	apply_options(&batch);
}

/* A latency includes interrupts and sleeps by its nature, so those options are not for it. */
static void edit_options(const struct kpmc_region *region, struct kpmc_options *options,
			 kpmc_edit_fn *edit, const void *argument)
{
	edit(options, argument);
	if (kpmc_region_is_latency(region)) {
		options->clean = false;
		options->source = NULL;
	}
}

static int configure_batch(struct list_head *batch, kpmc_edit_fn *edit, const void *argument,
			   struct kpmc_error *error)
{
	struct kpmc_region *region, *next;
	struct kpmc_options options;

	list_for_each_entry_safe(region, next, batch, batch) {
		options = region->options;
		edit_options(region, &options, edit, argument);
		if (options.clean && options.source)
			return kpmc_fail(error, -EINVAL, "%.128s: cannot both follow and be clean",
					 region->name);
		if (same_meaning(&options, &region->options) &&
		    options.tail == region->options.tail)
			list_del(&region->batch);
		kpmc_region_select(region, NULL);
	}
	if (list_empty(batch))
		return 0;

	stop_and_wait(batch, true);
	for_each_in_batch(region, batch) {
		options = region->options;
		edit_options(region, &region->options, edit, argument);
		if (same_meaning(&options, &region->options))
			keep_records(region);
	}
	apply_options(batch);
	return 0;
}

int kpmc_regions_configure(const char *glob, kpmc_edit_fn *edit, const void *argument,
			   struct kpmc_error *error)
{
	LIST_HEAD(batch);
	int ret;

	kpmc_lock();
	ret = kpmc_regions_select(glob, &batch, error) ?:
	      configure_batch(&batch, edit, argument, error);
	kpmc_unlock();
	return ret;
}

static void counters_up(const struct cpumask *cpus)
{
	static const struct kpmc_options defaults;
	struct kpmc_region *region;
	unsigned int cpu;

	/* Calibrate now, so that the status file shows floors before any region is enabled. */
	for_each_cpu(cpu, cpus)
		kpmc_calibration_get(&defaults, cpu);

	kpmc_for_each_region(region)
		if (region->enabled)
			start_records(region, cpus);
}

static void counters_down(const struct cpumask *cpus)
{
	struct kpmc_region *region;
	struct kpmc_row *row;
	unsigned int cpu;

	kpmc_for_each_region(region) {
		if (!kpmc_region_is_counting(region))
			continue;
		kpmc_for_each_row(row, region)
			for_each_cpu(cpu, cpus)
				if (kpmc_row_record(row, cpu))
					kpmc_record_stop(kpmc_row_record(row, cpu));
	}
}

/* Without room, the CPU still comes online. Its spans are dropped, and the status says why. */
static void cpus_came(const struct cpumask *cpus)
{
	struct kpmc_region *region;
	struct kpmc_error error;

	kpmc_for_each_region(region) {
		if (!region->enabled ||
		    kpmc_memory_check(kpmc_memory_missing(region, cpus), region->name, &error))
			continue;
		kpmc_memory_populate(region, cpus, &error);
		start_records(region, cpus);
	}
}

static void counters_changed(void)
{
	struct kpmc_record *retired = NULL;
	struct kpmc_region *region;

	kpmc_calibration_forget();
	kpmc_for_each_region(region) {
		if (kpmc_region_is_latency(region))
			continue;
		if (region->enabled)
			kpmc_memory_commit(region, &retired);
		else
			kpmc_memory_retire(region, &retired);
		kpmc_region_select(region, NULL);
		clear_selected(region, &retired);
	}
	kpmc_memory_free(retired);
}

static int follow_counters(struct notifier_block *notifier, unsigned long action, void *data)
{
	const struct kpmc_change *change = data;

	switch (action) {
	case KPMC_COUNTERS_UP:
		counters_up(data);
		break;
	case KPMC_COUNTERS_DOWN:
		counters_down(data);
		break;
	case KPMC_COUNTERS_PREPARE:
		return notifier_from_errno(kpmc_memory_prepare(change->events->nr, change->error));
	case KPMC_COUNTERS_ABORT:
		kpmc_memory_abort();
		break;
	case KPMC_COUNTERS_CHANGED:
		counters_changed();
		break;
	case KPMC_CPUS_USABLE:
		cpus_came(data);
		break;
	case KPMC_CPUS_UNUSABLE:
		if (!kpmc_counters_suspended())
			kpmc_memory_trim(cpumask_first(data));
		break;
	}
	return NOTIFY_OK;
}

/* Clients of a higher priority, such as a kpmc_source, are ready before regions start. */
static struct notifier_block counters_notifier = { .notifier_call = follow_counters };

int kpmc_state_init(void)
{
	kpmc_region_init();
	kpmc_memory_init();
	kpmc_counters_register(&counters_notifier);
	return 0;
}

void kpmc_state_exit(void)
{
	kpmc_counters_unregister(&counters_notifier);
	kpmc_memory_exit();
}
