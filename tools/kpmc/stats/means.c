// SPDX-License-Identifier: GPL-2.0
/*
 * What only benchmarks need. Their rounds are short and can miss rare, heavy
 * work, so the kernel also measures a mean in long loops, which must bear out
 * the verdict on the rounds.
 */
#include <math.h>

#include "stats/means.h"

/* Per operation, in cycles or ns: what moving a loop to another address can do to it. */
#define PLACEMENT	1.0

/* How far off a benchmark's mean may be if it has rare work, as a share of it. */
#define MEAN_ERROR	0.1

bool means_known(const struct comparison *c)
{
	return c->is_bench && !isnan(c->bench[OLD].mean + c->bench[NEW].mean);
}

/* With rare work the rounds mislead, so the means take their place. */
bool means_decide(const struct comparison *c)
{
	return means_known(c) && (c->bench[OLD].has_rare_work || c->bench[NEW].has_rare_work);
}

/* The means of one run a side have no interval. */
static struct finding compare_means(const struct comparison *c, double percent)
{
	double old = c->bench[OLD].mean, new = c->bench[NEW].mean;
	double margin = comparison_margin(c, old, percent), error = MEAN_ERROR * fmax(old, new);
	struct estimate e = stats_untested(old, new);

	/* Means that are this close confirm the rounds. */
	if (comparison_place(c, &c->typical, percent) == VERDICT_EQUIVALENT &&
	    fabs(new - old) <= margin)
		return comparison_finding(VERDICT_EQUIVALENT, REASON_NONE, c->typical);
	if (fabs(new - old) > margin + error)
		return comparison_finding(new > old ? VERDICT_SLOWER : VERDICT_FASTER,
					  REASON_BY_MEANS, e);
	return (struct finding){
		VERDICT_INCONCLUSIVE, REASON_MEANS_CLOSE, new - old + error > margin, e,
	};
}

struct finding means_check(const struct comparison *c, double percent)
{
	const struct bench_figures *old = &c->bench[OLD], *new = &c->bench[NEW];
	double before = fmax(old->median, c->mean.old);
	bool has_risen = new->mean - before > comparison_margin(c, before, percent);

	if (means_decide(c) && !c->by_run)
		return compare_means(c, percent);
	if (means_known(c) || c->baseline || !comparison_is_within(c, &c->typical, percent))
		return (struct finding){};
	/* The rounds would pass a gate, and a side has no mean to confirm that. */
	if ((new->unsettled && !isnan(old->mean)) || (new->has_rare_work && has_risen))
		return comparison_finding(VERDICT_INCONCLUSIVE, REASON_NO_MEAN, c->typical);
	return (struct finding){};
}

/* Whether the benchmark's instructions, which have been judged already, are equivalent. */
static bool same_instructions(const struct comparisons *all, const struct comparison *c)
{
	size_t i = c - all->list;

	while (i && same(all->list[i - 1].name, c->name))
		i--;
	for (; i < all->nr && same(all->list[i].name, c->name); i++)
		if (event_is(all->list[i].event, "instructions") &&
		    all->list[i].found.verdict == VERDICT_EQUIVALENT)
			return true;
	return false;
}

/* Why the change that @f has found in a benchmark is not borne out, if it is not. */
enum reason means_doubt(const struct comparisons *all, const struct comparison *c,
			const struct finding *f)
{
	bool faster = f->verdict == VERDICT_FASTER;
	const struct bench_figures *lower = &c->bench[faster ? NEW : OLD];
	const struct bench_figures *higher = &c->bench[faster ? OLD : NEW];
	bool rounds_dissent = faster ? c->mean.new >= c->mean.old : c->mean.old >= c->mean.new;
	double least = faster ? comparison_margin(c, higher->mean, all->margin) : 0;

	if (!means_known(c)) {
		if (lower->unsettled)
			return REASON_NO_MEAN;
		if (lower->mean >= higher->median || (c->baseline && rounds_dissent))
			return REASON_RARE_WORK;
	} else if (!means_decide(c) && higher->mean - lower->mean <= least) {
		return REASON_MEANS_DISSENT;
	}
	/* A very short loop can take several times as long just because of its address. */
	if (comparison_is_clock(c->event) && fabs(f->estimate.new - f->estimate.old) <= PLACEMENT &&
	    same_instructions(all, c))
		return REASON_PLACEMENT;
	return REASON_NONE;
}
