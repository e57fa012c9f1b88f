// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's counts only grow, so an interval is the difference of two
 * snapshots. A recording is the sum of its intervals, and also keeps each
 * interval's totals for the statistics.
 */
#include <stdlib.h>

#include "model/interval.h"

/* Why the two snapshots cannot be subtracted, or NULL. */
const char *interval_mismatch(const struct profile *old, const struct profile *new)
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
static bool event_missed_calls(const struct row *r, size_t event)
{
	return !r->measures[event].measured && (r->calls || r->kind == ROW_VM);
}

/* An event that missed some of the calls has no total. */
static void interval_add_row(struct row *total, const struct row *more, size_t nr_events)
{
	for (size_t e = 0; e < nr_events; e++) {
		struct measure *m = &total->measures[e];

		m->lost |= event_missed_calls(more, e);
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

/* A minimum or maximum cannot be subtracted, so take them from the buckets that remain. */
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

		if (event_missed_calls(old, e))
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

/* If counts fell without a restart, the difference is unknown: show none, and a restart. */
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

/*
 * When a task exits, the kernel adds all its counts to the row "(exited)".
 * Subtract the part that earlier intervals already showed under the task's name.
 */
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

/* The caller has checked interval_mismatch(). */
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

static s64 *new_series(void)
{
	return xcalloc(MAX_INTERVALS, sizeof(s64));
}

struct profile *recording_new(const struct profile *first)
{
	struct profile *p = profile_new_like(first);

	p->is_recording = true;
	p->intervals = new_series();
	return p;
}

static struct row *add_row(struct profile *p, const struct row *model)
{
	struct row *r = profile_add(p, model);

	if (r->kind != ROW_REGION)
		return r;
	r->call_series = new_series();
	r->op_series = new_series();
	for (size_t e = 0; e < p->nr_events; e++)
		r->measures[e].series = new_series();
	return r;
}

/* The recording must hold fewer than MAX_INTERVALS. */
void recording_add(struct profile *p, const struct profile *interval,
		   bool (*wanted)(const struct row *, const void *), const void *data)
{
	size_t i = p->nr_intervals++;

	p->intervals[i] = interval->intervals[0];
	p->time_ns = interval->time_ns;
	for (struct row *more = interval->rows; more != rows_end(interval); more++) {
		struct row *r;

		if (!wanted(more, data))
			continue;
		r = profile_find(p, more) ?: add_row(p, more);
		interval_add_row(r, more, p->nr_events);
		r->epoch = more->epoch;
		r->sample = more->sample;
		if (r->kind != ROW_REGION) {
			free(r->name);
			r->name = xstrdup(more->name);
			continue;
		}
		r->call_series[i] = more->calls;
		r->op_series[i] = more->ops;
		for (size_t e = 0; e < p->nr_events; e++)
			r->measures[e].series[i] = more->measures[e].sum;
	}
}

static void halve_series(s64 *series)
{
	for (size_t i = 0; i < MAX_INTERVALS; i++)
		series[i] = i < MAX_INTERVALS / 2 ? series[2 * i] + series[2 * i + 1] : 0;
}

/* Make room in a full recording by joining its intervals in pairs. */
void recording_halve(struct profile *p)
{
	halve_series(p->intervals);
	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (r->kind != ROW_REGION)
			continue;
		halve_series(r->call_series);
		halve_series(r->op_series);
		for (size_t e = 0; e < p->nr_events; e++)
			halve_series(r->measures[e].series);
	}
	p->nr_intervals = MAX_INTERVALS / 2;
}
