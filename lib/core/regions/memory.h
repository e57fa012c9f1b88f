/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memory behind regions: a record for each row on each online CPU, under an
 * overall limit. All under kpmc_mutex, and changes under the hotplug lock too.
 */
#ifndef _KPMC_REGIONS_MEMORY_H
#define _KPMC_REGIONS_MEMORY_H

#include "core/regions/record.h"
#include "core/regions/region.h"

/* NULL if the row has none on that CPU. */
struct kpmc_record *kpmc_row_record(const struct kpmc_row *row, unsigned int cpu);

/* The row's first record from *@cpu on, which is set to that record's. */
struct kpmc_record *kpmc_row_next_record(const struct kpmc_row *row, unsigned int *cpu);

#define kpmc_for_each_record(record, row, cpu) \
	for ((cpu) = 0; ((record) = kpmc_row_next_record(row, &(cpu))); (cpu)++)

u64 kpmc_memory_used(void);
u64 kpmc_memory_limit(void);

/* The bytes of the records that a region lacks on @cpus. */
u64 kpmc_memory_missing(const struct kpmc_region *region, const struct cpumask *cpus);

/* Fails if there is no room for @more bytes. @what is for the message. */
int kpmc_memory_check(u64 more, const char *what, struct kpmc_error *error);

/* Give a region the records that it lacks on @cpus, empty and stopped. A failure leaves some. */
int kpmc_memory_populate(struct kpmc_region *region, const struct cpumask *cpus,
			 struct kpmc_error *error);

/*
 * A record is freed in two steps. All but the last of these take records from their
 * slots and put them on the list @retired. The last frees the list, after an RCU
 * grace period.
 */
void kpmc_memory_retire(struct kpmc_region *region, struct kpmc_record **retired);
void kpmc_memory_retire_row(struct kpmc_row *row, struct kpmc_record **retired);
/* Empty a row's records, which are stopped. Those of offline CPUs are retired. */
void kpmc_memory_clear(struct kpmc_row *row, struct kpmc_record **retired);
/* Put the records of kpmc_memory_prepare() in place of the stopped ones. */
void kpmc_memory_commit(struct kpmc_region *region, struct kpmc_record **retired);
void kpmc_memory_free(struct kpmc_record *retired);

/* Free the empty records of a CPU that is going offline. */
void kpmc_memory_trim(unsigned int cpu);

/*
 * Another length of event list needs other records. Prepare allocates them for
 * every enabled region, or fails. Abort frees them.
 */
int kpmc_memory_prepare(unsigned int nr_events, struct kpmc_error *error);
void kpmc_memory_abort(void);

/* Note the whole counts of busy histograms now. It also happens by itself. Takes kpmc_mutex. */
void kpmc_memory_widen(void);

void kpmc_memory_init(void);
void kpmc_memory_exit(void);

#endif
