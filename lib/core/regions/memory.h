/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory behind regions: a record for each row on each possible CPU, under
 * an overall limit. All under kpmc_mutex.
 */
#ifndef _KPMC_REGIONS_MEMORY_H
#define _KPMC_REGIONS_MEMORY_H

#include "core/regions/record.h"
#include "core/regions/region.h"

static inline struct kpmc_record *kpmc_row_record(const struct kpmc_row *row, unsigned int cpu)
{
	return per_cpu_ptr(row->slot, cpu)->record;
}

/* Of a region that has records. */
#define kpmc_for_each_record(row, cpu, region)					\
	for ((row) = list_first_entry(&(region)->rows, struct kpmc_row, node);	\
	     !list_entry_is_head(row, &(region)->rows, node);			\
	     (row) = list_next_entry(row, node))				\
		for_each_possible_cpu(cpu)

u64 kpmc_memory_used(void);
u64 kpmc_memory_limit(void);

/* Fails if @nr_rows more rows would exceed the limit. @what is for the message. */
int kpmc_memory_check(unsigned int nr_rows, const char *what, struct kpmc_error *error);

/* Give a region empty, stopped records. */
int kpmc_memory_populate(struct kpmc_region *region, struct kpmc_error *error);

/* Take them from their slots; an RCU grace period later, free them. */
void kpmc_memory_retire(struct kpmc_region *region, struct kpmc_record **retired);
void kpmc_memory_free(struct kpmc_record *retired);

/*
 * Another length of event list needs other records. Prepare allocates them for
 * every enabled region, or fails; abort frees them, and commit puts them in
 * place of the stopped ones, which it retires.
 */
int kpmc_memory_prepare(unsigned int nr_events, struct kpmc_error *error);
void kpmc_memory_abort(void);
void kpmc_memory_commit(struct kpmc_region *region, struct kpmc_record **retired);

#endif
