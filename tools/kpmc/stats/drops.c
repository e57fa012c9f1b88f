// SPDX-License-Identifier: GPL-2.0
/*
 * Dropped spans have no cost on record, and they are no fair sample: with
 * "follow" off, a call that starts to sleep vanishes from the figures. So the rest
 * stand for the whole only if few were dropped, and about as many on each side.
 */
#include <math.h>

#include "dict.h"
#include "stats/drops.h"

/* A change is larger than PREEMPTED_SHARE, and is beyond chance by this many standard errors. */
#define SIGNIFICANT	3

/* The calls that sleep may be this many times as common in one run as in another. */
#define MORE_SLEEPERS	2

void drops_add(struct drops *d, const struct row *r)
{
	d->spans += (double)r->calls + row_dropped(r);
	d->dropped += row_dropped(r);
	d->many |= row_dropped_many(r);
	d->follows |= r->follow && !r->clean;
	d->needs_follow |= row_needs_follow(r);
	for (size_t i = 0; i < r->nr_drops; i++) {
		const struct drop *drop = &r->drops[i];
		s64 before = dict_integer(d->reasons, drop->reason);

		if (!drop->count)
			continue;
		d->reasons = d->reasons ?: json_object();
		dict_set(d->reasons, drop->reason, json_integer(add_counts(before, drop->count)));
	}
}

double drops_share(const struct drops *d)
{
	return d->dropped ? d->dropped / d->spans : 0;
}

static bool share_changed(const struct drops *old, const struct drops *new)
{
	double change = fabs(drops_share(new) - drops_share(old)), both;

	if (!old->spans || !new->spans)
		return false;
	both = (old->dropped + new->dropped) / (old->spans + new->spans);
	return change > PREEMPTED_SHARE &&
	       change > SIGNIFICANT * sqrt(both * (1 - both) * (1 / old->spans + 1 / new->spans));
}

/* Whether one side has recorded the kind of call that the other has dropped. */
static bool follow_differs(const struct comparison *c)
{
	const struct drops *old = &c->drops[OLD], *new = &c->drops[NEW];

	return (old->needs_follow && !new->needs_follow && new->follows) ||
	       (new->needs_follow && !old->needs_follow && old->follows);
}

/* Whether the row is slower even if the spans that only the new side dropped had cost nothing. */
static bool slower_anyway(const struct comparison *c, const struct estimate *e, double percent)
{
	double kept = (1 - drops_share(&c->drops[NEW])) / (1 - drops_share(&c->drops[OLD]));

	return kept < 1 &&
	       (e->old + e->low) * kept - e->old > comparison_margin(c, e->old, percent);
}

/*
 * Whether the calls that one side dropped can account for the higher cost of the side
 * that follows. However few they are, they may be its most expensive calls.
 */
static bool dropped_calls_explain(const struct comparison *c)
{
	int follower = c->drops[OLD].needs_follow ? NEW : OLD;
	double rise = (c->mean.new - c->mean.old) * c->load[follower].batch;
	double extra = follower == NEW ? rise : -rise;

	if (!follow_differs(c) || !(c->moved[ASPECT_MEAN] || c->moved[ASPECT_TAIL]) || extra <= 0)
		return false;
	if (isnan(c->tail.max[follower]))
		return !c->moved[ASPECT_TYPICAL];
	return extra <= MORE_SLEEPERS * drops_share(&c->drops[!follower]) * c->tail.max[follower];
}

bool drops_matter(const struct comparison *c)
{
	return c->drops[OLD].many || c->drops[NEW].many || dropped_calls_explain(c) ||
	       share_changed(&c->drops[OLD], &c->drops[NEW]);
}

struct finding drops_check(const struct comparison *c)
{
	enum reason reason = REASON_MANY_DROPS;

	if (!drops_matter(c))
		return (struct finding){};
	if (follow_differs(c))
		reason = REASON_OTHER_FOLLOW;
	else if (share_changed(&c->drops[OLD], &c->drops[NEW]))
		reason = REASON_OTHER_DROPS;
	return comparison_finding(VERDICT_INCONCLUSIVE, reason, c->found.estimate);
}

/* Why the dropped spans can account for the change that @f has found, if they can. */
enum reason drops_doubt(const struct comparison *c, const struct finding *f, double percent)
{
	if (dropped_calls_explain(c) ||
	    (share_changed(&c->drops[OLD], &c->drops[NEW]) &&
	     !slower_anyway(c, &f->estimate, percent)))
		return drops_check(c).reason;
	return REASON_NONE;
}
