// SPDX-License-Identifier: GPL-2.0
/* What every check needs to know of a comparison: its margin, and whether its loads differ. */
#include <math.h>
#include <stdlib.h>

#include "stats/comparison.h"

/* Per operation: what subtracting the floor or the empty loop can leave behind. */
#define RESOLUTION	0.05

/* Loads are said to differ from this ratio on. Smaller differences are allowed for all the same. */
#define OTHER_LOAD	1.1

bool comparison_is_clock(const char *event)
{
	return event_is(event, "cycles") || event_is(event, "ref-cycles") ||
	       event_is(event, "time");
}

/* The margin in the event's own unit. */
double comparison_margin(const struct comparison *c, double old, double percent)
{
	double margin = fmax(old, 0) * percent / 100;

	if (comparison_is_clock(c->event) || event_is(c->event, "instructions"))
		margin = fmax(margin, RESOLUTION);
	/* A change of exactly the margin is within it, whatever the rounding. */
	return margin * 1.000000001;
}

bool comparison_load_differs(const struct comparison *c)
{
	return stats_ratio(c->load[OLD].batch, c->load[NEW].batch) >= OTHER_LOAD ||
	       stats_ratio(c->load[OLD].size, c->load[NEW].size) >= OTHER_LOAD;
}

/* Where the interval lies, if significance is left aside. */
enum verdict comparison_place(const struct comparison *c, const struct estimate *e, double percent)
{
	double margin = comparison_margin(c, e->old, percent);

	if (e->low > margin)
		return VERDICT_SLOWER;
	if (e->high < -margin)
		return VERDICT_FASTER;
	return e->low >= -margin && e->high <= margin ? VERDICT_EQUIVALENT : VERDICT_INCONCLUSIVE;
}

bool comparison_is_within(const struct comparison *c, const struct estimate *e, double percent)
{
	return e->high <= comparison_margin(c, e->old, percent);
}

/* A finding that no gate passes, unless it is "faster" or "equivalent". */
struct finding comparison_finding(enum verdict verdict, enum reason reason, struct estimate e)
{
	bool passes = verdict == VERDICT_FASTER || verdict == VERDICT_EQUIVALENT;

	return (struct finding){ verdict, reason, !passes, e };
}

void comparison_mark_added(struct comparison *c)
{
	if (!isnan(c->found.estimate.new)) {
		c->found.verdict = VERDICT_ADDED;
		c->found.reason = REASON_NONE;
	}
}

void comparison_free_all(struct comparisons *all)
{
	for (struct comparison *c = all->list; c != list_end(all); c++) {
		free(c->name);
		free(c->parent);
		free(c->total);
		json_decref(c->callers);
		json_decref(c->drops[OLD].reasons);
		json_decref(c->drops[NEW].reasons);
	}
	free(all->list);
	json_decref(all->events);
}
