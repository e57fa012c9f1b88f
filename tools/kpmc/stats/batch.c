// SPDX-License-Identifier: GPL-2.0
/*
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

/* Noise grows with the cost, so dear points weigh less. Outliers weigh nothing. */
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
void batch_fit(struct run *run)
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
double batch_spread(const struct run *run)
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
struct factor batch_factor(const struct run *run, double batch)
{
	const struct fit *fit = &run->fit;
	double x = run->batch / batch - 1, ratio = stats_ratio(run->batch, batch);
	double value = 1 + fit->call_share * x, error = fit->error * fabs(x);

	if (fit->known && fabs(batch - run->batch) <= fit->reach && value > error)
		return (struct factor){ value, error, 1 };
	return (struct factor){ 1, 0, ratio < SAME_BATCH ? 1 : ratio };
}
