/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What kpmc itself costs. Everything here needs kpmc_mutex.
 */
#ifndef _KPMC_REGIONS_FLOOR_H
#define _KPMC_REGIONS_FLOOR_H

#include "counters/cores.h"
#include "regions/record.h"

struct kpmc_calibration {
	bool valid;
	struct kpmc_floors floors;
	s64 cost[KPMC_MAX_EVENTS];	/* of a begin and an end, to their caller */
};

/* Those of the macros, or of one site. */
struct kpmc_calibrations {
	unsigned int generation;
	/* By source or need for totals. There is one of each besides the default. */
	struct kpmc_calibration by_way[4][KPMC_MAX_CORE_TYPES];
};

/* Calibrates on @cpu, which must be counting, unless its core type has been. NULL if that fails. */
const struct kpmc_calibration *kpmc_floor_get(const struct kpmc_options *options, unsigned int cpu);

/* Never calibrates. */
const struct kpmc_calibration *kpmc_floor_peek(const struct kpmc_options *options,
					       const struct kpmc_core_type *type);

/* The event list or the read method has changed. */
void kpmc_floor_forget(void);

int kpmc_floor_init(void);
void kpmc_floor_exit(void);

#endif
