/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one way in which kpmc measures its own code, for calibration and for the self-test.
 * Everything here needs kpmc_mutex.
 */
#ifndef _KPMC_CALIBRATE_TURNS_H
#define _KPMC_CALIBRATE_TURNS_H

#include "core/pmu/set.h"

#define KPMC_MAX_TURNS		32

/* Means are in units of one part in this many. */
#define KPMC_MEAN_SCALE		16

/* Some experiments that take turns. */
struct kpmc_turns {
	unsigned int cpu;
	const struct kpmc_set *set;	/* counting on @cpu; the experiments' spans use it */
	unsigned int batch;		/* runs that are added up: 1, or KPMC_MEAN_SCALE */
	unsigned int nr_experiments;
	unsigned int nr_values;		/* that each gives; at most KPMC_MAX_EVENTS */
	/*
	 * Run an @experiment once, on @cpu with interrupts off, and set its @values. Returns
	 * false if the run was spoiled. @batch counts the experiment's batches so far.
	 */
	bool (*run)(struct kpmc_turns *turns, unsigned int experiment, unsigned int batch,
		    s64 *values);
};

/* Run each experiment many times. Returns false if the runs of one keep being spoiled. */
bool kpmc_turns_run(struct kpmc_turns *turns);

/* After that: what one run of an @experiment gives as its @value-th value. */
s64 kpmc_turns_mean(unsigned int experiment, unsigned int value);

/* A mean as a whole number. */
static inline s64 kpmc_turns_round(s64 mean)
{
	return (mean + KPMC_MEAN_SCALE / 2) >> ilog2(KPMC_MEAN_SCALE);
}

/* Work of constant cost, in which each step waits for the last. Other code hides beside it. */
static __always_inline unsigned long kpmc_dependent_work(unsigned long x)
{
	x *= x;
	OPTIMIZER_HIDE_VAR(x);
	x *= x;
	OPTIMIZER_HIDE_VAR(x);
	x *= x;
	OPTIMIZER_HIDE_VAR(x);
	x *= x;
	OPTIMIZER_HIDE_VAR(x);
	return x;
}

int kpmc_turns_init(void);
void kpmc_turns_exit(void);

#endif
