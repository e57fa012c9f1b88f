// SPDX-License-Identifier: GPL-2.0
/*
 * The typical cost leaves out the costliest intervals, so the mean is judged too.
 * A stray interrupt and a stall in the code both raise it, and nothing in a
 * recording says which it was. They are told apart by their size:
 *
 *  - A small rise is noise if an accident or two explain it, or if the old
 *    side is disturbed enough to vary by as much.
 *  - A rise is a change if it is significant, or large and repeated.
 *  - Any other rise is inconclusive.
 */
#include <math.h>
#include <stdlib.h>

#include "dict.h"
#include "stats/rare.h"

/* Accidents may hit one unit in this many, and add this share to the mean. */
#define STRAY_PERIOD	20
#define STRAY_SHARE	0.05

/* The old side's own disturbances excuse a rise of this many standard errors. */
#define NOISE_ERRORS	3

/* Stalls are no coincidence if they fall on one side this seldom: four of them, if it is even. */
#define COINCIDENCE	0.07

/* The chance of a false alarm from all the means of a table. */
#define FALSE_ALARMS	0.005

static struct center center_of(const struct run *run, bool typical)
{
	struct sample s = run_sample(run, typical, 1);
	struct center center = stats_center(s);

	free(s.values);
	return center;
}

/* For each unit, the share of the run's cost that it has beyond the typical. The caller frees. */
static double *unit_excesses(const struct run *run)
{
	double *excess = xcalloc(run->nr, sizeof(*excess)), total = 0;
	double typical = center_of(run, true).value;

	for (size_t i = 0; i < run->nr; i++)
		total += run->units[i].sum;
	for (size_t i = 0; i < run->nr && total > 0; i++)
		excess[i] = (run->units[i].sum - typical * run_work(run, &run->units[i])) / total;
	return excess;
}

static size_t largest(const double *values, size_t nr)
{
	size_t found = 0;

	for (size_t i = 1; i < nr; i++)
		if (values[i] > values[found])
			found = i;
	return found;
}

/*
 * The bursts of units that are far costlier than @others_worst; none unless each
 * run has one. Neighbours are one burst, since one disturbance can last that long.
 */
static size_t count_bursts(const struct side *s, double others_worst)
{
	size_t bursts = 0;

	for_each_run(run, s) {
		double *excess = unit_excesses(run);
		double limit = fmax(2 * others_worst, excess[largest(excess, run->nr)] / 4);
		size_t before = bursts;

		for (size_t i = 0; i < run->nr; i++)
			bursts += excess[i] > limit && (!i || excess[i - 1] <= limit);
		free(excess);
		if (bursts == before)
			return 0;
	}
	return bursts;
}

/* Clears the values that it adds up. */
static double sum_of_strays(double *excess, size_t nr)
{
	double sum = 0;

	for (size_t taken = 0; taken * STRAY_PERIOD < nr; taken++) {
		double *worst = &excess[largest(excess, nr)];

		sum += *worst;
		*worst = 0;
	}
	return sum;
}

static void describe_side(struct rare *rare, const struct side *s)
{
	for_each_run(run, s) {
		struct center mean = center_of(run, false);
		double *excess;

		rare->calls += run->calls;
		if (mean.value <= 0)
			continue;
		excess = unit_excesses(run);
		rare->excess += (1 - center_of(run, true).value / mean.value) / s->nr;
		rare->noise = hypot(rare->noise, sqrt(mean.variance) / mean.value / s->nr);
		rare->worst = fmax(rare->worst, excess[largest(excess, run->nr)]);
		/* An accident happens in one run. What happens in each of them is the code's. */
		rare->strays = fmax(rare->strays, sum_of_strays(excess, run->nr) / s->nr);
		free(excess);
	}
}

void rare_describe(struct comparison *c, const struct side *old, const struct side *new)
{
	describe_side(&c->rare[OLD], old);
	describe_side(&c->rare[NEW], new);
	c->rare[OLD].bursts = count_bursts(old, c->rare[NEW].worst);
	c->rare[NEW].bursts = count_bursts(new, c->rare[OLD].worst);
}

/* One row's intervals may have been spared by luck, but the table shows how calm the run was. */
static double table_noise(struct rare_table *t, int side, const char *event)
{
	const struct comparisons *all = t->all;
	json_t *known = json_object_get(t->noise[side], event);
	double *values, median;
	size_t nr = 0;

	if (known)
		return json_real_value(known);
	values = xcalloc(all->nr, sizeof(*values));
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->tested && same(c->event, event))
			values[nr++] = c->rare[side].noise;
	median = stats_median(values, nr);
	dict_set(t->noise[side], event, real_json(median));
	free(values);
	return median;
}

/* By how much the mean of the side @high exceeds the other's, beyond the margin and the slack. */
static double rise_of(const struct rare_table *t, const struct comparison *c, int high)
{
	const struct estimate *e = &c->mean;
	double margin = comparison_margin(c, e->old, t->all->margin);

	return (high == NEW ? e->new - e->old - e->slack_below :
			      e->old - e->new - e->slack_above) - margin;
}

static bool is_beyond_noise(struct rare_table *t, const struct comparison *c, int high)
{
	const struct rare *rare = &c->rare[high], *other = &c->rare[!high];
	double rise = rise_of(t, c, high), noise;

	/* A gate must not pass what another load may hide. */
	if (high == NEW)
		rise += c->mean.slack_below + c->mean.slack_above;
	if (rise <= 0 || rare->excess > RARE_HEAVY)
		return rise > 0;
	/* The side with fewer calls is moved more by each disturbance. */
	noise = fmax(other->noise, table_noise(t, !high, c->event)) *
		sqrt(1 + other->calls / rare->calls);
	return rise > fmax(fmin(rare->strays, STRAY_SHARE), NOISE_ERRORS * noise) *
		      fmin(c->mean.old, c->mean.new);
}

static bool is_significant(const struct rare_table *t, const struct comparison *c, int high)
{
	const struct estimate *e = &c->mean;

	return (high == NEW ? e->low : -e->high) > comparison_margin(c, e->old, t->all->margin) &&
	       e->p <= FALSE_ALARMS / comparison_peers(t->all, c);
}

/* A few stalls are too few for the t-test, however large they are. Count them instead. */
static bool is_repeated(const struct rare_table *t, const struct comparison *c, int high)
{
	const struct rare *rare = &c->rare[high], *other = &c->rare[!high];
	double chance = pow(rare->calls / (rare->calls + other->calls), rare->bursts);

	return rise_of(t, c, high) > 0 && rare->excess - fmax(other->excess, 0) > RARE_HEAVY &&
	       chance * t->nr_heavy <= COINCIDENCE;
}

/* The mean of the side @high is higher by more than noise. */
static struct finding find_change(const struct rare_table *t, const struct comparison *c, int high)
{
	enum verdict verdict = high == NEW ? VERDICT_SLOWER : VERDICT_FASTER;
	struct finding f = comparison_finding(verdict, REASON_MEAN, c->mean);

	if (is_significant(t, c, high))
		return f;
	f.estimate = stats_untested(c->mean.old, c->mean.new);
	if (!is_repeated(t, c, high)) {
		f.verdict = VERDICT_INCONCLUSIVE;
		f.reason = high == NEW ? REASON_MEAN_ROSE : REASON_MEAN_FELL;
	}
	return f;
}

/* If the typical cost is in doubt already, the mean matters only if it says much more. */
static bool adds_news(const struct rare_table *t, const struct comparison *c)
{
	const struct rare *old = &c->rare[OLD], *new = &c->rare[NEW];

	return new->excess - old->excess > t->all->margin / 100 &&
	       (new->excess > RARE_HEAVY || is_significant(t, c, NEW));
}

/* Whether the mean of the side @high is the higher by more than the margin. */
bool rare_mean_moved(const struct rare_table *t, const struct comparison *c, int high)
{
	return rise_of(t, c, high) > 0;
}

struct finding rare_check(struct rare_table *t, const struct comparison *c)
{
	double percent = t->all->margin;

	if (is_beyond_noise(t, c, NEW)) {
		if (comparison_is_within(c, &c->typical, percent) || adds_news(t, c))
			return find_change(t, c, NEW);
	} else if (comparison_place(c, &c->typical, percent) == VERDICT_EQUIVALENT &&
		   is_beyond_noise(t, c, OLD)) {
		return find_change(t, c, OLD);
	}
	return (struct finding){};
}

void rare_init(struct rare_table *t, const struct comparisons *all)
{
	const char *last_heavy = NULL;

	*t = (struct rare_table){ all, { json_object(), json_object() } };
	for (struct comparison *c = all->list; c != list_end(all); c++) {
		if (fmax(c->rare[OLD].excess, c->rare[NEW].excess) <= RARE_HEAVY)
			continue;
		t->nr_heavy += !same(c->name, last_heavy);
		last_heavy = c->name;
	}
}

void rare_uninit(struct rare_table *t)
{
	json_decref(t->noise[OLD]);
	json_decref(t->noise[NEW]);
}
