// SPDX-License-Identifier: GPL-2.0
/*
 * The memory behind regions. A region gets records when it is first enabled, and
 * gives them back when it is reset while disabled. A CPU gets its records when it
 * comes online. When it goes offline it keeps those that are not empty, until
 * they are reset.
 */
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "core/compat.h"
#include "core/param.h"
#include "core/pmu/counters.h"
#include "core/region/memory.h"

/*
 * A bucket of 32 bits would wrap after some minutes of calls. So a record with
 * this many gets a wide copy of its histograms, which is brought up to date this
 * often. To wrap a bucket in between, spans would have to take 3 ns.
 */
#define WIDEN_CALLS	BIT(30)
#define WIDEN_PERIOD	(10 * HZ)

#define LIMIT_NOT_GIVEN	UINT_MAX

static unsigned int memory_limit_mb = LIMIT_NOT_GIVEN;
kpmc_param(memory_limit_mb, uint, 0644,
	   "The most memory for records and attached functions, in MiB (default: by the machine's memory)");

/* Of the records in slots, with their wide histograms, and what features have taken. */
static u64 bytes_in_use;

static void kpmc_memory_widen_periodically(struct work_struct *work);
static DECLARE_DELAYED_WORK(widen_work, kpmc_memory_widen_periodically);

struct kpmc_record *kpmc_row_record(const struct kpmc_row *row, unsigned int cpu)
{
	struct kpmc_record *record = row->slot ? per_cpu_ptr(row->slot, cpu)->record : NULL;

	return record == &kpmc_no_record ? NULL : record;
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_row_record);

struct kpmc_record *kpmc_row_next_record(const struct kpmc_row *row, unsigned int *cpu)
{
	for (; *cpu < nr_cpu_ids; ++*cpu)
		if (cpu_possible(*cpu) && kpmc_row_record(row, *cpu))
			return kpmc_row_record(row, *cpu);
	return NULL;
}

u64 kpmc_memory_used(void)
{
	return bytes_in_use;
}

u64 kpmc_memory_limit(void)
{
	return (u64)READ_ONCE(memory_limit_mb) * SZ_1M;
}

/*
 * The bytes that records could take and still leave some for others, whose next
 * allocation would start the OOM killer. The kernel's own data cannot go in CMA.
 */
static u64 kpmc_memory_spare(void)
{
	long pages = si_mem_available() - global_zone_page_state(NR_FREE_CMA_PAGES) -
		     min_t(long, totalram_pages() / 8, SZ_32M >> PAGE_SHIFT);

	return (u64)max(pages, 0L) << PAGE_SHIFT;
}

/* Whether records may take @total bytes, of which @more have yet to be allocated. */
static int kpmc_memory_check_room(u64 total, u64 more, const char *what, struct kpmc_error *error)
{
	static const char advice[] = "'disable' and then 'reset' frees a region's";
	u64 available = kpmc_memory_spare();

	if (total > kpmc_memory_limit())
		return kpmc_fail(error, -ENOSPC,
				 "%.64s: records would take %llu KiB, over the memory limit of %llu KiB (%s); %s",
				 what, total >> 10, kpmc_memory_limit() >> 10,
				 KPMC_PARAM_PREFIX "memory_limit_mb", advice);
	if (more > available)
		return kpmc_fail(error, -ENOMEM,
				 "%.64s: no memory for %llu KiB of records, with %llu KiB available (-ENOMEM); %s",
				 what, more >> 10, available >> 10, advice);
	return 0;
}

u64 kpmc_memory_room(void)
{
	u64 limit = kpmc_memory_limit();

	return min(limit - min(bytes_in_use, limit), kpmc_memory_spare());
}

int kpmc_memory_take(u64 bytes, const char *what, struct kpmc_error *error)
{
	int ret = kpmc_memory_check_room(bytes_in_use + bytes, bytes, what, error);

	if (!ret)
		bytes_in_use += bytes;
	return ret;
}

void kpmc_memory_give_back(u64 bytes)
{
	bytes_in_use -= bytes;
}

u64 kpmc_memory_missing(const struct kpmc_region *region, const struct cpumask *cpus)
{
	const struct kpmc_row *row;
	unsigned int cpu;
	u64 missing = 0;

	kpmc_for_each_row(row, region)
		for_each_cpu(cpu, cpus)
			missing += row->instance != KPMC_ALL && !kpmc_row_record(row, cpu);
	return missing * kpmc_record_size(kpmc_region_events(region)->nr);
}

/* Give a row its slot. It shares an allocation with its stages, which a lap relies on. */
static int kpmc_memory_add_slot(struct kpmc_row *row)
{
	struct kpmc_region *region = row->region;
	struct __kpmc_slot __percpu **slots = row->instance == KPMC_OWN ? &region->slots :
					      &region->instances->slots[row->instance];
	unsigned int cpu, i, nr = region->nr_stages + 1;

	if (!*slots) {
		*slots = __alloc_percpu_gfp(nr * sizeof(**slots), sizeof(**slots),
					    GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
		if (!*slots)
			return -ENOMEM;
		for_each_possible_cpu(cpu)
			for (i = 0; i < nr; i++)
				per_cpu_ptr(*slots + i, cpu)->record = &kpmc_no_record;
	}
	row->slot = (void __percpu *)*slots + (row->stage ? row->stage->link.offset : 0);
	/* It may have been an earlier instance's. */
	kpmc_memory_empty(row);
	return 0;
}

/* The number of events in the new record that @row needs on @cpu, or 0 if it needs none. */
static unsigned int kpmc_memory_needs(const struct kpmc_row *row, unsigned int cpu,
				      const struct kpmc_events *events)
{
	const struct kpmc_record *record = kpmc_row_record(row, cpu);

	if (!row->region->next.enabled || row->instance == KPMC_ALL)
		return 0;
	if (events)
		return record && record->nr_events != events->nr ? events->nr : 0;
	return record ? 0 : kpmc_region_events(row->region)->nr;
}

static int kpmc_memory_allocate_row(struct list_head *records, struct kpmc_row *row,
				    const struct cpumask *cpus, const struct kpmc_events *events)
{
	struct kpmc_record *record;
	unsigned int cpu, nr;

	for_each_cpu(cpu, cpus) {
		nr = kpmc_memory_needs(row, cpu, events);
		if (!nr)
			continue;
		if (!row->slot && kpmc_memory_add_slot(row))
			return -ENOMEM;
		record = kpmc_record_alloc(nr, cpu);
		if (!record)
			return -ENOMEM;

		record->name = row->name;
		record->keepers = &row->keepers;
		record->descriptor = row->region->descriptor;
		record->slot = per_cpu_ptr(row->slot, cpu);
		kpmc_record_set_filter(record, row->region->next.options.filter);
		list_add_tail(&record->node, records);
		cond_resched();
	}
	return 0;
}

int kpmc_memory_allocate(struct list_head *records, struct list_head *regions,
			 const struct cpumask *cpus, const struct kpmc_events *events,
			 const char *what, struct kpmc_error *error)
{
	struct kpmc_region *region;
	u64 more = 0, total;
	struct kpmc_row *row;
	unsigned int cpu, nr;
	int ret;

	list_for_each_entry(region, regions, batch) {
		kpmc_for_each_row(row, region) {
			for_each_cpu(cpu, cpus) {
				nr = kpmc_memory_needs(row, cpu, events);
				more += nr ? kpmc_record_size(nr) : 0;
			}
		}
	}
	if (!more)
		return 0;

	/* A shorter list is not held to the limit: it is a way to get below it. */
	total = bytes_in_use + more;
	if (events)
		total = events->nr > kpmc_counters_events()->nr ? more : 0;
	ret = kpmc_memory_check_room(total, more, what, error);
	if (ret)
		return ret;

	list_for_each_entry(region, regions, batch) {
		kpmc_for_each_row(row, region) {
			/* Spans that ended while the region had no records do not count. */
			if (!region->enabled && region->next.enabled && !region->has_records)
				kpmc_memory_empty(row);
			if (!kpmc_memory_allocate_row(records, row, cpus, events))
				continue;
			kpmc_memory_discard(records);
			return kpmc_fail(error, -ENOMEM,
					 "%.128s: no memory for its records (-ENOMEM)",
					 region->name);
		}
	}
	return 0;
}

void kpmc_memory_discard(struct list_head *records)
{
	struct kpmc_record *record, *next;

	list_for_each_entry_safe(record, next, records, node)
		kvfree(record);
	INIT_LIST_HEAD(records);
}

static size_t kpmc_memory_wide_size(const struct kpmc_record *record)
{
	return record->nr_events * sizeof(*record->wide);
}

static void kpmc_memory_free_wide(struct kpmc_record *record)
{
	if (!record->wide)
		return;
	bytes_in_use -= kpmc_memory_wide_size(record);
	kvfree(record->wide);
	record->wide = NULL;
}

/* Free a record that has left its slot, once no span uses it. */
static void kpmc_memory_free(struct kpmc_record *record)
{
	bytes_in_use -= kpmc_record_size(record->nr_events);
	kpmc_memory_free_wide(record);
	kvfree_rcu(record, rcu);
}

/* Put @new in one CPU's @slot, and free what was there. */
static void kpmc_memory_replace(struct __kpmc_slot *slot, struct kpmc_record *new)
{
	struct kpmc_record *old = slot->record;

	/* Spans load the pointer, and depend on it for the contents. */
	smp_store_release(&slot->record, new);
	if (old != &kpmc_no_record)
		kpmc_memory_free(old);
}

void kpmc_memory_install(struct list_head *records)
{
	struct kpmc_record *record;

	list_for_each_entry(record, records, node) {
		record->descriptor->region->has_records = true;
		bytes_in_use += kpmc_record_size(record->nr_events);
		kpmc_memory_replace(record->slot, record);
	}
	queue_delayed_work(system_unbound_wq, &widen_work, WIDEN_PERIOD);
}

void kpmc_memory_empty(struct kpmc_row *row)
{
	struct kpmc_record *record;
	unsigned int cpu;

	if (!row->slot)
		return;

	for_each_possible_cpu(cpu)
		WRITE_ONCE(per_cpu_ptr(row->slot, cpu)->lost, 0);
	kpmc_for_each_record(record, row, cpu) {
		kpmc_memory_free_wide(record);
		if (cpu_online(cpu))
			kpmc_record_clear(record);
		else
			kpmc_memory_replace(per_cpu_ptr(row->slot, cpu), &kpmc_no_record);
	}
	cond_resched();
}

void kpmc_memory_release_row(struct kpmc_row *row)
{
	struct kpmc_record *record;
	unsigned int cpu;

	kpmc_for_each_record(record, row, cpu)
		kpmc_memory_replace(per_cpu_ptr(row->slot, cpu), &kpmc_no_record);
}

void kpmc_memory_release(struct kpmc_region *region)
{
	struct kpmc_row *row;

	kpmc_for_each_row(row, region)
		kpmc_memory_release_row(row);
	region->has_records = false;
}

static bool kpmc_memory_is_unused(struct kpmc_record *record)
{
	unsigned int reason;

	kpmc_for_each_drop(reason)
		if (local64_read(&record->dropped[reason]))
			return false;
	return !kpmc_record_has_calls(record);
}

bool kpmc_row_is_used(const struct kpmc_row *row)
{
	struct kpmc_record *record;
	unsigned int cpu;

	kpmc_for_each_record(record, row, cpu)
		if (!kpmc_memory_is_unused(record))
			return true;
	for_each_possible_cpu(cpu)
		if (row->slot && READ_ONCE(per_cpu_ptr(row->slot, cpu)->lost))
			return true;
	return false;
}

/* This runs on @cpu, whose counters have stopped. */
void kpmc_memory_trim(unsigned int cpu)
{
	struct kpmc_record *record;
	struct kpmc_region *region;
	struct kpmc_row *row;
	unsigned long flags;
	bool unused;

	kpmc_for_each_region(region) {
		kpmc_for_each_row(row, region) {
			record = kpmc_row_record(row, cpu);
			if (!record)
				continue;

			/* No span may be dropped between the look and the change. */
			local_irq_save(flags);
			unused = kpmc_memory_is_unused(record);
			if (unused)
				WRITE_ONCE(per_cpu_ptr(row->slot, cpu)->record, &kpmc_no_record);
			local_irq_restore(flags);
			if (unused)
				kpmc_memory_free(record);
		}
	}
}

static bool kpmc_memory_has_many_calls(struct kpmc_record *record)
{
	s64 min = READ_ONCE(record->event[0].min);
	s64 max = READ_ONCE(record->event[0].max);
	/* The buckets of negative values come last. */
	unsigned int last = min < 0 ? KPMC_HISTOGRAM_SIZE - 1 : kpmc_histogram_bucket(max);
	unsigned int bucket = min < 0 ? 0 : kpmc_histogram_bucket(min);
	u64 calls = 0;

	for (; min <= max && bucket <= last; bucket++)
		calls += kpmc_record_count(record, 0, bucket);
	return calls >= WIDEN_CALLS;
}

/* If the allocation fails, there is time for several more tries. */
static void kpmc_memory_widen_record(struct kpmc_record *record)
{
	unsigned int event, bucket;

	if (!record->wide && kpmc_memory_has_many_calls(record)) {
		record->wide = kvzalloc(kpmc_memory_wide_size(record), KPMC_GFP);
		bytes_in_use += record->wide ? kpmc_memory_wide_size(record) : 0;
	}
	for (event = 0; record->wide && event < record->nr_events; event++)
		for (bucket = 0; bucket < KPMC_HISTOGRAM_SIZE; bucket++)
			record->wide[event].count[bucket] =
				kpmc_record_count(record, event, bucket);
}

void kpmc_memory_widen(void)
{
	struct kpmc_region *region;
	struct kpmc_record *record;
	struct kpmc_row *row;
	unsigned int cpu;

	mutex_lock(&kpmc_mutex);
	kpmc_for_each_region(region) {
		kpmc_for_each_row(row, region) {
			kpmc_for_each_record(record, row, cpu)
				kpmc_memory_widen_record(record);
			cond_resched();
		}
		if (region->enabled)
			queue_delayed_work(system_unbound_wq, &widen_work, WIDEN_PERIOD);
	}
	mutex_unlock(&kpmc_mutex);
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_memory_widen);

static void kpmc_memory_widen_periodically(struct work_struct *work)
{
	kpmc_memory_widen();
}

/* The limit is 256 MiB, but at least 1/16 and at most 1/4 of RAM. */
int kpmc_memory_init(void)
{
	unsigned long total_mb = totalram_pages() >> (20 - PAGE_SHIFT);

	if (memory_limit_mb == LIMIT_NOT_GIVEN)
		memory_limit_mb = clamp(256UL, total_mb / 16, total_mb / 4);
	return 0;
}

void kpmc_memory_exit(void)
{
	cancel_delayed_work_sync(&widen_work);
}
