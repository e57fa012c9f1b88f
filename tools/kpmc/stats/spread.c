// SPDX-License-Identifier: GPL-2.0
/*
 * Two runs of the same code differ as a whole, by frequency or memory layout, and
 * no interval within a run shows that. Several runs do. Where a gate has too few,
 * it assumes a spread, and a regression has to stand out from that.
 */
#include <math.h>
#include <stdlib.h>

#include "stats/spread.h"

/* The assumed standard deviation of a run's cost, as a share of it. */
#define RUN_SPREAD	0.02

/* This many runs, on both sides together, show their own spread well enough. */
#define ENOUGH_RUNS	6

/* The chance that this spread fails a gate. No row gets more than a third of it. */
#define FALSE_ALARMS	0.005
#define MIN_SHARES	3

/* Counts are exact if a quarter of the units come this close to the cheapest, as a share. */
#define SAME_COUNT	0.001

/* Ticks hit at most this share of the calls, and explain this many times their usual variance. */
#define TICKED_SHARE	0.25
#define TICK_VARIANCE	2

/* Normal quantiles: of a 95% interval, and of the 80% chance that the runs asked for suffice. */
#define Z_INTERVAL	1.96
#define Z_POWER		0.84
#define MAX_RUNS	1000

/* Whether the cheapest units agree. Without a histogram to show ticks, they may differ by one. */
static bool units_agree(const struct run *run)
{
	struct sample s = run_sample(run, true, 1);
	double slack = SAME_COUNT * run->whole, least = INFINITY;
	size_t near = 0;

	if (!run->measure || !run->measure->histogram.nr)
		slack = fmax(slack, TICK * run->nr / (run->calls * run->batch));
	for (size_t i = 0; i < s.nr; i++)
		least = fmin(least, s.values[i]);
	for (size_t i = 0; i < s.nr; i++)
		near += s.values[i] <= least + slack;
	free(s.values);
	return near > 1 && 4 * near >= s.nr;
}

/* Whether most calls cost the same, and the rest account for how the units differ. */
static bool only_ticks_differ(const struct run *run)
{
	double usual, others = 0, explained = 0, squares = 0;
	const struct histogram *h;

	if (!run->measure || !run->measure->histogram.nr)
		return false;
	h = &run->measure->histogram;
	usual = histogram_percentile(h, 50);
	for (const struct bucket *b = h->buckets; b < h->buckets + h->nr; b++) {
		if (b->low <= usual && usual <= b->high)
			continue;
		others += b->count;
		explained += b->count * pow(b->high - usual, 2);
	}
	for (const struct unit *u = run->units; u < run->units + run->nr; u++)
		squares += pow(u->sum - run->whole * run_work(run, u), 2);
	return others <= TICKED_SHARE * run->calls && squares <= TICK_VARIANCE * explained;
}

/* Whether another run would count the same. However steady a clock is, the next run may differ. */
bool spread_is_exact(const char *event, const struct side *s)
{
	if (!event_is(event, "instructions") && !event_is(event, "branches"))
		return false;
	for_each_run(run, s)
		if (!units_agree(run) && !only_ticks_differ(run))
			return false;
	return true;
}

static bool is_assumed(const struct comparisons *all, const struct comparison *c)
{
	return all->is_gate && !c->exact && (!c->by_run || c->nr_old + c->nr_new < ENOUGH_RUNS);
}

/* By this factor the spread of one run exceeds the error of the change. */
static double averaging(const struct comparison *c)
{
	return c->by_run ? 1 / sqrt(1.0 / c->nr_old + 1.0 / c->nr_new) : M_SQRT1_2;
}

/* Whether the rise in @e is more than the assumed spread and its own error explain. */
static bool stands_out(const struct comparisons *all, const struct comparison *c,
		       const struct estimate *e)
{
	double assumed = RUN_SPREAD / averaging(c), seen = e->of_change.error / e->new;
	/* The error over runs includes their spread. That within one run comes on top. */
	double error = c->by_run ? fmax(assumed, seen) : hypot(assumed, seen);
	double z = log((e->new - e->slack_below) / e->old) / error;

	return erfc(z / M_SQRT2) / 2 <= FALSE_ALARMS / fmax(comparison_peers(all, c), MIN_SHARES);
}

/*
 * Student's test can prove little from two or three runs. A rise that would fail a
 * gate with one run a side must not escape because there are two.
 */
struct finding spread_check(const struct comparisons *all, const struct comparison *c)
{
	const struct estimate *e = &c->typical;
	double least = e->new - e->old - e->slack_below - 2 * e->of_change.error;

	if (c->by_run && is_assumed(all, c) && e->relative && !comparison_load_differs(c) &&
	    least > comparison_margin(c, e->old, all->margin) && stands_out(all, c, e))
		return comparison_finding(VERDICT_SLOWER, REASON_BEYOND_SPREAD, *e);
	return (struct finding){};
}

/* Whether the regression that @f has found in one run a side may be those runs' own. */
enum reason spread_doubt(const struct comparisons *all, const struct comparison *c,
			 const struct finding *f)
{
	/* The tail and the waiting have far wider margins of their own. */
	if (f->verdict != VERDICT_SLOWER || f->reason == REASON_TAIL || !c->tested)
		return REASON_NONE;
	if (c->by_run || !is_assumed(all, c) || !f->estimate.relative)
		return REASON_NONE;
	return stands_out(all, c, &f->estimate) ? REASON_NONE : REASON_RUN_SPREAD;
}

/* The runs that each side needs to pass unchanged code, or to confirm a far larger change. */
size_t spread_runs_needed(const struct comparisons *all, const struct comparison *c)
{
	const struct estimate *e = &c->typical;
	double margin = comparison_margin(c, e->old, all->margin);
	double distance = fmax(margin, fabs(e->new - e->old) - margin);
	double deviation = e->of_change.error * averaging(c), needed;
	size_t runs = ENOUGH_RUNS / 2;

	if (is_assumed(all, c))
		deviation = fmax(deviation, RUN_SPREAD * e->old);
	if (c->by_run)
		runs = fmax(runs, fmin(c->nr_old, c->nr_new) + 1);
	/* The normal distribution's figure. Student's test takes one run more. */
	needed = 2 * pow((Z_INTERVAL + Z_POWER) * deviation / distance, 2) + 1;
	return fmax(runs, fmin(round(needed), MAX_RUNS));
}
