/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A row's records, added up for a reader. All under kpmc_mutex.
 */
#ifndef _KPMC_REGION_TALLY_H
#define _KPMC_REGION_TALLY_H

#include "core/pmu/cores.h"
#include "core/record/record.h"
#include "core/region/region.h"

struct kpmc_tally {
	const struct kpmc_core_type *type;	/* NULL if no CPU has been identified */
	const struct kpmc_events *events;
	u64 calls;
	u64 ops;
	u64 bytes;
	struct kpmc_off_cpu off_cpu;
	u64 dropped[KPMC_NR_DROPS];
	u64 all_dropped;
	unsigned int unmeasured;		/* mask of the events that have no figures */
	struct kpmc_distribution event[KPMC_MAX_EVENTS];
	struct kpmc_distribution copy[KPMC_MAX_EVENTS];		/* of one CPU's record */
	bool own_part;		/* set by the caller: of a total, take only its own records */
};

/* One tally serves for any number of rows in turn. Free it with kvfree(). */
struct kpmc_tally *kpmc_tally_alloc(void);

void kpmc_tally_cpu(struct kpmc_tally *tally, const struct kpmc_row *row, unsigned int cpu);
void kpmc_tally_type(struct kpmc_tally *tally, const struct kpmc_row *row,
		     const struct kpmc_core_type *type);

/* Whether a row is shown for each core type apart. A latency does not belong to any. */
static inline bool kpmc_row_is_by_type(const struct kpmc_row *row)
{
	return kpmc_cores_are_mixed() && !kpmc_region_is_latency(row->region);
}

/* The core type with the most calls. */
void kpmc_tally_busiest(struct kpmc_tally *tally, const struct kpmc_row *row);

static inline bool kpmc_tally_has(const struct kpmc_tally *tally, unsigned int event)
{
	return !(tally->unmeasured & BIT(event));
}

#endif
