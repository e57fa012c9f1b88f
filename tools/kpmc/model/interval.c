// SPDX-License-Identifier: GPL-2.0
/* What happened between two snapshots, and the sum of such intervals. */
#include <stdlib.h>

#include "model/interval.h"

/* Why the two snapshots cannot be subtracted, or NULL. */
const char *interval_obstacle(const struct profile *old, const struct profile *new)
{
	if (!old->boot_id || !same(old->boot_id, new->boot_id))
		return "the boot ID changed";
	if (new->time_ns < old->time_ns)
		return "the clock went back";
	if (!same(old->read, new->read))
		return "the read method changed";
	if (old->nr_events != new->nr_events ||
	    !same(profile_text(old, NULL, "event_list"), profile_text(new, NULL, "event_list")))
		return "the event list changed";
	for (size_t e = 0; e < old->nr_events; e++)
		if (!same(old->events[e], new->events[e]))
			return "the event list changed";
	return NULL;
}

static s64 clamp_known(s64 value, s64 low, s64 high)
{
	if (value == NONE)
		return NONE;
	if (low != NONE && value < low)
		return low;
	return high != NONE && value > high ? high : value;
}

static void set_percentiles(struct measure *m)
{
	m->p50 = clamp_known(histogram_percentile(&m->histogram, 50), m->min, m->max);
	m->p99 = clamp_known(histogram_percentile(&m->histogram, 99), m->min, m->max);
}

static void add_measure(struct measure *total, const struct measure *more)
{
	total->floor = more->floor;
	total->sum = add_counts(total->sum, more->sum);
	if (more->min != NONE && (total->min == NONE || more->min < total->min))
		total->min = more->min;
	if (more->max > total->max)
		total->max = more->max;
	histogram_add(&total->histogram, &more->histogram);
	set_percentiles(total);
}

/* Whether there was something to count, and the event did not count it. */
static bool missed(const struct row *r, size_t event)
{
	return !r->measures[event].measured && (r->calls || r->kind == ROW_VM);
}

/* An event that missed some of the calls has no total. */
void interval_add_row(struct row *total, const struct row *more, size_t nr_events)
{
	for (size_t e = 0; e < nr_events; e++) {
		struct measure *m = &total->measures[e];

		m->lost |= missed(more, e);
		m->measured = (m->measured || more->measures[e].measured) && !m->lost;
		if (more->measures[e].measured)
			add_measure(m, &more->measures[e]);
	}
	for (size_t i = 0; i < more->nr_drops; i++)
		row_add_drop(total, more->drops[i].reason, more->drops[i].count);
	total->calls = add_counts(total->calls, more->calls);
	total->ops = add_counts(total->ops, more->ops);
	total->restarts += more->restarts;
}

/* Extremes do not subtract: the outermost buckets that remain bound them. */
static bool subtract_measure(struct measure *m, const struct measure *old)
{
	struct histogram *h = &m->histogram;

	if (!histogram_subtract(h, &old->histogram) ||
	    __builtin_sub_overflow(m->sum, old->sum, &m->sum))
		return false;
	if (h->nr) {
		s64 min = m->min, max = m->max;

		m->min = clamp_known(h->buckets[0].low, min, max);
		m->max = clamp_known(h->buckets[h->nr - 1].high, min, max);
	} else {
		m->min = NONE;
		m->max = NONE;
	}
	set_percentiles(m);
	return true;
}

/* Returns false, leaving @r half changed, if @old cannot be an earlier state of it. */
static bool subtract_row(struct row *r, const struct row *old, size_t nr_events)
{
	r->calls -= old->calls;
	r->ops -= old->ops;
	if (r->calls < 0 || r->ops < 0)
		return false;
	for (size_t i = 0; i < old->nr_drops; i++)
		row_add_drop(r, old->drops[i].reason, -old->drops[i].count);
	for (size_t i = 0; i < r->nr_drops; i++)
		if (r->drops[i].count < 0)
			return false;
	for (size_t e = 0; e < nr_events; e++) {
		struct measure *m = &r->measures[e];

		if (missed(old, e))
			m->measured = false;
		if (m->measured && !subtract_measure(m, &old->measures[e]))
			return false;
		if (m->measured && m->sum < 0 && r->kind != ROW_REGION)
			return false;
	}
	return true;
}

static void clear_row(struct row *r, size_t nr_events)
{
	r->calls = 0;
	r->ops = 0;
	for (size_t i = 0; i < r->nr_drops; i++)
		r->drops[i].count = 0;
	for (size_t e = 0; e < nr_events; e++) {
		struct measure *m = &r->measures[e];

		histogram_free(&m->histogram);
		m->sum = 0;
		m->min = NONE;
		m->max = NONE;
		set_percentiles(m);
	}
}

/* A row that went back in the same epoch has no known start, and counts nothing. */
static void subtract_or_clear(struct row *r, const struct row *old, size_t nr_events)
{
	if (subtract_row(r, old, nr_events))
		return;
	clear_row(r, nr_events);
	r->restarts = 1;
}

/* A row that is new, or has a new epoch, started from zero within the interval. */
static void add_difference(struct profile *p, const struct row *old, const struct row *new)
{
	struct row *r = profile_add(p, new);

	interval_add_row(r, new, p->nr_events);
	if (!old)
		return;
	if (old->epoch != new->epoch || old->pid != new->pid)
		r->restarts = 1;
	else
		subtract_or_clear(r, old, p->nr_events);
}

/* The kernel moves a dead task's whole history to "(exited)"; only its end is news. */
static void discount_exited(struct profile *p, const struct profile *old)
{
	struct row like = { .kind = ROW_TASK, .name = (char *)"(exited)", .pid = NONE };

	for (struct row *r = old->rows; r != rows_end(old); r++) {
		struct row *exited;

		if (r->kind != ROW_TASK || profile_find(p, r))
			continue;
		like.core_type = r->core_type;
		exited = profile_find(p, &like);
		if (exited && r->epoch == exited->epoch)
			subtract_or_clear(exited, r, p->nr_events);
	}
}

/* The caller has checked interval_obstacle(). */
struct profile *interval_between(const struct profile *old, const struct profile *new)
{
	struct profile *p = profile_new_like(new);

	p->intervals = xcalloc(1, sizeof(*p->intervals));
	p->intervals[p->nr_intervals++] = new->time_ns - old->time_ns;
	for (struct row *r = new->rows; r != rows_end(new); r++)
		add_difference(p, profile_find(old, r), r);
	discount_exited(p, old);
	return p;
}
