/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory behind regions: a record for each row on each online CPU, under an
 * overall limit. All under kpmc_mutex, and changes under the hotplug lock too.
 */
#ifndef _KPMC_REGION_MEMORY_H
#define _KPMC_REGION_MEMORY_H

#include "core/record/record.h"
#include "core/region/region.h"

/* NULL if the row has none on that CPU. */
struct kpmc_record *kpmc_row_record(const struct kpmc_row *row, unsigned int cpu);

/* The row's first record from *@cpu on, which is set to that record's. */
struct kpmc_record *kpmc_row_next_record(const struct kpmc_row *row, unsigned int *cpu);

#define kpmc_for_each_record(record, row, cpu) \
	for ((cpu) = 0; ((record) = kpmc_row_next_record(row, &(cpu))); (cpu)++)

/* Whether the row's own records have a call or a drop. */
bool kpmc_row_is_used(const struct kpmc_row *row);

u64 kpmc_memory_used(void);
u64 kpmc_memory_limit(void);

/* The bytes that can still be taken, under the limit and from the machine. */
u64 kpmc_memory_room(void);

/* Count other memory than records' against the limit, before it is allocated. */
int kpmc_memory_take(u64 bytes, const char *what, struct kpmc_error *error);
void kpmc_memory_give_back(u64 bytes);

/* The bytes of the records that a region lacks on @cpus. */
u64 kpmc_memory_missing(const struct kpmc_region *region, const struct cpumask *cpus);

/*
 * Put new records on the list @records, for those of @regions that will be enabled. They
 * are the ones that are missing on @cpus or, with @events, the ones whose size that list
 * changes. Fails, and leaves the list empty, if there is no room. @what is for the message.
 */
int kpmc_memory_allocate(struct list_head *records, struct list_head *regions,
			 const struct cpumask *cpus, const struct kpmc_events *events,
			 const char *what, struct kpmc_error *error);

/* Put those records in their slots, or free them. */
void kpmc_memory_install(struct list_head *records);
void kpmc_memory_discard(struct list_head *records);

/* Empty a row's records, which have been stopped. Those of offline CPUs are freed. */
void kpmc_memory_empty(struct kpmc_row *row);

/* Free the records of a row, or of a region. Spans that still use them delay that, not this. */
void kpmc_memory_release_row(struct kpmc_row *row);
void kpmc_memory_release(struct kpmc_region *region);

/* Free the empty records of a CPU that is going offline. */
void kpmc_memory_trim(unsigned int cpu);

/* Note the whole counts of busy histograms now. It also happens by itself. Takes kpmc_mutex. */
void kpmc_memory_widen(void);

int kpmc_memory_init(void);
void kpmc_memory_exit(void);

#endif
