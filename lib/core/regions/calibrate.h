/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What kpmc itself costs. Everything here needs kpmc_mutex.
 */
#ifndef _KPMC_REGIONS_CALIBRATE_H
#define _KPMC_REGIONS_CALIBRATE_H

#include "core/counters/cores.h"
#include "core/regions/record.h"

#define KPMC_MAX_TRIALS		21
#define KPMC_MAX_SITE_COSTS	10

/* Calibration's readings are in units of one part in this many. */
#define KPMC_READING_SCALE	16

/* Costs that a site charges by itself, packed as in overhead.h. */
struct kpmc_site_costs {
	u64 of[KPMC_MAX_SITE_COSTS][KPMC_OVERHEAD_WORDS];
};

struct kpmc_calibration {
	bool valid;
	enum kpmc_path path;
	struct kpmc_costs costs;
	u32 pair_cost[KPMC_MAX_EVENTS];	/* what a begin and an end add to their caller */
	struct kpmc_site_costs site_costs;
};

/* Those of the macros, or of one site. */
struct kpmc_calibrations {
	unsigned int generation;
	/* Without and with sampling; for no option, and with tail, clean or a source. */
	struct kpmc_calibration by_option[2][4][KPMC_MAX_CORE_TYPES];
};

/* A site's experiments are called trials. This is how to run one. */
struct kpmc_setup {
	void (*run)(void);
	unsigned int calls;	/* that it records */
	bool around;		/* read a span around it, and not the sum of those calls */
};

/* How to calibrate the sites that point to these @calibrations. */
struct kpmc_calibrator {
	struct kpmc_calibrations calibrations;
	unsigned int nr_trials;		/* the first makes one empty span */
	/* With interrupts off: set up one run of a trial, whose spans go to @slot. */
	struct kpmc_setup (*prepare)(struct kpmc_calibrator *calibrator, unsigned int trial,
				     struct __kpmc_slot __percpu *slot);
	/* Fill in @c for one @event, from what each trial has read. */
	void (*work_out)(struct kpmc_calibrator *calibrator, struct kpmc_calibration *c,
			 unsigned int event, const s64 *readings);
	/* Up to date on each CPU that records any span, even if these sites are all disabled. */
	struct kpmc_site_costs __percpu *costs;
	struct list_head node;
};

static inline struct kpmc_calibrator *kpmc_calibrator_of(const struct kpmc_site *site)
{
	return container_of(site->calibrations, struct kpmc_calibrator, calibrations);
}

/* With interrupts off: make one empty span on @slot, in the way that @site does. */
static inline void kpmc_site_run_empty(const struct kpmc_site *site,
				       struct __kpmc_slot __percpu *slot)
{
	struct kpmc_calibrator *calibrator = kpmc_calibrator_of(site);

	calibrator->prepare(calibrator, 0, slot).run();
}

/* A reading as a whole number, and the same for one that cannot be negative. */
static inline s64 kpmc_reading_round(s64 reading)
{
	return (reading + KPMC_READING_SCALE / 2) >> ilog2(KPMC_READING_SCALE);
}

static inline u32 kpmc_reading_cost(s64 reading)
{
	return kpmc_reading_round(max_t(s64, reading, 0));
}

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

/* Start and stop keeping the costs of @calibrator up to date. */
void kpmc_calibrator_add(struct kpmc_calibrator *calibrator);
void kpmc_calibrator_remove(struct kpmc_calibrator *calibrator);

/* The event list or the read method has changed. */
void kpmc_calibration_forget(void);

int kpmc_calibration_init(void);
void kpmc_calibration_exit(void);

#endif
