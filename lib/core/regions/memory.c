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
#include "core/counters/counters.h"
#include "core/param.h"
#include "core/regions/memory.h"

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
	   "The most memory for all regions' records, in MiB (default: by the machine's memory)");

/* Of the records in slots, with their wide histograms. */
static u64 bytes_in_use;

static void widen_periodically(struct work_struct *work);
static DECLARE_DELAYED_WORK(widen_work, widen_periodically);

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
static u64 spare_memory(void)
{
	long pages = si_mem_available() - global_zone_page_state(NR_FREE_CMA_PAGES) -
		     min_t(long, totalram_pages() / 8, SZ_32M >> PAGE_SHIFT);

	return (u64)max(pages, 0L) << PAGE_SHIFT;
}

/* Whether records may take @total bytes, of which @more have yet to be allocated. */
static int check_room(u64 total, u64 more, const char *what, struct kpmc_error *error)
{
	static const char advice[] = "'disable' and then 'reset' frees a region's";
	u64 available = spare_memory();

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

int kpmc_memory_check(u64 more, const char *what, struct kpmc_error *error)
{
	return more ? check_room(bytes_in_use + more, more, what, error) : 0;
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

static int no_memory(const struct kpmc_region *region, struct kpmc_error *error)
{
	return kpmc_fail(error, -ENOMEM, "%.128s: no memory for its records (-ENOMEM)",
			 region->name);
}

/* Give a row its slot. It shares an allocation with its stages, which a lap relies on. */
static int add_slot(struct kpmc_row *row)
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
	kpmc_memory_clear(row, NULL);
	return 0;
}

static size_t wide_size(const struct kpmc_record *record)
{
	return record->nr_events * sizeof(*record->wide);
}

static void free_wide(struct kpmc_record *record)
{
	if (!record->wide)
		return;
	bytes_in_use -= wide_size(record);
	kvfree(record->wide);
	record->wide = NULL;
}

/* Put @new in the slot, or nothing if it is NULL. What was there goes on the @retired list. */
static void replace_record(struct kpmc_row *row, unsigned int cpu, struct kpmc_record *new,
			   struct kpmc_record **retired)
{
	struct kpmc_record *old = kpmc_row_record(row, cpu);

	/* Spans load the pointer, and depend on it for the contents. */
	smp_store_release(&per_cpu_ptr(row->slot, cpu)->record, new ?: &kpmc_no_record);
	if (new)
		bytes_in_use += kpmc_record_size(new->nr_events);
	if (old) {
		bytes_in_use -= kpmc_record_size(old->nr_events);
		free_wide(old);
		old->successor = *retired;
		*retired = old;
	}
}

static struct kpmc_record *new_record(struct kpmc_row *row, unsigned int cpu,
				      unsigned int nr_events)
{
	struct kpmc_record *record = kpmc_record_alloc(nr_events, cpu, row->name);

	if (record) {
		record->descriptor = row->region->descriptor;
		kpmc_record_clear(record, &row->region->options);
	}
	cond_resched();
	return record;
}

int kpmc_memory_populate(struct kpmc_region *region, const struct cpumask *cpus,
			 struct kpmc_error *error)
{
	struct kpmc_record *record;
	struct kpmc_row *row;
	unsigned int cpu;

	/* Spans that were still open when the region gave its records back do not count. */
	if (!region->has_records)
		kpmc_for_each_row(row, region)
			kpmc_memory_clear(row, NULL);
	region->has_records = true;
	queue_delayed_work(system_unbound_wq, &widen_work, WIDEN_PERIOD);

	kpmc_for_each_row(row, region) {
		if (row->instance == KPMC_ALL)
			continue;
		if (!row->slot && add_slot(row))
			return no_memory(region, error);

		for_each_cpu(cpu, cpus) {
			if (kpmc_row_record(row, cpu))
				continue;
			record = new_record(row, cpu, kpmc_region_events(region)->nr);
			if (!record)
				return no_memory(region, error);
			replace_record(row, cpu, record, NULL);
		}
	}
	return 0;
}

void kpmc_memory_retire_row(struct kpmc_row *row, struct kpmc_record **retired)
{
	struct kpmc_record *record;
	unsigned int cpu;

	kpmc_for_each_record(record, row, cpu)
		replace_record(row, cpu, NULL, retired);
}

void kpmc_memory_retire(struct kpmc_region *region, struct kpmc_record **retired)
{
	struct kpmc_row *row;

	kpmc_for_each_row(row, region)
		kpmc_memory_retire_row(row, retired);
	region->has_records = false;
}

void kpmc_memory_clear(struct kpmc_row *row, struct kpmc_record **retired)
{
	struct kpmc_record *record;
	unsigned int cpu;

	if (!row->slot)
		return;

	for_each_possible_cpu(cpu) {
		WRITE_ONCE(per_cpu_ptr(row->slot, cpu)->skip, 0);
		WRITE_ONCE(per_cpu_ptr(row->slot, cpu)->lost, 0);
	}
	kpmc_for_each_record(record, row, cpu) {
		free_wide(record);
		if (cpu_online(cpu))
			kpmc_record_clear(record, &row->region->options);
		else
			replace_record(row, cpu, NULL, retired);
	}
	cond_resched();
}

void kpmc_memory_free(struct kpmc_record *retired)
{
	if (retired)
		synchronize_rcu();

	while (retired) {
		struct kpmc_record *next = retired->successor;

		kvfree(retired);
		retired = next;
	}
}

static u64 count_drops(struct kpmc_record *record)
{
	unsigned int reason;
	u64 drops = 0;

	kpmc_for_each_drop(reason)
		drops += local64_read(&record->dropped[reason]);
	return drops;
}

/* This runs on @cpu, whose counters have stopped. */
void kpmc_memory_trim(unsigned int cpu)
{
	struct kpmc_record *record, *retired = NULL;
	struct kpmc_region *region;
	struct kpmc_row *row;
	unsigned long flags;

	kpmc_for_each_region(region) {
		kpmc_for_each_row(row, region) {
			record = kpmc_row_record(row, cpu);
			/* No span may be dropped between the look and the change. */
			local_irq_save(flags);
			if (record && !kpmc_record_has_calls(record) && !count_drops(record))
				replace_record(row, cpu, NULL, &retired);
			local_irq_restore(flags);
		}
	}
	kpmc_memory_free(retired);
}

int kpmc_memory_prepare(unsigned int nr_events, struct kpmc_error *error)
{
	struct kpmc_region *region;
	struct kpmc_record *record;
	struct kpmc_row *row;
	unsigned int cpu;
	u64 bytes = 0;
	int ret;

	if (nr_events == kpmc_counters_events()->nr)
		return 0;

	kpmc_for_each_region(region)
		kpmc_for_each_row(row, region)
			bytes += kpmc_region_is_counting(region) && row->slot;
	bytes *= num_online_cpus() * kpmc_record_size(nr_events);
	/* A shorter list is not held to the limit: it is a way to get below it. */
	ret = check_room(nr_events > kpmc_counters_events()->nr ? bytes : 0, bytes,
			 "with so many events", error);
	if (ret)
		return ret;

	kpmc_for_each_region(region) {
		kpmc_for_each_row(row, region) {
			kpmc_for_each_record(record, row, cpu) {
				if (!kpmc_region_is_counting(region) || !cpu_online(cpu))
					continue;
				record->successor = new_record(row, cpu, nr_events);
				if (!record->successor) {
					kpmc_memory_abort();
					return no_memory(region, error);
				}
			}
		}
	}
	return 0;
}

void kpmc_memory_abort(void)
{
	struct kpmc_region *region;
	struct kpmc_record *record;
	struct kpmc_row *row;
	unsigned int cpu;

	kpmc_for_each_region(region) {
		kpmc_for_each_row(row, region) {
			kpmc_for_each_record(record, row, cpu) {
				kvfree(record->successor);
				record->successor = NULL;
			}
		}
	}
}

void kpmc_memory_commit(struct kpmc_region *region, struct kpmc_record **retired)
{
	struct kpmc_record *record;
	struct kpmc_row *row;
	unsigned int cpu;

	kpmc_for_each_row(row, region)
		kpmc_for_each_record(record, row, cpu)
			if (record->successor)
				replace_record(row, cpu, record->successor, retired);
}

static bool has_many_calls(struct kpmc_record *record)
{
	s64 min = READ_ONCE(kpmc_stat(record, range, 0).min);
	s64 max = READ_ONCE(kpmc_stat(record, range, 0).max);
	/* The buckets of negative values come last. */
	unsigned int last = min < 0 ? KPMC_HISTOGRAM_SIZE - 1 : kpmc_histogram_bucket(max);
	unsigned int bucket = min < 0 ? 0 : kpmc_histogram_bucket(min);
	u64 calls = 0;

	for (; min <= max && bucket <= last; bucket++)
		calls += kpmc_record_count(record, 0, bucket);
	return calls >= WIDEN_CALLS;
}

/* If the allocation fails, there is time for several more tries. */
static void widen_record(struct kpmc_record *record)
{
	unsigned int event, bucket;

	if (!record->wide && has_many_calls(record)) {
		record->wide = kvzalloc(wide_size(record), KPMC_GFP);
		bytes_in_use += record->wide ? wide_size(record) : 0;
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
				widen_record(record);
			cond_resched();
		}
		if (region->enabled)
			queue_delayed_work(system_unbound_wq, &widen_work, WIDEN_PERIOD);
	}
	mutex_unlock(&kpmc_mutex);
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_memory_widen);

static void widen_periodically(struct work_struct *work)
{
	kpmc_memory_widen();
}

/* A sixteenth of the machine's memory, or up to a quarter to make 256 MiB. */
void kpmc_memory_init(void)
{
	unsigned long total_mb = totalram_pages() >> (20 - PAGE_SHIFT);

	if (memory_limit_mb == LIMIT_NOT_GIVEN)
		memory_limit_mb = clamp(256UL, total_mb / 16, total_mb / 4);
}

void kpmc_memory_exit(void)
{
	cancel_delayed_work_sync(&widen_work);
}
