// SPDX-License-Identifier: GPL-2.0
/* What one file says about one cost, as the values that the statistics work on. */
#include <math.h>
#include <stdlib.h>

#include "stats/run.h"

/* Longer recordings are joined into this many units, which are closer to independent. */
#define MAX_UNITS	64

/* Calls without operations can have a cost. It goes to the next operations, or else the last. */
static void join_intervals(struct run *run, const s64 *sums, const s64 *calls, const s64 *ops,
			   size_t nr_intervals)
{
	size_t busy = 0, seen = 0, next = 0;

	for (size_t i = 0; i < nr_intervals; i++)
		busy += ops[i] > 0;
	run->nr = busy < MAX_UNITS ? busy : MAX_UNITS;
	run->units = xcalloc(run->nr, sizeof(*run->units));
	for (size_t i = 0; i < nr_intervals; i++) {
		struct unit *u = &run->units[next];

		u->sum += sums[i];
		u->calls += calls[i];
		u->ops += ops[i];
		if (ops[i] && ++seen * run->nr >= (next + 1) * busy && next + 1 < run->nr)
			next++;
	}
}

/* @series, less the waiting in each interval. The caller frees it. */
static s64 *series_on_cpu(const struct profile *p, const struct row *r, const s64 *series)
{
	s64 *rest = xcalloc(p->nr_intervals, sizeof(*rest));

	for (size_t i = 0; i < p->nr_intervals; i++)
		rest[i] = add_counts(series[i], -r->off_cpu.series[i]);
	return rest;
}

/* With @per_call, each call counts as one operation. The caller frees the units. */
struct run run_of_row(const struct profile *p, const struct row *r, int e, bool per_call,
		      enum cost cost)
{
	bool self = cost == COST_SELF;
	const struct measure *m = &r->measures[e];
	const s64 *series = self ? m->self_series : m->series;
	double ops = per_call ? r->calls : r->ops;
	struct run run = {
		.whole = (self ? row_self(r, e) : row_sum(r, e)) / ops,
		.batch = ops / r->calls,
		.size = r->bytes / ops,
		.calls = r->calls,
		.measure = self ? NULL : m,
	};
	s64 *on_cpu = NULL;

	if (!series)
		return run;
	if (cost == COST_ON_CPU && r->off_cpu.series) {
		on_cpu = series_on_cpu(p, r, series);
		series = on_cpu;
		run.whole -= r->off_cpu.sum / ops;
	}
	join_intervals(&run, series, r->call_series, per_call ? r->call_series : r->op_series,
		       p->nr_intervals);
	batch_fit(&run);
	free(on_cpu);
	return run;
}

/* The wait per call in a recording. If it has no series of waits, @sum is spread evenly. */
struct run run_of_waits(const struct profile *p, const struct row *r, double sum)
{
	const s64 *series = r->off_cpu.series;
	struct run run = {
		.whole = (double)r->off_cpu.sum / r->calls,
		.batch = 1,
		.calls = r->calls,
	};

	join_intervals(&run, series ?: r->call_series, r->call_series, r->call_series,
		       p->nr_intervals);
	for (size_t i = 0; !series && i < run.nr; i++)
		run.units[i].sum *= sum / r->calls;
	return run;
}

struct run run_of_bench(double whole, const double *rounds, size_t nr)
{
	struct run run = {
		.whole = whole,
		.batch = 1,
		.calls = nr,
		.units = xcalloc(nr, sizeof(*run.units)),
		.nr = nr,
	};

	for (size_t i = 0; i < nr; i++)
		run.units[i] = (struct unit){ rounds[i], 1, 1 };
	return run;
}

/* The number of operations, in batches of the run's usual size, that cost as much as @u's. */
double run_work(const struct run *run, const struct unit *u)
{
	return u->ops + run->fit.call_share * (u->calls * run->batch - u->ops);
}

/*
 * A value for each unit, times @factor. The center of the values is the typical
 * cost of an operation, or else the mean. The caller frees them.
 *
 * The mean is the total cost over the total work, so a busy unit weighs more
 * than a quiet one. Each value is the mean, plus the unit's pull on it.
 */
struct sample run_sample(const struct run *run, bool typical, double factor)
{
	struct sample s = { xcalloc(run->nr, sizeof(*s.values)), run->nr, .trimmed = typical };
	double sum = 0, work = 0;

	for (size_t i = 0; i < run->nr; i++) {
		sum += run->units[i].sum;
		work += run_work(run, &run->units[i]);
	}
	for (size_t i = 0; i < run->nr; i++) {
		const struct unit *u = &run->units[i];
		double pull = (u->sum - sum / work * run_work(run, u)) * run->nr / work;

		s.values[i] = factor * (typical ? u->sum / run_work(run, u) : sum / work + pull);
	}
	return s;
}
