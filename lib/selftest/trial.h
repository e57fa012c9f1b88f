/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trial: all the known work, measured on one CPU with one read method.
 */
#ifndef _KPMC_SELFTEST_TRIAL_H
#define _KPMC_SELFTEST_TRIAL_H

#include "core/pmu/counters.h"
#include "selftest/work.h"

#define KPMC_TRIAL_MAX_EVENTS 2

enum kpmc_trial_state {
	KPMC_TRIAL_MEASURED,
	KPMC_TRIAL_NO_PMU,
	KPMC_TRIAL_SKIPPED,	/* something was in the way, which says nothing about kpmc */
	KPMC_TRIAL_FAILED,	/* regions would record nothing */
};

/* What a trial found for one event. */
struct kpmc_trial_figures {
	u32 floor;
	u32 pair_cost;
	u64 step_back;			/* the most that a total was below the one before */
	u64 reading[KPMC_NR_WORKS];	/* the typical value that was recorded */
	u64 driver[KPMC_NR_WORKS];	/* and of what perf's driver counted around the span */
};

struct kpmc_trial {
	/* The caller sets these. */
	unsigned int cpu;
	enum kpmc_method method;
	bool is_clock;			/* measure time, with the fences as they are */

	enum kpmc_trial_state state;
	struct kpmc_error cause;	/* unless it was measured */
	bool relaxed;			/* ran without fences */
	struct kpmc_trial_figures event[KPMC_TRIAL_MAX_EVENTS];
};

/* The name of the trial's @i-th event, or NULL past the last. */
const char *kpmc_trial_event(const struct kpmc_trial *trial, unsigned int i);

/* Takes kpmc_lock(). Fails only for want of memory: all else is in the trial's state. */
int kpmc_trial_run(struct kpmc_trial *trial);

#endif
