// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's counts only grow, so an interval is the difference of two
 * snapshots, plus the final figures of the rows that were emptied or removed
 * between them. A recording is the sum of its intervals, and also keeps each
 * interval's totals for the statistics.
 */
#include <stdlib.h>

#include "model/instances.h"
#include "model/interval.h"
#include "model/paths.h"
#include "model/slowest.h"

/* Whether latency regions can be subtracted. Events and read methods do not affect them. */
bool interval_same_boot(const struct profile *old, const struct profile *new)
{
	return old->boot_id && same(old->boot_id, new->boot_id) && new->time_ns >= old->time_ns;
}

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
	return paths_conflict(old->shape, new->shape) ? "kpmc was loaded again" : NULL;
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

/* A maximum may be only an upper bound. Of two that are equal, an exact one counts. */
static void raise_max(s64 *max, bool *is_bound, s64 other, bool other_is_bound)
{
	if (other > *max || (other == *max && !other_is_bound)) {
		*max = other;
		*is_bound = other_is_bound;
	}
}

static void add_measure(struct measure *total, const struct measure *more)
{
	total->floor = more->floor;
	total->sum = add_counts(total->sum, more->sum);
	total->self = add_counts(total->self, more->self);
	total->has_self |= more->has_self;
	if (more->min != NONE && (total->min == NONE || more->min < total->min))
		total->min = more->min;
	raise_max(&total->max, &total->max_is_bound, more->max, more->max_is_bound);
	histogram_add(&total->histogram, &more->histogram);
	set_percentiles(total);
}

/* Whether there was something to count, and the event did not count it. */
static bool event_missed_calls(const struct row *r, size_t event)
{
	return !r->measures[event].measured && (r->calls || r->kind == ROW_VM);
}

static s64 add_or_subtract(s64 a, s64 b, bool subtract)
{
	if (!subtract)
		return add_counts(a, b);
	if (__builtin_sub_overflow(a, b, &a))
		die("a difference does not fit in 63 bits");
	return a;
}

/*
 * A caller's sums may fall without a restart, since calls below the floor count as negative.
 * The difference is then kept negative, so that the intervals still add up.
 */
static void merge_callers(struct row *r, const struct row *other, size_t nr_events, bool subtract)
{
	r->has_callers |= other->has_callers;
	r->inner_calls = add_or_subtract(r->inner_calls, other->inner_calls, subtract);
	r->unmeasured_calls = add_or_subtract(r->unmeasured_calls, other->unmeasured_calls,
					      subtract);
	for (size_t i = 0; i < other->nr_callers; i++) {
		const struct caller *from = &other->callers[i];
		struct caller *to = row_caller(r, from->name);

		to->calls = add_or_subtract(to->calls, from->calls, subtract);
		for (size_t e = 0; e < nr_events; e++)
			to->sums[e] = add_or_subtract(to->sums[e], from->sums[e], subtract);
	}
}

/* A path's figures may fall as a caller's do. */
static void merge_paths(struct row *r, const struct row *other, size_t nr_events, bool subtract)
{
	r->has_paths |= other->has_paths;
	for (size_t i = 0; i < other->nr_paths; i++) {
		const struct path *from = &other->paths[i];
		struct path *to = row_path(r, from->id);

		to->calls = add_or_subtract(to->calls, from->calls, subtract);
		to->skipped = add_or_subtract(to->skipped, from->skipped, subtract);
		for (size_t e = 0; e < nr_events; e++) {
			to->sums[e] = add_or_subtract(to->sums[e], from->sums[e], subtract);
			to->selves[e] = add_or_subtract(to->selves[e], from->selves[e], subtract);
		}
	}
}

static void add_off_cpu(struct off_cpu *total, const struct off_cpu *more)
{
	total->unknown |= more->unknown;
	total->calls = add_counts(total->calls, more->calls);
	total->sum = add_counts(total->sum, more->sum);
	raise_max(&total->max, &total->max_is_bound, more->max, more->max_is_bound);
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
	merge_callers(total, more, nr_events, false);
	merge_paths(total, more, nr_events, false);
	add_off_cpu(&total->off_cpu, &more->off_cpu);
	total->calls = add_counts(total->calls, more->calls);
	total->ops = add_counts(total->ops, more->ops);
	total->bytes = add_counts(total->bytes, more->bytes);
	total->has_bytes |= more->has_bytes;
	total->has_waits |= more->has_waits;
	total->restarts += more->restarts;
}

/* A minimum or maximum cannot be subtracted, so take them from the buckets that remain. */
static bool subtract_measure(struct measure *m, const struct measure *old)
{
	struct histogram *h = &m->histogram;

	if (!histogram_subtract(h, &old->histogram) ||
	    __builtin_sub_overflow(m->sum, old->sum, &m->sum) ||
	    __builtin_sub_overflow(m->self, old->self, &m->self))
		return false;
	if (h->nr) {
		s64 min = m->min, max = m->max;

		m->min = clamp_known(h->buckets[0].low, min, max);
		m->max = clamp_known(h->buckets[h->nr - 1].high, min, max);
		m->max_is_bound |= max <= old->max;
	} else {
		m->min = NONE;
		m->max = NONE;
	}
	set_percentiles(m);
	return true;
}

/*
 * Waits have no buckets. The longest is known if it set a new record, or was the
 * only one. Otherwise it is at most the old record, and at most their sum.
 */
static bool subtract_off_cpu(struct off_cpu *off, const struct off_cpu *old)
{
	off->unknown |= old->unknown;
	off->calls -= old->calls;
	off->sum -= old->sum;
	off->max_is_bound = off->calls > 1 && (off->max_is_bound || off->max <= old->max);
	if (off->max > off->sum)
		off->max = off->sum;
	return off->calls >= 0 && off->sum >= 0;
}

/* Returns false, leaving @r half changed, if @old cannot be an earlier state of it. */
static bool subtract_row(struct row *r, const struct row *old, size_t nr_events)
{
	r->calls -= old->calls;
	r->ops -= old->ops;
	r->bytes -= old->bytes;
	if (r->calls < 0 || r->ops < 0 || r->bytes < 0)
		return false;
	if (!subtract_off_cpu(&r->off_cpu, &old->off_cpu))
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
	merge_callers(r, old, nr_events, true);
	merge_paths(r, old, nr_events, true);
	return true;
}

static void clear_row(struct row *r, size_t nr_events)
{
	r->calls = 0;
	r->ops = 0;
	r->bytes = 0;
	r->inner_calls = 0;
	r->unmeasured_calls = 0;
	r->off_cpu = (struct off_cpu){ r->off_cpu.unknown, .series = r->off_cpu.series };
	for (size_t i = 0; i < r->nr_callers; i++)
		r->callers[i] = (struct caller){ r->callers[i].name };
	for (size_t i = 0; i < r->nr_paths; i++)
		r->paths[i] = (struct path){ r->paths[i].id };
	for (size_t i = 0; i < r->nr_drops; i++)
		r->drops[i].count = 0;
	for (size_t e = 0; e < nr_events; e++) {
		struct measure *m = &r->measures[e];

		histogram_free(&m->histogram);
		m->sum = 0;
		m->self = 0;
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

/* Whether @new is another task than @old, which has exited and left it its pid. */
static bool pid_was_reused(const struct profile *p, const struct row *old, const struct row *new)
{
	bool fell = new->calls < old->calls;

	if (old->kind != ROW_TASK || old->pid == NONE || old->epoch != new->epoch)
		return false;
	for (size_t e = 0; e < p->nr_events; e++)
		fell |= new->measures[e].measured && new->measures[e].sum < old->measures[e].sum;
	return fell;
}

/*
 * Add the difference of the row that is named as @like is. Without final figures, a row
 * that has a new epoch started from zero, and its calls just before that are unknown.
 */
static void add_difference(struct profile *p, const struct row *like, const struct profile *old,
			   const struct profile *new, const struct profile *finals)
{
	const struct row *before = profile_find(old, like), *after = profile_find(new, like);
	const struct row *final = finals ? profile_find(finals, like) : NULL;
	struct row *r = profile_add(p, like);
	size_t nr_events = row_nr_events(p, r);

	if (final) {
		interval_add_row(r, final, nr_events);
		r->total |= final->total;
	}
	if (after)
		interval_add_row(r, after, nr_events);
	if (!before || pid_was_reused(p, before, like))
		return;
	if (final || (before->epoch == like->epoch && before->pid == like->pid))
		subtract_or_clear(r, before, nr_events);
	else /* A region's row that had no calls is not in the news, and has lost nothing. */
		r->restarts = !finals || r->kind != ROW_REGION || before->calls;
}

/* Add to @scratch what a stage's @total has beyond its instances. NULL if they do not add up. */
static struct row *own_laps(struct profile *scratch, const struct profile *p,
			    const struct row *total)
{
	struct row *own = profile_add(scratch, total);

	interval_add_row(own, total, row_nr_events(p, own));
	/* Before the first instance, the stage is no total, and would count as its own part. */
	for (struct row *part = p->rows; total->total && part != rows_end(p); part++)
		if (row_is_part(part, total) && !subtract_row(own, part, row_nr_events(p, own)))
			return NULL;
	return own;
}

/*
 * The laps of a region's own spans have neither a row nor an epoch. If they seem
 * to have fallen, leave them out: that the total restarted is noted in any case.
 */
static void add_own_laps(struct row *total, const struct profile *old, const struct profile *new)
{
	struct profile *old_scratch = profile_new_like(old), *new_scratch = profile_new_like(new);
	struct row *before = own_laps(old_scratch, old, profile_find(old, total));
	struct row *after = own_laps(new_scratch, new, profile_find(new, total));

	if (before && after && subtract_row(after, before, row_nr_events(new, total)))
		interval_add_row(total, after, row_nr_events(new, total));
	profile_free(old_scratch);
	profile_free(new_scratch);
}

/*
 * A total does not start from zero when it is new or has a new epoch: it keeps
 * the parts that were not reset or removed. Add up their differences instead.
 */
static void rebuild_total(struct profile *p, struct row *total, const struct profile *old,
			  const struct profile *new, const struct profile *finals)
{
	const struct row *before = profile_find(old, total);

	/* A stage that has final figures is right already. */
	if (finals && profile_find(finals, total))
		return;
	/* A stage that is new is one of a new region, and all its parts are new. */
	if (total->stage && !before)
		return;
	if (before && before->epoch == total->epoch &&
	    !(finals && !total->stage && instances_find_own(finals, total)))
		return;
	clear_row(total, row_nr_events(p, total));
	total->restarts = 0;
	for (struct row *part = p->rows; part != rows_end(p); part++)
		if (row_is_part(part, total))
			interval_add_row(total, part, row_nr_events(p, total));
	if (total->stage)
		add_own_laps(total, old, new);
	total->restarts = (before && !finals) || total->restarts;
}

/*
 * When a task exits, the kernel adds all its counts to the row "(exited)".
 * Subtract the part that earlier intervals already showed under the task's name.
 */
static void discount_exited(struct profile *p, const struct profile *old, const struct profile *new)
{
	struct row like = { .kind = ROW_TASK, .name = (char *)EXITED_TASKS, .pid = NONE };

	for (struct row *r = old->rows; r != rows_end(old); r++) {
		const struct row *later = r->kind == ROW_TASK ? profile_find(new, r) : r;
		struct row *exited;

		if (later && !pid_was_reused(p, r, later))
			continue;
		like.core_type = r->core_type;
		exited = profile_find(p, &like);
		if (exited && r->epoch == exited->epoch)
			subtract_or_clear(exited, r, p->nr_events);
	}
}

/*
 * The snapshots must be of the same boot, and have all their rows. If there is
 * an interval_mismatch(), the result has only the latency regions.
 * @finals is from news_finals(), or NULL if the snapshots are not a session's.
 */
struct profile *interval_since(const struct profile *old, const struct profile *new,
			       const struct profile *finals)
{
	struct profile *p = profile_new_like(new);
	bool alike = old == new || !interval_mismatch(old, new);

	p->intervals = xcalloc(1, sizeof(*p->intervals));
	p->intervals[p->nr_intervals++] = new->time_ns - old->time_ns;
	for (struct row *r = new->rows; r != rows_end(new); r++)
		if (alike || r->latency)
			add_difference(p, r, old, new, finals);
	for (size_t i = 0; finals && i < finals->nr_rows; i++) {
		const struct row *r = &finals->rows[i];

		if ((alike || r->latency) && !profile_find(new, r))
			add_difference(p, r, old, new, finals);
	}
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (r->total)
			rebuild_total(p, r, old, new, finals);
	/* The kernel has no total for instances that have all gone. */
	if (finals && finals->nr_rows)
		instances_add_totals(p);
	discount_exited(p, old, new);
	return p;
}

struct profile *interval_between(const struct profile *old, const struct profile *new)
{
	return interval_since(old, new, NULL);
}

static void add_series(s64 *total, const s64 *more, size_t length)
{
	for (size_t i = 0; total && more && i < length; i++)
		total[i] = add_counts(total[i], more[i]);
}

/* Add one row of @p to another, with its series if it has any. */
void recording_add_row(const struct profile *p, struct row *total, const struct row *more)
{
	s64 restarts = total->restarts > more->restarts ? total->restarts : more->restarts;

	interval_add_row(total, more, row_nr_events(p, total));
	total->restarts = restarts;
	add_series(total->call_series, more->call_series, p->nr_intervals);
	add_series(total->op_series, more->op_series, p->nr_intervals);
	add_series(total->byte_series, more->byte_series, p->nr_intervals);
	add_series(total->off_cpu.series, more->off_cpu.series, p->nr_intervals);
	if (more->off_cpu.sum && !more->off_cpu.series) {
		free(total->off_cpu.series);
		total->off_cpu.series = NULL;
	}
	for (size_t e = 0; e < row_nr_events(p, total); e++)
		add_series(total->measures[e].series, more->measures[e].series, p->nr_intervals);
}

static void add_row(struct profile *p, const struct row *model)
{
	struct row *r = profile_add(p, model), *own;

	if (r->kind == ROW_REGION)
		row_alloc_series(p, r, MAX_INTERVALS);
	/* A total appears with the first instance. Until then the region's own row was all. */
	own = row_is_all(r) ? instances_find_own(p, r) : NULL;
	if (own) {
		recording_add_row(p, r, own);
		r->slowest = json_copy(own->slowest);
	}
}

/* An empty recording, with the regions of the snapshot @first that are @wanted. */
struct profile *recording_new(const struct profile *first,
			      bool (*wanted)(const struct row *, const void *), const void *data)
{
	struct profile *p = profile_new_like(first);

	json_decref(p->shape);
	p->shape = json_copy(first->shape);
	p->is_recording = true;
	p->intervals = xcalloc(MAX_INTERVALS, sizeof(*p->intervals));
	for (struct row *r = first->rows; r != rows_end(first); r++)
		if (r->kind == ROW_REGION && wanted(r, data))
			add_row(p, r);
	return p;
}

/* @more is what @r did in the recording's last interval, or in a part of that. */
static void extend_row(struct profile *p, struct row *r, const struct row *more)
{
	size_t i = p->nr_intervals - 1;

	interval_add_row(r, more, row_nr_events(p, r));
	if (more->restarts) {
		r->restarts -= r->restarted_in == p->nr_intervals;
		r->restarted_in = p->nr_intervals;
	}
	r->epoch = more->epoch;
	r->sample = more->sample;
	r->total |= more->total;
	if (r->kind != ROW_REGION) {
		free(r->name);
		r->name = xstrdup(more->name);
		return;
	}
	r->call_series[i] += more->calls;
	r->op_series[i] += more->ops;
	r->byte_series[i] += more->bytes;
	r->off_cpu.series[i] += more->off_cpu.sum;
	for (size_t e = 0; e < row_nr_events(p, r); e++) {
		struct measure *m = &r->measures[e];

		m->series[i] += more->measures[e].sum;
		if (!m->has_self)
			continue;
		if (!m->self_series)
			m->self_series = xcalloc(MAX_INTERVALS, sizeof(*m->self_series));
		m->self_series[i] += more->measures[e].self;
	}
}

/*
 * Add @interval to the recording's last. A row that is in the recording stays in it,
 * even if it is no longer @wanted.
 */
void recording_add(struct profile *p, const struct profile *interval,
		   bool (*wanted)(const struct row *, const void *), const void *data)
{
	struct row *more;

	for (more = interval->rows; more != rows_end(interval); more++)
		if (wanted(more, data) && !profile_find(p, more))
			add_row(p, more);

	p->intervals[p->nr_intervals - 1] += interval->intervals[0];
	p->time_ns = interval->time_ns;
	json_object_update(p->shape, interval->shape);
	for (more = interval->rows; more != rows_end(interval); more++) {
		struct row *all = more->parent ? NULL : instances_find_all(p, more);
		struct row *r = profile_find(p, more);

		if (r)
			extend_row(p, r, more);
		/* A driver that was loaded again has no total until it adds an instance. */
		if (all && !profile_find(interval, all))
			extend_row(p, all, more);
	}
}

/*
 * The kernel's maximum may be from before the recording, which then knows only the bucket of
 * its highest call. The highest of the kept calls, which must be in order, says where in it.
 */
void recording_narrow_max(const struct profile *p, struct row *r)
{
	double highest = call_cost(json_array_get(r->slowest, 0), row_event(p, r, 0));
	struct measure *m = &r->measures[0];
	const struct histogram *h = &m->histogram;

	if (!m->max_is_bound || !h->nr ||
	    !(highest >= h->buckets[h->nr - 1].low && highest <= m->max))
		return;
	m->max = highest;
	m->max_is_bound = false;
	m->min = clamp_known(m->min, NONE, m->max);
	set_percentiles(m);
}

static void halve_series(s64 *series)
{
	for (size_t i = 0; i < MAX_INTERVALS; i++)
		series[i] = i < MAX_INTERVALS / 2 ? series[2 * i] + series[2 * i + 1] : 0;
}

/* Make room in a full recording by joining its intervals in pairs. */
static void recording_halve(struct profile *p)
{
	halve_series(p->intervals);
	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (r->kind != ROW_REGION)
			continue;
		r->restarted_in = 0;
		halve_series(r->call_series);
		halve_series(r->op_series);
		halve_series(r->byte_series);
		halve_series(r->off_cpu.series);
		for (size_t e = 0; e < row_nr_events(p, r); e++) {
			halve_series(r->measures[e].series);
			if (r->measures[e].self_series)
				halve_series(r->measures[e].self_series);
		}
	}
	p->nr_intervals = MAX_INTERVALS / 2;
}

/* Start an empty interval. */
void recording_next_interval(struct profile *p)
{
	if (p->nr_intervals == MAX_INTERVALS)
		recording_halve(p);
	p->nr_intervals++;
}
