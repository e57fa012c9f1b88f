/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_RUN_H
#define KPMC_RUN_H

#include "model/profile.h"
#include "stats/stats.h"

/* An interval, several neighbouring ones, or a benchmark's round. */
struct unit {
	double sum, calls, ops;
};

/* How a run's cost divides between its calls and their operations. */
struct fit {
	bool known;		/* if not, the rest is 0 */
	double call_share;	/* the part of the cost that calls would have without operations */
	double error;		/* the standard error of that part */
	double reach;		/* how far from the run's batch the fit is trusted */
};

/* One event of one row or benchmark, in one file. */
struct run {
	double whole;		/* the cost of an operation, over the whole file */
	double batch;		/* operations per call */
	double size;		/* bytes per operation, or 0 */
	double calls;
	struct unit *units;
	size_t nr;
	struct fit fit;
	const struct measure *measure;	/* the costs of single calls, or NULL */
};

/* One cost, in those files of one side that measured it. */
struct side {
	struct run *runs;
	size_t nr;
	size_t nr_files;	/* including those that did not */
};

#define for_each_run(r, side) \
	for (const struct run *(r) = (side)->runs; (r) != side_end(side); (r)++)

static inline const struct run *side_end(const struct side *s)
{
	return s->runs ? s->runs + s->nr : NULL;
}

/* By how much a cost would change with another batch. */
struct factor {
	double value;
	double error;		/* the standard error of @value, if it comes from a fit */
	double limit;		/* if not, @value is 1, and may be off by this factor */
};

/* Which of an event's costs a run holds. */
enum cost {
	COST_WHOLE,
	COST_SELF,
	COST_ON_CPU,		/* of the event "time": less the waiting */
};

struct run run_of_row(const struct profile *p, const struct row *r, int e, bool per_call,
		      enum cost cost);
struct run run_of_waits(const struct profile *p, const struct row *r, double sum);
struct run run_of_bench(double whole, const double *rounds, size_t nr);
double run_work(const struct run *run, const struct unit *u);
struct sample run_sample(const struct run *run, bool typical, double factor);
double run_batch_spread(const struct run *run);
struct factor run_batch_factor(const struct run *run, double batch);
void run_add(struct side *s, struct run run);
void run_free_all(struct side *s);

#endif
