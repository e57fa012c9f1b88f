// SPDX-License-Identifier: GPL-2.0
/* The tables that describe a profile to people. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/text.h"
#include "format/view.h"
#include "model/ratio.h"

#define BAR_WIDTH	40

/* What an event's figures count. */
const char *view_unit(const char *event)
{
	return same(event, "time") ? "ns" : event;
}

bool view_draws(const struct view *v, const struct row *r, size_t event)
{
	return !v->no_plots && r->kind == ROW_REGION && r->calls && r->measures[event].measured &&
	       (!v->only_event || same(row_event(v->profile, r, event), v->only_event));
}

static void ratio_columns(struct table *t, const struct ratios *ratios)
{
	for (size_t i = 0; i < ratios->nr; i++)
		table_column(t, false, "%s", ratios->list[i].name)->rank = RANK_DETAIL;
}

/* The @chosen event is the one that the user asked for. Most lists have two. */
static enum rank event_rank(size_t event, size_t chosen)
{
	if (event == chosen)
		return RANK_KEY;
	return event < 2 ? RANK_USUAL : RANK_OTHER_EVENT;
}

static void ratio_cells(struct table *t, const struct ratios *ratios, const struct profile *p,
			const struct row *r)
{
	for (size_t i = 0; i < ratios->nr; i++)
		table_real(t, ratio_of_row(&ratios->list[i], p, r));
}

/* A rate is of the calls made, so it is scaled by the sampling period. */
static void total_cell(struct table *t, const struct view *v, s64 total, s64 sample)
{
	if (!v->rates)
		table_count(t, total);
	else if (total == NONE)
		table_rate(t, NAN);
	else
		table_rate(t, (double)total * sample / profile_seconds(v->profile));
}

static char *region_state(const struct row *r)
{
	if (!r->enabled)
		return xstrdup("off");
	return r->sample > 1 ? xasprintf("1/%lld", r->sample) : NULL;
}

/* What a table of regions has. Latency regions get a table of their own. */
struct region_columns {
	bool latency, bytes, waits, state, filter, tracer;
	bool drops, many_drops;
	bool uncalled;		/* also attached functions that had no calls */
	const char * const *events;
	size_t nr_events;
	size_t event;		/* that of the percentiles */
	struct ratios ratios;
};

static bool is_listed(const struct region_columns *c, const struct row *r)
{
	return r->kind == ROW_REGION && r->latency == c->latency && !r->unused &&
	       (c->uncalled || !row_is_uncalled(r));
}

static void wait_cells(struct table *t, const struct view *v, const struct row *r)
{
	const struct off_cpu *off = &r->off_cpu;

	total_cell(t, v, off->unknown ? NONE : off->calls, r->sample);
	table_count(t, row_waited(r) ? off->sum / off->calls : NONE);
	if (row_waited(r) && off->max_is_bound)
		table_bound(t, off->max);
	else
		table_count(t, row_waited(r) ? off->max : NONE);
}

static void region_line(struct table *t, const struct view *v, const struct region_columns *c,
			const struct row *r)
{
	const struct measure *m = &r->measures[c->event];
	bool known = m->measured && r->calls;

	table_line(t, r);
	table_take(t, row_label(r));
	total_cell(t, v, r->calls, r->sample);
	total_cell(t, v, r->ops, r->sample);
	if (c->bytes)
		total_cell(t, v, r->has_bytes ? r->bytes : NONE, r->sample);
	for (size_t e = 0; e < c->nr_events; e++) {
		table_real(t, row_per(r, e, r->ops));
		if (c->bytes)
			table_real(t, row_per(r, e, r->bytes));
	}
	ratio_cells(t, &c->ratios, v->profile, r);
	table_count(t, known ? m->p50 : NONE);
	table_count(t, known ? m->p99 : NONE);
	table_count(t, known ? m->max : NONE);
	total_cell(t, v, row_dropped(r), 1);
	if (c->waits)
		wait_cells(t, v, r);
	if (c->state)
		table_take(t, region_state(r));
	if (c->filter)
		table_take(t, filter_text(&r->filter));
	if (c->tracer)
		table_text(t, r->tracer);
}

static void region_titles(struct table *t, const struct view *v, const struct region_columns *c)
{
	enum rank drops = c->many_drops ? RANK_KEY : c->drops ? RANK_DETAIL : RANK_SPARE;
	const char *per = v->rates ? "/s" : "";

	table_column(t, true, "region");
	table_column(t, false, "calls%s", per)->rank = RANK_KEY;
	table_column(t, false, "ops%s", per)->rank = RANK_DETAIL;
	if (c->bytes)
		table_column(t, false, "bytes%s", per)->rank = RANK_OTHER_EVENT;
	for (size_t e = 0; e < c->nr_events; e++) {
		const char *unit = view_unit(c->events[e]);

		table_column(t, false, "%s/op", unit)->rank = event_rank(e, c->event);
		if (c->bytes)
			table_column(t, false, "%s/byte", unit)->rank =
				e == c->event ? RANK_OTHER_EVENT : RANK_SPARE;
	}
	ratio_columns(t, &c->ratios);
	table_column(t, false, "p50")->rank = RANK_USUAL;
	table_column(t, false, "p99")->rank = RANK_USUAL;
	table_column(t, false, "max")->rank = RANK_DETAIL;
	table_column(t, false, "dropped%s", per)->rank = drops;
	if (c->waits) {
		table_column(t, false, "waited%s", per)->rank = RANK_USUAL;
		table_column(t, false, "wait-mean")->rank = RANK_USUAL;
		table_column(t, false, "wait-max")->rank = RANK_DETAIL;
	}
	if (c->state)
		table_column(t, true, "sampling")->rank = RANK_USUAL;
	if (c->filter) {
		struct column *filter = table_column(t, true, "filter");

		filter->rank = RANK_KEY;
		filter->stand_in = "yes";
	}
	if (c->tracer)
		table_column(t, true, "other tracer");
}

static void region_table(struct table *t, const struct view *v, struct region_columns *c)
{
	const struct profile *p = v->profile;
	size_t functions = 0, limit = v->max_functions ?: p->nr_rows;

	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (!is_listed(c, r))
			continue;
		c->bytes |= r->has_bytes;
		c->waits |= r->has_waits;
		c->state |= !r->enabled || r->sample > 1;
		c->filter |= filter_is_set(&r->filter);
		c->tracer |= !!r->tracer;
		c->drops |= row_dropped(r) > 0;
		c->many_drops |= row_dropped_many(r);
	}
	t->title = xasprintf("%s (p50, p99 and max are %s per call%s)",
			     c->latency ? "Latency regions" : "Regions",
			     view_unit(c->events[c->event]),
			     c->waits ? "; a wait is a call's ns off the CPU" : "");
	region_titles(t, v, c);
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (is_listed(c, r) && (!row_function(r) || functions++ < limit))
			region_line(t, v, c, r);
	if (functions > limit)
		t->omitted = xasprintf("%zu cheaper functions are left out; %s", functions - limit,
				       "--min-share 0 shows all");
}

void view_regions(struct table *t, const struct view *v)
{
	const struct profile *p = v->profile;
	struct region_columns c = {
		.events = p->events, .nr_events = p->nr_events, .event = v->event,
		/* The lines of a live table should not come and go. */
		.uncalled = v->rates,
	};

	ratios_of_profile(&c.ratios, p);
	region_table(t, v, &c);
}

void view_latencies(struct table *t, const struct view *v)
{
	static const char * const events[] = { LATENCY_EVENT };
	struct region_columns c = { .latency = true, .events = events, .nr_events = 1 };

	region_table(t, v, &c);
}

static void view_totals(struct table *t, const struct view *v, enum row_kind kind)
{
	const struct profile *p = v->profile;
	const char *per = v->rates ? "/s" : "";
	struct ratios ratios;
	struct column *pid;

	ratios_of_profile(&ratios, p);
	table_column(t, true, kind == ROW_TASK ? "task" : "side");
	pid = table_column(t, false, "pid");
	pid->rank = RANK_KEY;
	pid->is_exact = true;
	if (kind == ROW_TASK)
		table_column(t, false, "switches%s", per)->rank = RANK_USUAL;
	for (size_t e = 0; e < p->nr_events; e++)
		table_column(t, false, "%s%s", view_unit(p->events[e]), per)->rank =
			event_rank(e, v->event);
	ratio_columns(t, &ratios);

	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (r->kind != kind)
			continue;
		table_line(t, r);
		table_take(t, row_label(r));
		if (r->pid == NONE)
			table_text(t, "-");
		else
			table_count(t, r->pid);
		if (kind == ROW_TASK)
			total_cell(t, v, r->calls, 1);
		for (size_t e = 0; e < p->nr_events; e++)
			total_cell(t, v, row_sum(r, e), 1);
		ratio_cells(t, &ratios, p, r);
	}
}

void view_tasks(struct table *t, const struct view *v)
{
	t->title = xstrdup("Tasks");
	view_totals(t, v, ROW_TASK);
	table_sort(t, 3 + v->event, false);
}

void view_vm(struct table *t, const struct view *v)
{
	t->title = xstrdup("Virtual machine");
	view_totals(t, v, ROW_VM);
}

/* The benchmarks may come from several runs, with different events. */
struct bench_columns {
	const char *events[MAX_RATIO_EVENTS];
	size_t nr_events;
	struct ratios ratios;
	bool bytes, items, shares, means;
};

static void find_bench_columns(struct bench_columns *c, const struct profile *p)
{
	for (struct bench *b = p->benches; b != benches_end(p); b++) {
		c->bytes |= b->cpus && b->bytes_per_op;
		c->items |= b->cpus && b->items_per_op;
		c->shares |= b->cpus > 1;
		for (size_t m = 0; m < b->nr_measures; m++) {
			size_t e = 0;

			c->means |= b->measures[m].mean_ops != NONE || !isnan(b->measures[m].mean);
			while (e < c->nr_events && !same(c->events[e], b->measures[m].event))
				e++;
			if (e == c->nr_events && e < ARRAY_SIZE(c->events))
				c->events[c->nr_events++] = b->measures[m].event;
		}
	}
	ratios_find(&c->ratios, c->events, c->nr_events, NULL);
}

static double bench_median(const struct bench *b, const char *event)
{
	const struct bench_measure *m = bench_measure(b, event);

	return m ? m->median : NAN;
}

/* The fewest operations behind any of its means. Work that is rarer may be missing. */
static double bench_mean_ops(const struct bench *b)
{
	double ops = NAN;

	for (const struct bench_measure *m = b->measures; m < b->measures + b->nr_measures; m++)
		if (!isnan(m->mean) && m->mean_ops > 0)
			ops = fmin(ops, m->mean_ops);
	return ops;
}

/* The figures for one of the @parts of an operation. */
static void bench_costs(struct table *t, const struct bench_columns *c, const struct bench *b,
			double parts)
{
	for (size_t e = 0; e < c->nr_events; e++) {
		const struct bench_measure *m = bench_measure(b, c->events[e]);

		table_real(t, m ? m->median / parts : NAN);
		table_real(t, m ? m->spread / parts : NAN);
		if (c->means)
			table_real(t, m ? m->mean / parts : NAN);
	}
}

static void bench_line(struct table *t, const struct bench_columns *c, const struct bench *b)
{
	table_line(t, b);
	table_take(t, bench_label(b));
	bench_costs(t, c, b, 1);
	for (size_t i = 0; i < c->ratios.nr; i++) {
		const struct ratio *r = &c->ratios.list[i];

		table_real(t, ratio_of(r, bench_median(b, c->events[r->numerator]),
				       bench_median(b, c->events[r->denominator])));
	}
	if (c->means)
		table_rate(t, bench_mean_ops(b));
	table_rate(t, b->ops_per_sec);
	if (c->bytes)
		table_rate(t, b->bytes_per_op ? b->bytes_per_op * b->ops_per_sec : NAN);
	if (c->items)
		table_rate(t, b->items_per_op ? b->items_per_op * b->ops_per_sec : NAN);
	if (c->shares && !isnan(b->min_share))
		table_take(t, xasprintf("%.0f-%.0f%%", 100 * b->min_share, 100 * b->max_share));
	if (b->items_per_op) {
		table_line(t, b);
		table_text(t, "  per item");
		bench_costs(t, c, b, b->items_per_op);
	}
}

void view_benches(struct table *t, const struct view *v)
{
	struct bench_columns c = {};

	find_bench_columns(&c, v->profile);
	t->title = xstrdup("Benchmarks (the rounds' median, +- their median absolute deviation)");
	table_column(t, true, "benchmark");
	for (size_t e = 0; e < c.nr_events; e++) {
		table_column(t, false, "%s/op", view_unit(c.events[e]));
		table_column(t, false, "+-");
		if (c.means)
			table_column(t, false, "mean");
	}
	ratio_columns(t, &c.ratios);
	if (c.means)
		table_column(t, false, "ops in mean");
	table_column(t, false, "ops/s");
	if (c.bytes)
		table_column(t, false, "bytes/s");
	if (c.items)
		table_column(t, false, "items/s");
	if (c.shares)
		table_column(t, false, "CPU shares");
	for (struct bench *b = v->profile->benches; b != benches_end(v->profile); b++)
		if (b->cpus)
			bench_line(t, &c, b);
}

void view_histogram(struct table *t, const struct measure *m, size_t lines)
{
	double total = histogram_total(&m->histogram), peak = 0;
	struct histogram h;

	histogram_coarsen(&h, &m->histogram, lines);
	for (size_t i = 0; i < h.nr; i++)
		peak = fmax(peak, h.buckets[i].count);
	table_column(t, false, "%8s", "from");
	table_column(t, false, "%8s", "to");
	table_column(t, false, "%8s", "calls");
	table_column(t, false, "%6s", "share");
	table_column(t, true, "%s", "");
	for (size_t i = 0; i < h.nr; i++) {
		const struct bucket *b = &h.buckets[i];
		char bar[BAR_WIDTH + 1] = "";

		memset(bar, '#', lround(b->count / peak * BAR_WIDTH));
		table_line(t, NULL);
		table_count(t, b->low);
		table_count(t, b->high);
		table_count(t, b->count);
		table_take(t, xasprintf("%.1f%%", 100.0 * b->count / total));
		table_text(t, *bar ? bar : ".");
	}
	histogram_free(&h);
}

/* NULL if the file does not describe its machine. */
char *view_machine(const struct profile *p)
{
	json_t *cpus = json_object_get(json_object_get(p->json, "machine"), "cpus");
	const char *host = profile_text(p, "origin", "host");
	const char *cpu = profile_text(p, "machine", "cpu");
	const char *arch = profile_text(p, "machine", "arch");
	const char *kernel = profile_text(p, "machine", "kernel");
	char *s = NULL;

	if (!cpu && !arch && !kernel)
		return NULL;
	if (host)
		append(&s, "%s: ", host);
	if (json_is_number(cpus))
		append(&s, "%.0f x ", json_number_value(cpus));
	append(&s, "%s", cpu ?: "unknown CPU");
	if (arch)
		append(&s, ", %s", arch);
	if (kernel)
		append(&s, ", Linux %s", kernel);
	return s;
}

char *view_summary(const struct profile *p)
{
	const char *date = profile_text(p, "origin", "date");
	const char *command = profile_text(p, "recording", "command");
	char *s = NULL;

	if (p->is_recording)
		append(&s, "recording of %.2f s in %zu interval%s", profile_seconds(p),
		       p->nr_intervals, p->nr_intervals == 1 ? "" : "s");
	else if (same(profile_text(p, NULL, "kind"), "benchmarks"))
		append(&s, "benchmark results");
	else
		append(&s, "snapshot");
	if (date)
		append(&s, ", %s", date);
	if (p->read)
		append(&s, ", %s reads", p->read);
	if (command)
		append(&s, ", of: %s", command);
	return s;
}
