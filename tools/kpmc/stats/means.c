// SPDX-License-Identifier: GPL-2.0
/*
 * What only benchmarks need. Their rounds are short and can miss rare, heavy
 * work, so the kernel also measures a mean in long loops, which must bear out
 * the verdict on the rounds.
 */
#include <math.h>

#include "stats/verdict.h"

/* Per operation, in cycles or ns: what moving a loop to another address can do to it. */
#define PLACEMENT	1.0

/* How far off a benchmark's mean may be if it has rare work, as a share of it. */
#define MEAN_ERROR	0.1

/* With rare work the rounds mislead, so the means decide. They have no interval. */
static void decide_by_means(struct comparison *c, double old, double new, double percent)
{
	double margin = verdict_margin(c, old, percent), error = MEAN_ERROR * fmax(old, new);

	/* Means that are this close confirm the rounds. */
	if (c->verdict == VERDICT_EQUIVALENT && fabs(new - old) <= margin)
		return;

	c->estimate = stats_untested(old, new);
	c->within_margin = new - old + error <= margin;
	if (fabs(new - old) <= margin + error)
		return verdict_doubt(c, REASON_MEANS_CLOSE);
	c->verdict = new > old ? VERDICT_SLOWER : VERDICT_FASTER;
	c->reason = REASON_BY_MEANS;
}

/* Over several runs, the test was of the means already: see benches.c. */
static void credit_means(struct comparison *c)
{
	c->mean = c->typical;
	c->typical = stats_untested(c->bench[OLD].median, c->bench[NEW].median);
	c->moved[ASPECT_TYPICAL] = false;
	if (verdict_is_change(c))
		c->reason = REASON_BY_MEANS;
}

static void judge_with_means(struct comparison *c, double percent)
{
	bool has_rare_work = c->bench[OLD].has_rare_work || c->bench[NEW].has_rare_work;
	double old = c->bench[OLD].mean, new = c->bench[NEW].mean;
	double margin = verdict_margin(c, old, percent);

	c->mean = stats_untested(old, new);
	if (has_rare_work && c->by_run)
		credit_means(c);
	else if (has_rare_work)
		decide_by_means(c, old, new, percent);
	else if ((c->verdict == VERDICT_FASTER && new - old >= -margin) ||
		 (c->verdict == VERDICT_SLOWER && new <= old))
		verdict_doubt(c, REASON_MEANS_DISSENT);
	c->moved[ASPECT_MEAN] = verdict_is_change(c) && fabs(new - old) > margin;
}

/* The rounds have found a change, and a side has no mean to confirm it. */
static void check_change(struct comparison *c)
{
	bool faster = c->verdict == VERDICT_FASTER;
	const struct bench_figures *cheaper = &c->bench[faster ? NEW : OLD];
	const struct bench_figures *dearer = &c->bench[faster ? OLD : NEW];
	bool rounds_dissent = faster ? c->mean.new >= c->mean.old : c->mean.old >= c->mean.new;

	if (cheaper->unsettled)
		verdict_doubt(c, REASON_NO_MEAN);
	else if (cheaper->mean >= dearer->median || (c->baseline && rounds_dissent))
		verdict_doubt(c, REASON_RARE_WORK);
	else if (cheaper->too_short && !c->reason)
		c->reason = REASON_BY_ROUNDS;
}

/* The rounds would pass a gate, and a side has no mean to confirm that. */
static void check_pass(struct comparison *c, double percent)
{
	const struct bench_figures *old = &c->bench[OLD], *new = &c->bench[NEW];
	double before = fmax(old->median, c->mean.old);
	bool dearer = new->mean - before > verdict_margin(c, before, percent);

	if ((new->unsettled && !isnan(old->mean)) || (new->has_rare_work && dearer))
		verdict_block(c, VERDICT_INCONCLUSIVE, REASON_NO_MEAN);
}

static void allow_for_rare_work(struct comparison *c, double percent)
{
	if (!isnan(c->bench[OLD].mean + c->bench[NEW].mean))
		return judge_with_means(c, percent);
	if (verdict_is_change(c))
		check_change(c);
	if (c->within_margin && !c->baseline)
		check_pass(c, percent);
}

/* A very short loop can take several times as long just because it lies at another address. */
static void allow_for_placement(struct comparisons *all, const struct comparison *instructions)
{
	size_t i = instructions - all->list;

	while (i && same(all->list[i - 1].name, instructions->name))
		i--;
	for (; i < all->nr && same(all->list[i].name, instructions->name); i++) {
		struct comparison *c = &all->list[i];

		if (verdict_is_change(c) && verdict_is_clock(c->event) &&
		    fabs(c->estimate.new - c->estimate.old) <= PLACEMENT)
			verdict_doubt(c, REASON_PLACEMENT);
	}
}

void means_judge(struct comparisons *all)
{
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->tested && c->is_bench)
			allow_for_rare_work(c, all->margin);
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->is_bench && c->verdict == VERDICT_EQUIVALENT &&
		    event_is(c->event, "instructions"))
			allow_for_placement(all, c);
}
