// SPDX-License-Identifier: GPL-2.0
/*
 * The memory behind regions. A region gets its records when it is first enabled,
 * and gives them back when it is reset while disabled. A span may still hold a
 * record that has been taken from its slot, so that one is freed only after an
 * RCU grace period.
 */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "core/counters/counters.h"
#include "core/param.h"
#include "core/regions/memory.h"

static unsigned int memory_limit_mb = 256;
kpmc_param(memory_limit_mb, uint, 0644,
	   "The most memory for all regions' records, in MiB (default 256)");

/* Of the regions that have records. */
static unsigned int rows_in_use;

static u64 bytes_for(unsigned int nr_rows, unsigned int nr_events)
{
	return (u64)nr_rows * num_possible_cpus() * kpmc_record_size(nr_events);
}

u64 kpmc_memory_used(void)
{
	return bytes_for(rows_in_use, kpmc_counters_events()->nr);
}

u64 kpmc_memory_limit(void)
{
	return (u64)READ_ONCE(memory_limit_mb) * SZ_1M;
}

static int check_limit(u64 bytes, const char *what, struct kpmc_error *error)
{
	if (bytes <= kpmc_memory_limit())
		return 0;
	return kpmc_fail(error, -ENOSPC,
			 "%.96s: records would take %llu KiB, over the memory limit of %llu KiB (%s)",
			 what, bytes >> 10, kpmc_memory_limit() >> 10,
			 KPMC_PARAM_PREFIX "memory_limit_mb");
}

int kpmc_memory_check(unsigned int nr_rows, const char *what, struct kpmc_error *error)
{
	if (!nr_rows)
		return 0;
	return check_limit(bytes_for(rows_in_use + nr_rows, kpmc_counters_events()->nr), what,
			   error);
}

static int no_memory(const struct kpmc_region *region, struct kpmc_error *error)
{
	return kpmc_fail(error, -ENOMEM, "%.128s: no memory for its records (-ENOMEM)",
			 region->name);
}

/* Slots stay until the region goes: an open span may hold one for any length of time. */
static int add_slots(struct kpmc_region *region)
{
	struct __kpmc_slot __percpu *slot;
	struct kpmc_row *row;
	unsigned int cpu;

	region->slots = __alloc_percpu(region->nr_rows * sizeof(*slot), sizeof(*slot));
	if (!region->slots)
		return -ENOMEM;

	slot = region->slots;
	kpmc_for_each_row(row, region) {
		row->slot = slot++;
		for_each_possible_cpu(cpu)
			per_cpu_ptr(row->slot, cpu)->record = &kpmc_no_record;
	}

	kpmc_for_each_row(row, region) {
		if (!row->stage)
			continue;
		/* A lap of some other region's span may look at a stage at any time. */
		smp_store_release(&row->stage->slots, row->slot);
	}
	region->descriptor->slots = region->slots;
	return 0;
}

/* Put @new in the slot, and what was there on the @retired list. */
static void replace_record(struct kpmc_row *row, unsigned int cpu, struct kpmc_record *new,
			   struct kpmc_record **retired)
{
	struct kpmc_record *old = kpmc_row_record(row, cpu);

	/* Spans load the pointer, and depend on it for the contents. */
	smp_store_release(&per_cpu_ptr(row->slot, cpu)->record, new);
	if (old != &kpmc_no_record) {
		old->successor = *retired;
		*retired = old;
	}
}

static struct kpmc_record *new_record(struct kpmc_row *row, unsigned int cpu,
				      unsigned int nr_events)
{
	struct kpmc_record *record = kpmc_record_alloc(nr_events, cpu, row->name);

	if (record)
		kpmc_record_clear(record, &row->region->options);
	cond_resched();
	return record;
}

int kpmc_memory_populate(struct kpmc_region *region, struct kpmc_error *error)
{
	struct kpmc_record *record, *retired = NULL;
	struct kpmc_row *row;
	unsigned int cpu;

	if (!region->slots && add_slots(region))
		return no_memory(region, error);

	region->has_records = true;
	rows_in_use += region->nr_rows;
	kpmc_for_each_record(row, cpu, region) {
		record = new_record(row, cpu, kpmc_counters_events()->nr);
		if (!record) {
			kpmc_memory_retire(region, &retired);
			kpmc_memory_free(retired);
			return no_memory(region, error);
		}
		replace_record(row, cpu, record, &retired);
	}
	return 0;
}

void kpmc_memory_retire(struct kpmc_region *region, struct kpmc_record **retired)
{
	struct kpmc_row *row;
	unsigned int cpu;

	if (!region->has_records)
		return;
	kpmc_for_each_record(row, cpu, region)
		replace_record(row, cpu, &kpmc_no_record, retired);
	region->has_records = false;
	rows_in_use -= region->nr_rows;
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

int kpmc_memory_prepare(unsigned int nr_events, struct kpmc_error *error)
{
	unsigned int cpu, nr_rows = 0;
	struct kpmc_region *region;
	struct kpmc_row *row;

	if (nr_events == kpmc_counters_events()->nr)
		return 0;

	kpmc_for_each_region(region)
		nr_rows += region->enabled ? region->nr_rows : 0;
	if (nr_events > kpmc_counters_events()->nr &&
	    check_limit(bytes_for(nr_rows, nr_events), "with so many events", error))
		return -ENOSPC;

	kpmc_for_each_region(region) {
		if (!region->enabled)
			continue;
		kpmc_for_each_record(row, cpu, region) {
			struct kpmc_record *record = kpmc_row_record(row, cpu);

			record->successor = new_record(row, cpu, nr_events);
			if (!record->successor) {
				kpmc_memory_abort();
				return no_memory(region, error);
			}
		}
	}
	return 0;
}

void kpmc_memory_abort(void)
{
	struct kpmc_region *region;
	struct kpmc_row *row;
	unsigned int cpu;

	kpmc_for_each_region(region) {
		if (!region->enabled)
			continue;
		kpmc_for_each_record(row, cpu, region) {
			struct kpmc_record *record = kpmc_row_record(row, cpu);

			kvfree(record->successor);
			record->successor = NULL;
		}
	}
}

void kpmc_memory_commit(struct kpmc_region *region, struct kpmc_record **retired)
{
	struct kpmc_row *row;
	unsigned int cpu;

	kpmc_for_each_record(row, cpu, region) {
		struct kpmc_record *successor = kpmc_row_record(row, cpu)->successor;

		if (successor)
			replace_record(row, cpu, successor, retired);
	}
}
