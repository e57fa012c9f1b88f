/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trial: some known work, measured on one CPU with one read method.
 */
#ifndef _KPMC_SELFTEST_TRIAL_H
#define _KPMC_SELFTEST_TRIAL_H

#include "core/calibrate/turns.h"
#include "core/pmu/counters.h"
#include "core/record/record.h"
#include "selftest/work.h"

#define KPMC_TRIAL_MAX_EVENTS 2

enum kpmc_trial_state {
	KPMC_TRIAL_MEASURED,
	KPMC_TRIAL_NO_PMU,
	KPMC_TRIAL_UNSUPPORTED,	/* this kernel, or this build of kpmc, cannot run it */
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
	bool needs_quiet;		/* skip it while regions or tasks are counted */

	enum kpmc_trial_state state;
	struct kpmc_error cause;	/* unless it was measured */
	bool relaxed;			/* ran without fences */
	unsigned int read_ns;		/* what reading one counter takes */
	struct kpmc_trial_figures event[KPMC_TRIAL_MAX_EVENTS];
};

struct kpmc_trial_setup;

/*
 * Runs on the trial's CPU under kpmc_lock(). The set is counting and calibrated, and the work
 * uses the records. Returns -EAGAIN if spans keep being dropped. Any other error needs a cause.
 */
typedef int kpmc_measure_fn(struct kpmc_trial_setup *setup);

/* What a trial needs only while it runs. */
struct kpmc_trial_setup {
	struct kpmc_trial *trial;
	kpmc_measure_fn *measure;
	struct kpmc_events events;
	struct kpmc_set set;
	struct kpmc_costs costs;
	struct kpmc_record *records[KPMC_NR_WORK_ROWS];
	struct kpmc_turns turns;	/* @cpu and @set are filled in */
};

/* Measure all of kpmc_works[], into the trial's @event. */
kpmc_measure_fn kpmc_trial_measure_works;

/* Zero what a trial reads from @record: its operations, its sums and its time off the CPU. */
void kpmc_trial_zero(struct kpmc_record *record);

/* Fails with -EBUSY while regions or tasks are being counted. Needs kpmc_mutex. */
int kpmc_trial_check_quiet(struct kpmc_error *cause);

/* The name of the trial's @i-th event, or NULL past the last. */
const char *kpmc_trial_event(const struct kpmc_trial *trial, unsigned int i);

/* Takes kpmc_lock(). Fails only for want of memory: all else is in the trial's state. */
int kpmc_trial_run(struct kpmc_trial *trial, kpmc_measure_fn *measure);

#endif
