// SPDX-License-Identifier: GPL-2.0
/* A recording grows by one interval at a time, in bounded memory. */
#include <stdlib.h>

#include "model/interval.h"
#include "model/recording.h"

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

static void halve(s64 *series)
{
	for (size_t i = 0; i < MAX_INTERVALS; i++)
		series[i] = i < MAX_INTERVALS / 2 ? series[2 * i] + series[2 * i + 1] : 0;
}

/* Make room in a full recording by joining its intervals in pairs. */
void recording_halve(struct profile *p)
{
	halve(p->intervals);
	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (r->kind != ROW_REGION)
			continue;
		halve(r->call_series);
		halve(r->op_series);
		for (size_t e = 0; e < p->nr_events; e++)
			halve(r->measures[e].series);
	}
	p->nr_intervals = MAX_INTERVALS / 2;
}
