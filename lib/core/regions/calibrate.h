/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What kpmc itself costs. Everything here needs kpmc_mutex.
 */
#ifndef _KPMC_REGIONS_CALIBRATE_H
#define _KPMC_REGIONS_CALIBRATE_H

#include "core/counters/cores.h"
#include "core/regions/record.h"

struct kpmc_calibration {
	bool valid;
	enum kpmc_path path;
	struct kpmc_costs costs;
	u32 pair_cost[KPMC_MAX_EVENTS];	/* what a begin and an end add to their caller */
};

/* Those of the macros, or of one site. */
struct kpmc_calibrations {
	unsigned int generation;
	/* For no option, and with tail, clean or a source. */
	struct kpmc_calibration by_option[4][KPMC_MAX_CORE_TYPES];
};

/* Work of constant cost, in which each step waits for the last. Other code hides beside it. */
static __always_inline unsigned long kpmc_dependent_work(unsigned long x)
{
	unsigned int i;

	kpmc_for_each(i, 4) {
		x *= x;
		OPTIMIZER_HIDE_VAR(x);
	}
	return x;
}

/* Fill in @c for spans with these @options on @set, which is counting on @cpu. */
void kpmc_calibrate(struct kpmc_calibration *c, const struct kpmc_options *options,
		    const struct kpmc_set *set, unsigned int cpu);

/* Calibrates on @cpu, which must be counting, unless its core type has been. NULL if that fails. */
const struct kpmc_calibration *kpmc_calibration_get(const struct kpmc_options *options,
						    unsigned int cpu);

/* Never calibrates. */
const struct kpmc_calibration *kpmc_calibration_peek(const struct kpmc_options *options,
						     const struct kpmc_core_type *type);

/* The event list or the read method has changed. */
void kpmc_calibration_forget(void);

int kpmc_calibration_init(void);
void kpmc_calibration_exit(void);

#endif
