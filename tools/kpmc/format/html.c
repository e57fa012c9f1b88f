// SPDX-License-Identifier: GPL-2.0
/* The report as one HTML file, with nothing to fetch. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/calls.h"
#include "format/drops.h"
#include "format/flame.h"
#include "format/format.h"
#include "format/notes.h"
#include "format/omitted.h"
#include "format/plot.h"
#include "format/text.h"
#include "format/why.h"
#include "model/instances.h"

/* Beyond this many, a section's plots are folded away. */
#define OPEN_SECTIONS	12

/* What a region spent outside its stages is shown from this share on. */
#define MIN_REST	0.0005

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<title>kpmc report</title>\n";

static const char style[] =
#include "format/html.css.inc"
;

static void element(FILE *out, const char *tag, const char *text)
{
	fprintf(out, "<%s>", tag);
	text_put_html(out, text);
	fprintf(out, "</%s>\n", tag);
}

static bool has_plots(const struct view *v, const struct row *r)
{
	for (size_t e = 0; e < row_nr_events(v->profile, r); e++)
		if (view_draws(v, r, e))
			return true;
	return false;
}

static void put_line(FILE *out, const struct view *v, const struct table *t,
		     const struct line *line, bool links)
{
	const struct row *r = line->data;

	fputs("<tr>", out);
	for (size_t c = 0; c < line->nr_cells; c++) {
		bool link = links && !c && has_plots(v, r);

		fputs(t->columns[c].is_text ? "<td class=\"t\">" : "<td>", out);
		if (link)
			fprintf(out, "<a href=\"#r%td\">", r - v->profile->rows);
		text_put_html(out, line->cells[c].text);
		fputs(link ? "</a></td>" : "</td>", out);
	}
	fputs("</tr>\n", out);
}

static void put_lines(FILE *out, const struct view *v, const struct table *t, bool links)
{
	fputs("<div class=\"scroll\"><table>\n<tr>", out);
	for (size_t c = 0; c < t->nr_columns; c++) {
		fputs(t->columns[c].is_text ? "<th class=\"t\">" : "<th>", out);
		text_put_html(out, t->columns[c].title);
		fputs("</th>", out);
	}
	fputs("</tr>\n", out);
	for (size_t l = 0; l < t->nr_lines; l++)
		put_line(out, v, t, &t->lines[l], links);
	fputs("</table></div>\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(t->legend); i++)
		if (t->legend[i])
			element(out, "p", t->legend[i]);
	if (t->omitted)
		element(out, "p", t->omitted);
}

static void put_table(FILE *out, const struct view *v,
		      void (*fill)(struct table *, const struct view *))
{
	struct table t = {};

	fill(&t, v);
	if (t.nr_lines) {
		element(out, "h2", t.title);
		put_lines(out, v, &t, fill == view_regions || fill == view_latencies);
	}
	table_free(&t);
}

static void put_slow_calls(FILE *out, const struct view *v)
{
	const struct why *why = v->why;
	json_t *sentence;
	size_t i;

	for (size_t n = 0; n < why->nr_rows; n++) {
		const struct why_row *w = &why->rows[n];

		element(out, "h2", w->title);
		json_array_foreach(w->sentences, i, sentence)
			element(out, "p", json_string_value(sentence));
		put_lines(out, v, &w->calls, false);
	}
	if (why->more)
		element(out, "p", why->more);
}

static void begin_figure(FILE *out, const char *event, const char *caption)
{
	fputs("<figure><figcaption>", out);
	text_put_html(out, view_unit(event));
	fprintf(out, " %s</figcaption>", caption);
}

/* Frees @label. *@count is the sections so far. */
static void begin_section(FILE *out, char *label, size_t *count, const char *heading)
{
	if (!*count)
		element(out, "h2", heading);
	fputs((*count)++ < OPEN_SECTIONS ? "<details open>" : "<details>", out);
	element(out, "summary", label);
	free(label);
}

/* For each row, the position of its first stage or, for a stage, of the next; 0 ends a list. */
static size_t *link_stages(const struct profile *p)
{
	size_t *next = xcalloc(p->nr_rows, sizeof(*next));

	for (size_t i = p->nr_rows; i-- > 1;) {
		const struct row *r = &p->rows[i];
		const struct row *whole = r->stage ? instances_find_whole(p, r) : NULL;

		if (whole && !whole->stage) {
			next[i] = next[whole - p->rows];
			next[whole - p->rows] = i;
		}
	}
	return next;
}

static void put_share(FILE *out, const char *name, double cost, double total, s64 ops)
{
	double share = 100 * cost / total;

	fputs("<tr><td class=\"t\">", out);
	text_put_html(out, name);
	fprintf(out, "</td><td>%s</td>", figure_real(ops > 0 ? cost / ops : NAN).s);
	if (isfinite(share)) {
		fprintf(out, "<td>%.1f%%</td><td class=\"share\">", share);
		fprintf(out, "<div style=\"width:%.1f%%\"></div></td>", share);
	}
	fputs("</tr>", out);
}

/* The shares are of the region, which may go on after its last stage. */
static void put_stages(FILE *out, const struct profile *p, const struct row *r, size_t e,
		       const size_t *next)
{
	double staged = 0, total;

	for (size_t i = next[r - p->rows]; i; i = next[i])
		staged += fmax(row_sum(&p->rows[i], e), 0);
	total = fmax(staged, row_sum(r, e));
	begin_figure(out, row_event(p, r, e), "by stage: per operation of the region, and share");
	fputs("<table>", out);
	for (size_t i = next[r - p->rows]; i; i = next[i])
		put_share(out, p->rows[i].stage, row_per(&p->rows[i], e, 1), total, r->ops);
	if (total - staged > MIN_REST * total)
		put_share(out, "(the rest)", total - staged, total, r->ops);
	fputs("</table></figure>\n", out);
}

/* @values over @divisors in each interval, or per second if there are none. */
static void put_course(FILE *out, const struct profile *p, const s64 *values, const s64 *divisors,
		       double scale)
{
	double *x = xcalloc(p->nr_intervals, sizeof(*x)), *y = xcalloc(p->nr_intervals, sizeof(*y));

	for (size_t i = 0; i < p->nr_intervals; i++) {
		double seconds = (double)p->intervals[i] / NSEC_PER_SEC;
		double divisor = divisors ? divisors[i] : seconds;

		x[i] = (i ? x[i - 1] : 0) + seconds;
		y[i] = divisor ? scale * values[i] / divisor : NAN;
	}
	plot_course(out, x, y, p->nr_intervals, " s");
	fputs("</figure>\n", out);
	free(x);
	free(y);
}

static void put_courses(FILE *out, const struct view *v, const struct row *r)
{
	const s64 *divisors = r->ops ? r->op_series : r->call_series;
	const struct profile *p = v->profile;

	for (size_t e = 0; e < row_nr_events(p, r); e++) {
		if (!view_draws(v, r, e))
			continue;
		begin_figure(out, row_event(p, r, e),
			     r->ops ? "per operation, over time" : "per call, over time");
		put_course(out, p, r->measures[e].series, divisors, 1);
		if (!r->bytes)
			continue;
		begin_figure(out, row_event(p, r, e), "per byte, over time");
		put_course(out, p, r->measures[e].series, r->byte_series, 1);
	}
	/* The stages' rates would all repeat their region's. */
	if (!r->stage) {
		begin_figure(out, "calls", "per second, over time");
		put_course(out, p, r->call_series, NULL, r->sample);
	}
}

static void put_region(FILE *out, const struct view *v, const struct row *r, const size_t *next)
{
	const struct profile *p = v->profile;

	fprintf(out, "<div class=\"plots stages\" id=\"r%td\">\n", r - p->rows);
	for (size_t e = 0; e < row_nr_events(p, r); e++)
		if (view_draws(v, r, e) && !r->stage && next[r - p->rows])
			put_stages(out, p, r, e, next);
	fputs("</div><div class=\"plots\">\n", out);
	for (size_t e = 0; e < row_nr_events(p, r); e++) {
		if (!view_draws(v, r, e) || !r->measures[e].histogram.nr)
			continue;
		begin_figure(out, row_event(p, r, e), "per call, distribution");
		plot_distribution(out, &r->measures[e]);
		fputs("</figure>\n", out);
	}
	if (p->nr_intervals > 1)
		put_courses(out, v, r);
	fputs("</div></details>\n", out);
}

static void put_rounds(FILE *out, const struct bench *b)
{
	fputs("<div class=\"plots\">\n", out);
	for (const struct bench_measure *m = b->measures; m < b->measures + b->nr_measures; m++) {
		double *x;

		if (!m->nr_rounds)
			continue;
		x = xcalloc(m->nr_rounds, sizeof(*x));
		for (size_t i = 0; i < m->nr_rounds; i++)
			x[i] = i + 1;
		begin_figure(out, m->event, "per operation, by round");
		plot_course(out, x, m->rounds, m->nr_rounds, "");
		fputs("</figure>\n", out);
		free(x);
	}
	fputs("</div></details>\n", out);
}

static void put_regions(FILE *out, const struct view *v, bool latency, const char *heading)
{
	size_t *next = link_stages(v->profile), sections = 0;

	for (struct row *r = v->profile->rows; r != rows_end(v->profile); r++) {
		char *label;

		if (r->latency != latency || !has_plots(v, r))
			continue;
		label = row_label(r);
		drops_remark(&label, r);
		begin_section(out, label, &sections, heading);
		put_region(out, v, r, next);
	}
	free(next);
}

static void put_plots(FILE *out, const struct view *v)
{
	size_t benches = 0;

	put_regions(out, v, false, "Regions in detail");
	put_regions(out, v, true, "Latency regions in detail");
	for (struct bench *b = v->profile->benches; b != benches_end(v->profile); b++) {
		if (v->no_plots || !b->cpus)
			continue;
		begin_section(out, bench_label(b), &benches, "Benchmarks in detail");
		put_rounds(out, b);
	}
}

static void put_note(FILE *out, const char *text)
{
	fputs(!after(text, "warning:") ? "<li>" : "<li class=\"warning\">",
	      out);
	text_put_html(out, text);
	fputs("</li>\n", out);
}

void format_html(FILE *out, const struct view *v)
{
	char *summary = view_summary(v->profile), *machine = view_machine(v->profile);
	json_t *notes = notes_of(v->profile), *item;
	size_t i;

	omitted_note_clean(notes, v->profile);
	fprintf(out, "%s<style>\n%s</style>\n", head, style);
	fputs("<header><h1>kpmc report</h1>\n", out);
	element(out, "p", summary);
	if (machine)
		element(out, "p", machine);
	fputs("</header>\n", out);
	if (!v->no_plots)
		flame_put(out, v);
	put_table(out, v, calls_by_self);
	put_table(out, v, calls_table);
	put_table(out, v, view_regions);
	put_table(out, v, view_latencies);
	put_table(out, v, view_tasks);
	put_table(out, v, view_vm);
	put_table(out, v, view_benches);
	if (v->why)
		put_slow_calls(out, v);
	if (json_array_size(notes))
		element(out, "h2", "Notes");
	fputs("<ul class=\"notes\">\n", out);
	json_array_foreach(notes, i, item)
		put_note(out, json_string_value(item));
	fputs("</ul>\n", out);
	put_plots(out, v);
	fputs("</html>\n", out);
	json_decref(notes);
	free(summary);
	free(machine);
}
