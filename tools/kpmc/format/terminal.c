// SPDX-License-Identifier: GPL-2.0
/* The report for a terminal. */
#include <stdlib.h>

#include "dict.h"
#include "format/calls.h"
#include "format/drops.h"
#include "format/format.h"
#include "format/notes.h"
#include "format/omitted.h"
#include "format/text.h"
#include "format/why.h"

#define HISTOGRAM_LINES	12

/* The histograms of more regions, or more functions, than this would bury the tables. */
#define MAX_DRAWN	8

static void comment(FILE *out, const char *text)
{
	fputs("# ", out);
	text_put(out, text);
	fputc('\n', out);
}

static void print_heading(FILE *out, const struct profile *p)
{
	char *summary = view_summary(p), *machine = view_machine(p);

	comment(out, summary);
	if (machine)
		comment(out, machine);
	free(summary);
	free(machine);
}

static void print_notes(FILE *out, const struct profile *p)
{
	json_t *notes = notes_of(p), *item;
	size_t i;

	omitted_note_clean(notes, p);
	json_array_foreach(notes, i, item) {
		if (!i)
			fputc('\n', out);
		comment(out, json_string_value(item));
	}
	json_decref(notes);
}

static bool print_and_free(FILE *out, struct table *t)
{
	bool any = t->nr_lines;

	if (any) {
		fputc('\n', out);
		table_print(out, t);
	}
	table_free(t);
	return any;
}

static void print_slow_calls(FILE *out, const struct why *why)
{
	json_t *sentence;
	size_t i;

	for (size_t n = 0; n < why->nr_rows; n++) {
		const struct why_row *w = &why->rows[n];

		fputc('\n', out);
		text_put(out, w->title);
		fputc('\n', out);
		json_array_foreach(w->sentences, i, sentence) {
			text_put(out, json_string_value(sentence));
			fputc('\n', out);
		}
		table_print(out, &w->calls);
	}
	if (why->more)
		comment(out, why->more);
}

static void print_histogram(FILE *out, const struct row *r, const char *event,
			    const struct measure *m)
{
	char *label = row_label(r);
	struct table t = {};

	t.title = xasprintf("%s: %s per call (min %s, p50 %s, p99 %s, max %s; floor %s)",
			    label, view_unit(event), figure_count(m->min).s, figure_count(m->p50).s,
			    figure_count(m->p99).s, figure_count(m->max).s,
			    figure_count(m->floor).s);
	drops_remark(&t.title, r);
	view_histogram(&t, m, HISTOGRAM_LINES);
	print_and_free(out, &t);
	free(label);
}

/* Whether too many of the attached functions, or else of the regions, had calls. */
static bool are_many(const struct profile *p, bool functions)
{
	json_t *names = json_object();
	bool many;

	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (r->kind == ROW_REGION && r->calls && !!row_function(r) == functions)
			dict_mark(names, r->region);
	many = json_object_size(names) > MAX_DRAWN;
	json_decref(names);
	return many;
}

static void print_histograms(FILE *out, const struct view *v)
{
	const struct profile *p = v->profile;
	bool no_functions = !v->all_plots && are_many(p, true);
	bool no_regions = !v->all_plots && are_many(p, false);

	if ((no_functions || no_regions) && !v->no_plots)
		comment(out, "for a row's histograms: kpmc report FILE ROW; for all: --histograms");
	for (struct row *r = p->rows; r != rows_end(p); r++)
		for (size_t e = 0; e < row_nr_events(p, r); e++)
			if (view_draws(v, r, e) && !(row_function(r) ? no_functions : no_regions))
				print_histogram(out, r, row_event(p, r, e), &r->measures[e]);
}

void format_table(FILE *out, const struct view *v)
{
	static void (* const views[])(struct table *, const struct view *) = {
		calls_by_self, calls_table, view_regions, view_latencies, view_tasks, view_vm,
		view_benches,
	};
	const struct profile *p = v->profile;
	bool any = false;

	print_heading(out, p);
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		struct table t = {};

		views[i](&t, v);
		any |= print_and_free(out, &t);
	}
	if (!any)
		fputs("\nNothing was measured.\n", out);
	if (v->why)
		print_slow_calls(out, v->why);
	print_notes(out, p);
	print_histograms(out, v);
}
