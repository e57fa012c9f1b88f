/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What kpmc itself costs. Everything here needs kpmc_mutex.
 */
#ifndef _KPMC_CALIBRATE_CALIBRATE_H
#define _KPMC_CALIBRATE_CALIBRATE_H

#include "core/calibrate/turns.h"
#include "core/pmu/cores.h"
#include "core/record/record.h"
#include "core/span/slow.h"

typedef void kpmc_experiment_fn(void);

/* Some code that uses the region kpmc_scratch, and how to measure it. */
struct kpmc_experiment {
	kpmc_experiment_fn *run;
	u8 calls;		/* that one run records */
	u8 skip;		/* calls before those, which sampling passes over */
	bool own;		/* read the sum of those calls, and not a span around the run */
	bool rare;		/* make the calls take the rare path */
	bool parts;		/* have them logged as parts */
};

/* A way to open and close spans, such as the macros or one type of probe. */
struct kpmc_site {
	const struct kpmc_experiment *experiments;
	unsigned int nr_experiments;
	/* If set, this prepares each run, and may return a function to use in place of .run. */
	kpmc_experiment_fn *(*prepare)(const struct kpmc_site *site, unsigned int experiment,
				       unsigned int batch);
	/* Fill in @costs for one @event, from the mean reading of each experiment. */
	void (*work_out)(const struct kpmc_site *site, const s64 *means, struct kpmc_costs *costs,
			 unsigned int event);
	kpmc_describe_fn *describe;	/* for its slow calls; may be NULL */
	bool latency;		/* its calls are those of a latency region */
	u32 trap;		/* what its way into kpmc adds to preempt_count() */
};

/* The experiments' region. It is enabled, and is its own stage. */
extern struct __kpmc_region kpmc_scratch;

/* A difference of means as a cost that cannot be negative. */
static inline s32 kpmc_calibrate_cost(s64 mean)
{
	return kpmc_turns_round(max_t(s64, mean, 0));
}

/* Find the @costs of spans with these @options on @set, which is counting on @cpu. */
bool kpmc_calibrate(struct kpmc_costs *costs, const struct kpmc_options *options,
		    const struct kpmc_set *set, unsigned int cpu);

/*
 * The costs of @options on the shared counters of @cpu, which must be counting. This
 * calibrates unless the core type has been calibrated. Returns NULL if that fails.
 */
const struct kpmc_costs *kpmc_calibrate_get(const struct kpmc_options *options, unsigned int cpu);

/* The latest costs of @options on a core @type, or NULL. This never calibrates. */
const struct kpmc_costs *kpmc_calibrate_peek(const struct kpmc_options *options,
					     const struct kpmc_core_type *type);

/* Free the costs of @site, or all if that is NULL. No span may be using them. */
void kpmc_calibrate_forget(const struct kpmc_site *site);

int kpmc_calibrate_init(void);
void kpmc_calibrate_exit(void);

#endif
