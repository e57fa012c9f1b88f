// SPDX-License-Identifier: GPL-2.0
/* The sentences around a table of verdicts: what moved, what differs, and what to do next. */
#include <math.h>
#include <stdlib.h>

#include "format/explain.h"
#include "format/view.h"
#include "model/save.h"
#include "stats/verdict.h"

/* How many lines of one kind stand beside a table. JSON has all of them, with their rows. */
#define MAX_LINES	12

/* A cost below the floor reads 0. */
double explain_cost(double value)
{
	return value < 0 ? 0 : value;
}

/* NAN if a percentage has no meaning. */
double explain_percent(const struct estimate *e, double difference)
{
	return e->relative ? 100 * difference / e->old : NAN;
}

struct figure explain_change(const struct estimate *e, double difference)
{
	struct figure f = { "n/a" };

	if (isfinite(explain_percent(e, difference)))
		snprintf(f.s, sizeof(f.s), "%+.1f%%", explain_percent(e, difference));
	else if (isfinite(difference))
		snprintf(f.s, sizeof(f.s), "%+.3g", difference);
	return f;
}

/* Frees @text, which may be NULL. */
void explain_add(json_t *lines, char *text)
{
	if (text)
		save_push(lines, save_text(text));
	free(text);
}

static void append_step(char **text, const char *what, double old, double new)
{
	append(text, "%s %s -> %s", what, figure_real(explain_cost(old)).s,
	       figure_real(explain_cost(new)).s);
}

/* Each of the next six returns an allocated sentence about @c, or NULL if none is needed. */
static char *what_moved(const struct comparison *c)
{
	static const char * const names[] = { "the typical cost", "the mean", "the tail" };
	const struct tail *tail = &c->tail;
	char *text = NULL;

	if (c->baseline)
		return NULL;
	for (int aspect = 0; aspect < NR_ASPECTS; aspect++) {
		bool last = aspect == ASPECT_TAIL || !c->moved[ASPECT_TAIL];

		if (c->moved[aspect])
			append(&text, "%s%s", !text ? "" : last ? " and " : ", ", names[aspect]);
	}
	if (!text)
		return NULL;
	append_step(&text, " moved: typical", c->typical.old, c->typical.new);
	append_step(&text, ", mean", c->mean.old, c->mean.new);
	if (c->moved[ASPECT_TAIL]) {
		append_step(&text, "; a call's p99", tail->p99[OLD], tail->p99[NEW]);
		append_step(&text, ", max", tail->max[OLD], tail->max[NEW]);
	}
	return text;
}

static char *how_load_differs(const struct comparison *c)
{
	const struct load *old = &c->load[OLD], *new = &c->load[NEW];
	char *text = NULL;

	if (!verdict_load_differs(c) && c->reason != REASON_LOAD)
		return NULL;
	append_step(&text, "the load differs: operations per call (batch)", old->batch, new->batch);
	if (!verdict_load_differs(c))
		append_step(&text, ", their relative spread", old->spread, new->spread);
	if (old->size > 0 && new->size > 0)
		append_step(&text, ", bytes per operation", old->size, new->size);
	return text;
}

static char *how_cost_divides(const struct comparison *c)
{
	const struct load *old = &c->load[OLD], *new = &c->load[NEW];
	char *text = NULL;

	if (!verdict_load_differs(c) || isnan(old->call_cost) || isnan(new->call_cost))
		return NULL;
	append_step(&text, "a call costs", old->call_cost, new->call_cost);
	append_step(&text, ", and each operation", old->op_cost, new->op_cost);
	return text;
}

static void append_waits(char **text, const struct waits *w, const char *side)
{
	append(text, "%.0f of %.0f %s calls", w->waited, w->calls, side);
	if (w->waited)
		append(text, ", for %.0f ns on average,", w->sum / w->waited);
}

static char *who_waited(const struct comparison *c)
{
	char *text = NULL;

	if (!same(c->event, WAIT_EVENT))
		return NULL;
	append_waits(&text, &c->waits[OLD], "old");
	append(&text, " and ");
	append_waits(&text, &c->waits[NEW], "new");
	append(&text, " waited off the CPU");
	return text;
}

static char *why_waits_are_unjudged(const struct comparison *c)
{
	char *text = NULL;

	if (!c->waits[OLD].unknown || c->waits[NEW].unknown || !c->waits[NEW].beyond_chance)
		return NULL;
	append_waits(&text, &c->waits[NEW], "new");
	append(&text, " waited off the CPU; that is not judged, since an old file has no off_cpu");
	return text;
}

static void append_drops(char **text, const struct drops *drops, const char *side)
{
	const char *reason, *separator = " (";
	json_t *count;

	append(text, "%.1f%% of the %s spans", 100 * drops_share(drops), side);
	json_object_foreach(drops->reasons, reason, count) {
		append(text, "%s%lld %s", separator, (s64)json_integer_value(count), reason);
		separator = ", ";
	}
	if (drops->reasons)
		append(text, ")");
}

static char *what_was_dropped(const struct comparison *c)
{
	char *text;

	if (!drops_matter(c))
		return NULL;
	text = xstrdup("dropped ");
	append_drops(&text, &c->drops[OLD], "old");
	append(&text, " and ");
	append_drops(&text, &c->drops[NEW], "new");
	return text;
}

json_t *explain_row(const struct comparison *c)
{
	json_t *lines = must(json_array());

	explain_add(lines, what_moved(c));
	explain_add(lines, how_load_differs(c));
	explain_add(lines, how_cost_divides(c));
	explain_add(lines, who_waited(c));
	explain_add(lines, why_waits_are_unjudged(c));
	explain_add(lines, what_was_dropped(c));
	return lines;
}

/* Add the sentence of each comparison that has one; with @per_row, once for all its events. */
static void add_each(json_t *lines, const struct comparisons *all,
		     char *(*sentence)(const struct comparison *), bool per_row)
{
	const char *last = NULL;
	size_t nr = 0;

	for (struct comparison *c = all->list; c != list_end(all); c++) {
		char *text = per_row && (c->is_self || same(c->name, last)) ? NULL : sentence(c);

		if (!text)
			continue;
		last = c->name;
		if (nr++ < MAX_LINES)
			explain_add(lines, per_row ? xasprintf("%s: %s", c->name, text) :
					   xasprintf("%s, %s: %s", c->name, view_unit(c->event),
						     text));
		free(text);
	}
	if (nr > MAX_LINES)
		explain_add(lines, xasprintf("likewise %zu more; choose rows with GLOB to see them",
					     nr - MAX_LINES));
}

/* What the figures of a side lack. */
void explain_warnings(json_t *lines, const struct comparisons *all)
{
	add_each(lines, all, why_waits_are_unjudged, true);
	add_each(lines, all, what_was_dropped, true);
}

json_t *explain_rows(const struct comparisons *all)
{
	json_t *lines = must(json_array());

	add_each(lines, all, what_moved, false);
	add_each(lines, all, who_waited, true);
	add_each(lines, all, how_load_differs, true);
	add_each(lines, all, how_cost_divides, false);
	return lines;
}

static void add_once(json_t *lines, const char *text)
{
	json_t *line;
	size_t i;

	json_array_foreach(lines, i, line)
		if (same(json_string_value(line), text))
			return;
	explain_add(lines, xstrdup(text));
}

/* Each piece of advice once, after @first, which may be NULL. */
json_t *explain_advice(const struct comparisons *all, const char *first)
{
	json_t *lines = must(json_array());

	add_once(lines, first);
	for (struct comparison *c = all->list; c != list_end(all); c++)
		add_once(lines, verdict_advice(c));
	return lines;
}
