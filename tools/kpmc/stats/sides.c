// SPDX-License-Identifier: GPL-2.0
/*
 * From the runs of two sides to the estimates of a comparison. With one file on
 * each side, its intervals or rounds are the sample. With more, the runs are.
 */
#include <math.h>
#include <stdlib.h>

#include "stats/rare.h"
#include "stats/sides.h"
#include "stats/spread.h"
#include "stats/tail.h"

/* Operations whose bytes are within this ratio count as one load. */
#define SAME_SIZE	1.1

/* Batches within this ratio are judged at one load between them. */
#define NEAR_BATCH	2

/* The average over the runs, or NAN. */
static double side_whole(const struct side *s)
{
	double sum = 0;

	for_each_run(run, s)
		sum += run->whole;
	return s->nr ? sum / s->nr : NAN;
}

static struct load side_load(const struct side *s)
{
	struct load load = {};

	if (!s->nr)
		return (struct load){ NAN, NAN, NAN, NAN, NAN };
	for_each_run(run, s) {
		double share = run->fit.known ? run->fit.call_share : NAN;

		load.batch += run->batch / s->nr;
		load.spread += run_batch_spread(run) / s->nr;
		load.size += run->size / s->nr;
		load.call_cost += run->whole * share * run->batch / s->nr;
		load.op_cost += run->whole * (1 - share) / s->nr;
	}
	return load;
}

static size_t side_units(const struct side *s, bool by_run)
{
	size_t nr = 0;

	for_each_run(run, s)
		nr += by_run ? run->nr > 0 : run->nr;
	return nr;
}

/* The costs that @run would have with @batch. */
static struct sample sample_at(const struct run *run, bool typical, double batch)
{
	struct factor factor = run_batch_factor(run, batch);
	struct sample s = run_sample(run, typical, factor.value);

	if (factor.error)
		s.more_variance = pow(stats_center(s).value * factor.error / factor.value, 2);
	return s;
}

/* Likewise for a side. The caller frees the values. */
static struct sample side_sample(const struct side *s, bool typical, double batch, bool by_run)
{
	struct sample runs = { .nr = s->nr, .of_runs = true };

	if (!by_run)
		return sample_at(s->runs, typical, batch);
	runs.values = xcalloc(s->nr, sizeof(*runs.values));
	for_each_run(run, s) {
		struct sample units = sample_at(run, typical, batch);
		struct center center = stats_center(units);

		runs.values[run - s->runs] = center.value;
		/* A few runs can agree by luck, but are no more exact than each of them is. */
		runs.least_variance += center.variance / s->nr / s->nr;
		free(units.values);
	}
	return runs;
}

/* By what share those costs may be too high, or too low, since @s had another load. */
struct doubt {
	double too_high, too_low;
};

static struct doubt side_doubt(const struct side *s, const struct load *load)
{
	struct doubt doubt = {};

	for_each_run(run, s) {
		double limit = run_batch_factor(run, load->batch).limit;

		if (stats_ratio(run->size, load->size) >= SAME_SIZE)
			limit *= stats_ratio(run->size, load->size);
		doubt.too_high += (1 - 1 / limit) / s->nr;
		doubt.too_low += (limit - 1) / s->nr;
	}
	return doubt;
}

static void estimate_at(struct estimate *e, struct drift *drift, const struct side *old,
			const struct side *new, const struct load *load, bool typical, bool paired)
{
	bool by_run = old->nr > 1 || new->nr > 1;
	struct sample a = side_sample(old, typical, load->batch, by_run);
	struct sample b = side_sample(new, typical, load->batch, by_run);
	struct doubt of_old = side_doubt(old, load), of_new = side_doubt(new, load);

	stats_estimate(e, drift, a, b, paired);
	e->slack_below = fabs(e->new) * of_new.too_high + fabs(e->old) * of_old.too_low;
	e->slack_above = fabs(e->new) * of_new.too_low + fabs(e->old) * of_old.too_high;
	free(a.values);
	free(b.values);
}

/* A test that stands alone, of sides that have enough units and count no operations. */
struct estimate sides_test(const struct side *old, const struct side *new, bool typical)
{
	struct load load = { .batch = 1 };
	struct drift drift = {};
	struct estimate e = {};

	estimate_at(&e, &drift, old, new, &load, typical, false);
	stats_conclude(&e, &(struct drift){});
	return e;
}

/* Loads that are near each other meet halfway, where the two fits together are at their best. */
static struct load load_to_judge(const struct comparison *c, int at)
{
	const struct load *old = &c->load[OLD], *new = &c->load[NEW];
	struct load load = c->load[at];

	if (!isnan(old->op_cost + new->op_cost) && stats_ratio(old->batch, new->batch) < NEAR_BATCH)
		load.batch = sqrt(old->batch * new->batch);
	return load;
}

static void estimate(struct comparisons *all, struct comparison *c, const struct side *old,
		     const struct side *new, bool paired)
{
	struct drift unused = {};	/* a row counts only once toward the table's drift */

	for (int at = OLD; at <= NEW; at++) {
		struct drift *drift = at == OLD ? &all->drift : &unused;
		struct load load = load_to_judge(c, at);

		estimate_at(&c->typical_at[at], drift, old, new, &load, true, paired);
		estimate_at(&c->mean_at[at], &unused, old, new, &load, false, paired);
	}
	rare_describe(c, old, new);
	tail_describe(c, old, new, all->margin);
	c->exact = spread_is_exact(c->event, old) && spread_is_exact(c->event, new);
}

/* Why the two sides cannot be tested, if they were both measured. */
static enum reason lack(const struct comparison *c, const struct side *old, const struct side *new)
{
	if (!c->nr_old || !c->nr_new)
		return REASON_NO_INTERVALS;
	if (!c->by_run)
		return c->nr_old < MIN_UNITS || c->nr_new < MIN_UNITS ? REASON_FEW_UNITS :
									REASON_NONE;
	if (c->nr_old < old->nr_files || c->nr_new < new->nr_files)
		return REASON_NOT_IN_ALL_RUNS;
	return REASON_NONE;
}

/* Add a comparison to @all, which may move the others. Takes ownership of @name and the sides. */
struct comparison *sides_compare(struct comparisons *all, char *name, const char *event,
				 struct side old, struct side new, bool paired)
{
	struct comparison *c;

	all->list = xgrow(all->list, all->nr, sizeof(*c));
	c = &all->list[all->nr++];
	c->name = name;
	c->event = event;
	c->old_per_byte = NAN;
	c->new_per_byte = NAN;
	c->by_run = old.nr_files > 1 || new.nr_files > 1;
	c->nr_old = side_units(&old, c->by_run);
	c->nr_new = side_units(&new, c->by_run);
	c->load[OLD] = side_load(&old);
	c->load[NEW] = side_load(&new);
	c->found.estimate = stats_untested(side_whole(&old), side_whole(&new));
	c->found.blocks = true;
	c->typical = stats_untested(NAN, NAN);
	c->mean = c->typical;
	c->tail = (struct tail){ { NAN, NAN }, { NAN, NAN } };
	if (!old.nr || !new.nr) {
		c->found.verdict = VERDICT_UNMEASURED;
		c->found.reason = old.nr ? REASON_NOT_IN_NEW : new.nr ? REASON_NOT_IN_OLD :
									REASON_NOT_MEASURED;
	} else {
		c->found.verdict = VERDICT_INCONCLUSIVE;
		c->found.reason = lack(c, &old, &new);
		c->tested = !c->found.reason;
	}
	if (c->tested)
		estimate(all, c, &old, &new, paired);
	run_free_all(&old);
	run_free_all(&new);
	return c;
}
