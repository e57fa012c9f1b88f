// SPDX-License-Identifier: GPL-2.0
/*
 * What one file says about one cost, as the values that the statistics work on.
 *
 * A call costs something of itself, and something for each operation, so the
 * same code costs less per operation when it gets larger batches:
 *
 *   cost per operation = operation's cost + call's cost * calls per operation
 *
 * That is a straight line. Where the batches vary from unit to unit, this file
 * fits it, and so can tell what the run would have cost with another batch.
 */
#include <math.h>
#include <stdlib.h>

#include "stats/run.h"

/* Longer recordings are joined into this many units, which are closer to independent. */
#define MAX_UNITS	64

/* Batches whose ratio is below this count as one load. */
#define SAME_BATCH	1.01

/* A line through fewer points tells too little about its own error. */
#define MIN_POINTS	8

/* A fit is of use if the calls' share of the cost has at most this standard error. */
#define MAX_ERROR	0.25

/* A fit is trusted this many times as far out as the run's batches spread. */
#define REACH		4

/* A point is left out if it is this many times as far from the line as the median point. */
#define OUTLIER		6

/* A unit. @x is 0 at the run's own batch, and grows as the batch shrinks. */
struct point {
	double x, y, weight;
};

struct line {
	double level, slope;
};

static double line_at(struct line l, double x)
{
	return l.level + l.slope * x;
}

static int by_x(const void *a, const void *b)
{
	double x = ((const struct point *)a)->x, y = ((const struct point *)b)->x;

	return (x > y) - (x < y);
}

/* A first line that disturbed units do not move: Theil's median of slopes. Sorts @points. */
static struct line rough_line(struct point *points, size_t nr, double *scratch)
{
	size_t half = (nr + 1) / 2, slopes = 0;
	struct line l = {};

	qsort(points, nr, sizeof(*points), by_x);
	for (struct point *a = points, *b = points + half; b < points + nr; a++, b++)
		if (b->x > a->x)
			scratch[slopes++] = (b->y - a->y) / (b->x - a->x);
	if (slopes)
		l.slope = stats_median(scratch, slopes);
	for (size_t i = 0; i < nr; i++)
		scratch[i] = points[i].y - l.slope * points[i].x;
	l.level = stats_median(scratch, nr);
	return l;
}

static double distance(struct line l, const struct point *p)
{
	return fabs(p->y / line_at(l, p->x) - 1);
}

/* Noise grows with the cost, so expensive points weigh less. Outliers weigh nothing. */
static void weigh(struct point *points, size_t nr, struct line l, double *scratch)
{
	double limit;

	for (size_t i = 0; i < nr; i++)
		scratch[i] = distance(l, &points[i]);
	/* Exact counts lie on the line but for rounding, which makes no outlier. */
	limit = fmax(OUTLIER * stats_median(scratch, nr), 0.001);
	for (struct point *p = points; p < points + nr; p++)
		p->weight = distance(l, p) <= limit ? pow(line_at(l, p->x), -2) : 0;
}

/*
 * Weighted least squares. The error of the slope is the jackknife's (HC3), which
 * is large if the slope rests on a single point.
 */
static struct line best_line(const struct point *points, size_t nr, double *error)
{
	double total = 0, x = 0, y = 0, xx = 0, xy = 0, variance = 0;
	const struct point *p, *end = points + nr;
	struct line l;

	for (p = points; p < end; p++) {
		total += p->weight;
		x += p->weight * p->x;
		y += p->weight * p->y;
	}
	x /= total;
	y /= total;
	for (p = points; p < end; p++) {
		xx += p->weight * (p->x - x) * (p->x - x);
		xy += p->weight * (p->x - x) * (p->y - y);
	}
	l = (struct line){ y - xy / xx * x, xy / xx };
	for (p = points; p < end; p++) {
		double pull = p->weight * (p->x - x) / xx;
		double leverage = p->weight / total + pull * (p->x - x);

		if (leverage > 0.99)
			variance = INFINITY;
		else
			variance += pow(pull * (p->y - line_at(l, p->x)) / (1 - leverage), 2);
	}
	*error = sqrt(variance);
	return l;
}

static struct fit fit_points(struct point *points, size_t nr, double batch)
{
	double *scratch = xcalloc(nr, sizeof(*scratch)), least = INFINITY, most = 0, error;
	struct line l = rough_line(points, nr, scratch);
	bool positive = true;

	for (int round = 0; round < 2; round++) {
		weigh(points, nr, l, scratch);
		l = best_line(points, nr, &error);
	}
	free(scratch);
	for (struct point *p = points; p < points + nr; p++) {
		positive &= line_at(l, p->x) > 0;
		if (!p->weight)
			continue;
		least = fmin(least, batch / (1 + p->x));
		most = fmax(most, batch / (1 + p->x));
	}
	error /= l.level;
	if (!positive || most < least * SAME_BATCH || !(error >= 0 && error <= MAX_ERROR))
		return (struct fit){};
	return (struct fit){ true, l.slope / l.level, error, REACH * (most - least) };
}

/* Sets @run's fit, if its units allow one. */
static void batch_fit(struct run *run)
{
	struct point *points = xcalloc(run->nr, sizeof(*points));
	bool varies = false;

	for (size_t i = 0; i < run->nr; i++) {
		const struct unit *u = &run->units[i];

		points[i] = (struct point){ run->batch * u->calls / u->ops - 1, u->sum / u->ops };
		varies |= points[i].x != points[0].x;
	}
	if (varies && run->nr >= MIN_POINTS)
		run->fit = fit_points(points, run->nr, run->batch);
	free(points);
}

/*
 * The standard deviation of a call's batch, as a share of the run's. Only the
 * units' totals are known, so this takes the calls to be independent.
 */
double run_batch_spread(const struct run *run)
{
	double squares = 0;

	for (size_t i = 0; i < run->nr; i++) {
		const struct unit *u = &run->units[i];

		squares += u->calls * pow(u->ops / u->calls / run->batch - 1, 2) / run->nr;
	}
	return sqrt(squares);
}

/*
 * By how much the cost of an operation would change if @run had @batch. Without
 * a fit, only a limit can be given: at one extreme all the cost is the call's,
 * and at the other the cost of a call grows with the square of its batch.
 */
struct factor run_batch_factor(const struct run *run, double batch)
{
	const struct fit *fit = &run->fit;
	double x = run->batch / batch - 1, ratio = stats_ratio(run->batch, batch);
	double value = 1 + fit->call_share * x, error = fit->error * fabs(x);

	if (fit->known && fabs(batch - run->batch) <= fit->reach && value > error)
		return (struct factor){ value, error, 1 };
	return (struct factor){ 1, 0, ratio < SAME_BATCH ? 1 : ratio };
}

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

void run_add(struct side *s, struct run run)
{
	s->runs = xgrow(s->runs, s->nr, sizeof(run));
	s->runs[s->nr++] = run;
}

void run_free_all(struct side *s)
{
	for_each_run(run, s)
		free(run->units);
	free(s->runs);
}
