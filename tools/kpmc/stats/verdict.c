// SPDX-License-Identifier: GPL-2.0
/*
 * From estimates to verdicts. The typical cost gives each row a first verdict,
 * which the mean, the tail and the dropped spans can then overturn.
 */
#include <math.h>
#include <stdlib.h>

#include "model/save.h"
#include "stats/verdict.h"

/* The chance of a false alarm from all the typical costs of a table. */
#define FALSE_ALARMS	0.025

/* Per operation: what subtracting the floor or the empty loop can leave behind. */
#define RESOLUTION	0.05

/* Loads are said to differ from this ratio on. Smaller differences are allowed for all the same. */
#define OTHER_LOAD	1.1

bool verdict_is_clock(const char *event)
{
	return event_is(event, "cycles") || event_is(event, "ref-cycles") ||
	       event_is(event, "time");
}

/* The margin in the event's own unit. */
double verdict_margin(const struct comparison *c, double old, double percent)
{
	double margin = fmax(old, 0) * percent / 100;

	if (verdict_is_clock(c->event) || event_is(c->event, "instructions"))
		margin = fmax(margin, RESOLUTION);
	/* A change of exactly the margin is within it, whatever the rounding. */
	return margin * 1.000000001;
}

bool verdict_load_differs(const struct comparison *c)
{
	return stats_ratio(c->load[OLD].batch, c->load[NEW].batch) >= OTHER_LOAD ||
	       stats_ratio(c->load[OLD].size, c->load[NEW].size) >= OTHER_LOAD;
}

/* Where the interval lies, if significance is left aside. */
static enum verdict place(const struct comparison *c, const struct estimate *e, double percent)
{
	double margin = verdict_margin(c, e->old, percent);

	if (e->low > margin)
		return VERDICT_SLOWER;
	if (e->high < -margin)
		return VERDICT_FASTER;
	return e->low >= -margin && e->high <= margin ? VERDICT_EQUIVALENT : VERDICT_INCONCLUSIVE;
}

static bool is_within(const struct comparison *c, const struct estimate *e, double percent)
{
	return e->high <= verdict_margin(c, e->old, percent);
}

/* The higher, the worse for the new side. */
static int gravity(const struct comparison *c, const struct estimate *e, double percent)
{
	enum verdict verdict = place(c, e, percent);

	return (verdict != VERDICT_FASTER) + !is_within(c, e, percent) +
	       (verdict == VERDICT_SLOWER);
}

/* Code can lose at one load and not at the other, so the worse counts. */
static void choose_load(struct comparison *c, const struct drift *drift, double percent)
{
	int at;

	for (at = OLD; at <= NEW; at++) {
		stats_conclude(&c->typical_at[at], drift);
		stats_conclude(&c->mean_at[at], drift);
	}
	at = gravity(c, &c->typical_at[NEW], percent) > gravity(c, &c->typical_at[OLD], percent);
	c->typical = c->typical_at[at];
	c->mean = c->mean_at[at];
	c->estimate = c->typical;
}

/* Whether the loads are far apart, or account for more of the interval than noise does. */
static bool load_is_to_blame(const struct comparison *c, const struct estimate *e)
{
	return verdict_load_differs(c) || e->slack_below + e->slack_above > (e->high - e->low) / 2;
}

static void judge_typical(struct comparison *c, double percent, double significant)
{
	const struct estimate *e = &c->typical;
	bool gains = place(c, &c->typical_at[OLD], percent) == VERDICT_FASTER ||
		     place(c, &c->typical_at[NEW], percent) == VERDICT_FASTER;

	c->within_margin = is_within(c, e, percent);
	c->verdict = place(c, e, percent);
	if (c->verdict == VERDICT_INCONCLUSIVE && load_is_to_blame(c, e))
		c->reason = REASON_LOAD;
	else if (c->verdict == VERDICT_INCONCLUSIVE)
		c->reason = c->by_run ? REASON_RUNS_CROSS : REASON_CROSSES;
	/* A loss at one load and a gain at the other is also what a cost that curves looks like. */
	else if (c->verdict == VERDICT_SLOWER && gains)
		verdict_doubt(c, REASON_LOAD);
	else if (verdict_is_change(c) && e->p > significant)
		verdict_doubt(c, REASON_CHANCE);
	c->moved[ASPECT_TYPICAL] = verdict_is_change(c);
}

/* The names of the totals that have a part which is tested. */
static json_t *totals_of_tested(const struct comparisons *all)
{
	json_t *names = must(json_object());

	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->tested && c->total)
			save_set(names, c->total, json_true());
	return names;
}

/* The p up to which a change in a typical cost is significant. */
static double significance(const struct comparisons *all)
{
	double *p = xcalloc(all->nr, sizeof(*p)), limit;
	json_t *totals = totals_of_tested(all);
	size_t nr = 0;

	/* A total only repeats its parts, so it does not make their test stricter. */
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->tested && !json_object_get(totals, c->name))
			p[nr++] = c->typical.p;
	limit = stats_holm(p, nr, FALSE_ALARMS);
	json_decref(totals);
	free(p);
	return limit;
}

/* A total changes while none of its parts does if the dear parts get another share of the work. */
static void allow_for_mix(const struct comparisons *all, struct comparison *total)
{
	size_t parts = 0;

	for (struct comparison *c = all->list; c != list_end(all); c++) {
		if (!same(c->total, total->name) || !same(c->event, total->event))
			continue;
		if (c->verdict != VERDICT_EQUIVALENT)
			return;
		parts++;
	}
	if (parts > 1)
		verdict_doubt(total, REASON_MIX);
}

/* A row that counts no operations may still get the batches that another row shows. */
static void allow_for_hidden_load(struct comparisons *all)
{
	double ratio = 1;

	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (verdict_load_differs(c))
			ratio = fmax(ratio, stats_ratio(c->load[OLD].batch, c->load[NEW].batch));
	if (ratio == 1)
		return;
	for (struct comparison *c = all->list; c != list_end(all); c++) {
		double change = stats_ratio(c->typical.old, c->typical.new);

		if (c->hides_load && verdict_is_change(c) && !c->reason && c->typical.relative &&
		    change <= ratio * (1 + all->margin / 100))
			verdict_doubt(c, REASON_OTHERS_LOAD);
	}
}

/* A benchmark's long loops give a better mean than its rounds, but a side may lack that one. */
static double best_mean(const struct comparison *c, int side)
{
	if (c->is_bench && !isnan(c->bench[side].mean))
		return c->bench[side].mean;
	return side == OLD ? c->mean.old : c->mean.new;
}

/* Nothing is slower if its mean fell, or faster if its mean rose, whatever else moved. */
static void hold_to_means(struct comparison *c)
{
	double rise = best_mean(c, NEW) - best_mean(c, OLD);

	if ((c->verdict == VERDICT_SLOWER && rise < 0) ||
	    (c->verdict == VERDICT_FASTER && rise > 0))
		verdict_doubt(c, REASON_REVERSE_OF_MEANS);
}

void verdict_decide(struct comparisons *all)
{
	struct comparison *c, *end = list_end(all);
	double significant;

	for (c = all->list; c != end; c++)
		if (c->tested)
			choose_load(c, &all->drift, all->margin);
	significant = significance(all);
	for (c = all->list; c != end; c++)
		if (c->tested)
			judge_typical(c, all->margin, significant);
	rare_judge(all);
	means_judge(all);
	for (c = all->list; c != end; c++) {
		tail_judge(c);
		hold_to_means(c);
		if (c->caveat && verdict_is_change(c))
			verdict_doubt(c, c->caveat);
		drops_judge(c, all->margin);
	}
	allow_for_hidden_load(all);
	for (c = all->list; c != end; c++)
		if (c->is_total && !c->parent && verdict_is_change(c))
			allow_for_mix(all, c);
}

/* What to do next, or NULL if the verdict leaves nothing to do. */
const char *verdict_advice(const struct comparison *c)
{
	const struct reason_text *text = &reasons[c->reason];

	if (text->if_unfollowed && (c->drops[OLD].needs_follow || c->drops[NEW].needs_follow))
		return text->if_unfollowed;
	/* A variant that is slower is an answer, not a fault. */
	if (c->verdict == VERDICT_INCONCLUSIVE || c->verdict == VERDICT_UNMEASURED ||
	    (c->verdict == VERDICT_SLOWER && !c->baseline))
		return text->advice;
	return NULL;
}
