// SPDX-License-Identifier: GPL-2.0
/*
 * The slowest calls can get much slower while the mean hardly moves. The tail has
 * grown if calls as expensive as the new side's top 1% to 5% were far rarer on the
 * old side. Without histograms, the tail is not judged.
 */
#include <math.h>
#include <stdlib.h>

#include "stats/tail.h"

#define PERCENTILE		99
#define LOWEST_PERCENTILE	95

/* A percentile differs from run to run far more than a mean, so it gets this on top. */
#define EXTRA_MARGIN	25

/* Interrupts hit more calls in one run than in another, but not this many times as many. */
#define MORE_OFTEN	3

/* In standard errors. */
#define SIGNIFICANT	3

/* Batches are less even if their spread grows by this factor, and by this much more. */
#define WIDER_SPREAD	1.5
#define STEADY_SPREAD	0.01

static double calls_from(const struct histogram *h, double cost)
{
	double calls = 0;

	for (size_t i = 0; i < h->nr; i++)
		if (h->buckets[i].high >= cost)
			calls += h->buckets[i].count;
	return calls;
}

/* The cost of a call in the costliest unit with enough calls to fill a good part of the tail. */
static double costliest_unit(const struct run *run)
{
	double costliest = 0;

	for (const struct unit *u = run->units; u < run->units + run->nr; u++)
		if (u->calls >= run->calls * (100 - PERCENTILE) / 100 / 4)
			costliest = fmax(costliest, u->sum / u->calls);
	return costliest;
}

/* The cost of a call in the median unit. */
static double usual_unit(const struct side *s)
{
	double average = 0;

	for_each_run(run, s) {
		double *costs = xcalloc(run->nr, sizeof(*costs));

		for (size_t i = 0; i < run->nr; i++)
			costs[i] = run->units[i].sum / run->units[i].calls;
		average += stats_median(costs, run->nr) / s->nr;
		free(costs);
	}
	return average;
}

/* Whether @new has far more calls in its tail than @old has at 1 / @allowed of their cost. */
static bool has_grown(const struct histogram *old, const struct histogram *new, double allowed)
{
	double ratio = MORE_OFTEN * histogram_total(new) / histogram_total(old);

	for (int percentile = PERCENTILE; percentile >= LOWEST_PERCENTILE; percentile--) {
		double cost = histogram_percentile(new, percentile), now = calls_from(new, cost);
		/* One count more or less is no change, even in a call that has only a few. */
		double before = calls_from(old, (cost - 1) / allowed);

		/* The square root of a count has a standard error of a half. */
		if (sqrt(now) - sqrt(ratio * before) > SIGNIFICANT * sqrt(1 + ratio) / 2)
			return true;
	}
	return false;
}

/*
 * Add up the side's histograms in @sum. Returns false if a run has none. A bucket is
 * wider than the calls in it, so the file's own figures come first, as in a report.
 */
static bool describe_side(struct tail *tail, int which, const struct side *s, struct histogram *sum)
{
	double least = INFINITY, most = 0;

	for_each_run(run, s)
		if (!run->measure || !run->measure->histogram.nr)
			return false;
	for_each_run(run, s) {
		const struct measure *m = run->measure;
		const struct histogram *h = &m->histogram;

		histogram_add(sum, h);
		least = fmin(least, m->min != NONE ? m->min : h->buckets[0].low);
		most = fmax(most, m->max != NONE ? m->max : h->buckets[h->nr - 1].high);
	}
	if (s->nr == 1 && s->runs->measure->p99 != NONE)
		tail->p99[which] = s->runs->measure->p99;
	else
		tail->p99[which] = fmin(fmax(histogram_percentile(sum, PERCENTILE), least), most);
	tail->max[which] = most;
	return true;
}

/*
 * Calls are not independent: an interval that is disturbed, or has large
 * batches, fills the tail all by itself. So the tail may grow by as much as
 * the costliest interval exceeds a usual one. The mean answers for that.
 */
static size_t count_grown(const struct histogram *before, const struct side *old,
			  const struct side *new, double margin)
{
	double usual = usual_unit(old), own = usual_unit(new);
	size_t grown = 0;

	for_each_run(run, new) {
		double allowed = fmax(costliest_unit(run) / fmin(usual, own), 1);

		grown += has_grown(before, &run->measure->histogram,
				   allowed * (1 + (margin + EXTRA_MARGIN) / 100));
	}
	return grown;
}

void tail_describe(struct comparison *c, const struct side *old, const struct side *new,
		   double margin)
{
	struct histogram before = {}, after = {};
	bool has_old = describe_side(&c->tail, OLD, old, &before);
	bool has_new = describe_side(&c->tail, NEW, new, &after);

	if (has_old && has_new)
		c->tail.grown = count_grown(&before, old, new, margin);
	histogram_free(&before);
	histogram_free(&after);
}

/* Whether a rise in the mean reaches the slowest calls, which may be too few for a percentile. */
static bool rose_with_mean(const struct comparison *c)
{
	const struct tail *t = &c->tail;

	return c->moved[ASPECT_MEAN] && c->mean.new > c->mean.old &&
	       (t->max[NEW] > 2 * t->max[OLD] ||
		t->p99[NEW] > t->p99[OLD] * (1 + EXTRA_MARGIN / 100.0));
}

/* A call's cost follows its batch, so the tail follows the largest batches. */
static bool load_can_explain(const struct comparison *c)
{
	return comparison_load_differs(c) ||
	       c->load[NEW].spread > WIDER_SPREAD * c->load[OLD].spread + STEADY_SPREAD;
}

bool tail_moved(const struct comparison *c)
{
	return (c->tail.grown || rose_with_mean(c)) && !load_can_explain(c);
}

struct finding tail_check(const struct comparison *c)
{
	size_t runs = c->by_run ? c->nr_new : 1;

	if (!c->tail.grown)
		return (struct finding){};
	if (load_can_explain(c))
		return comparison_finding(VERDICT_INCONCLUSIVE, REASON_LOAD, c->typical);
	if (2 * c->tail.grown > runs)
		return comparison_finding(VERDICT_SLOWER, REASON_TAIL, c->typical);
	return comparison_finding(VERDICT_INCONCLUSIVE, REASON_TAIL_OF_FEW_RUNS, c->typical);
}
