// SPDX-License-Identifier: GPL-2.0
/* The call tree as a table, as a flame graph in SVG, and as folded stacks. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/calls.h"
#include "format/drops.h"
#include "format/format.h"
#include "format/text.h"
#include "model/ratio.h"
#include "model/tree.h"

/* The flame graph's measures, in pixels. */
#define FLAME_WIDTH	1180
#define FRAME_HEIGHT	18
#define LETTER_WIDTH	7.3
#define TEXT_INDENT	3

static const char swamped_legend[] =
	"~ may be mostly error: what subtracting the inner calls can leave (+-) is over half of it";
static const char unmeasured_legend[] =
	"* includes the cost of inner calls that were dropped, not sampled or filtered out";

static bool is_swamped(double value, double error)
{
	return error > value / 2;
}

static bool has_unmeasured(const struct node *n)
{
	return n->row && n->row->unmeasured_calls > 0;
}

/* Marks come first, so that the digits of a column stay aligned. */
static struct figure marked(double value, double error, bool unmeasured)
{
	struct figure f = { "n/a" };

	if (isfinite(value))
		snprintf(f.s, sizeof(f.s), "%s%s%.0f", unmeasured ? "*" : "",
			 is_swamped(value, error) ? "~" : "", value);
	return f;
}

static struct figure total_of(const struct node *n)
{
	return marked(n->total, n->total_error, false);
}

static struct figure self_of(const struct node *n)
{
	return marked(n->self, n->self_error, has_unmeasured(n));
}

static struct figure rounded(double value)
{
	return marked(value, 0, false);
}

static bool has_filter(const struct row *r)
{
	return filter_is_set(&r->filter);
}

static bool any_row(const struct tree *tree, bool (*test)(const struct row *))
{
	for (size_t i = 0; i < tree->nr_nodes; i++)
		if (tree->nodes[i].row && test(tree->nodes[i].row))
			return true;
	return false;
}

static void add_line(struct table *t, const struct tree *tree, const struct node *n,
		     const struct ratios *ratios, bool drops)
{
	double share = 100 * n->total / tree->total;

	table_line(t, NULL);
	table_take(t, xasprintf("%*s%s%s", 2 * (int)n->depth, "", n->name,
				n->recursive ? " (recursive)" : ""));
	/* A part of a function that has several callers can have less than one call. */
	table_text(t, n->calls > 0 && n->calls < 1 ? figure_real(n->calls).s : rounded(n->calls).s);
	table_take(t, isfinite(share) ? xasprintf("%.1f%%", share) : xstrdup("n/a"));
	table_text(t, total_of(n).s);
	table_text(t, rounded(n->total_error).s);
	table_text(t, self_of(n).s);
	table_text(t, rounded(n->self_error).s);
	for (const struct ratio *r = ratios->list; r < ratios->list + ratios->nr; r++)
		table_real(t, ratio_of(r, n->totals[r->numerator], n->totals[r->denominator]));
	if (n->row && row_dropped_many(n->row))
		table_take(t, xasprintf("%d%%", drops_percent(n->row)));
	else if (drops)
		table_text(t, "");
	if (n->row && has_filter(n->row))
		table_take(t, filter_text(&n->row->filter));
	if (is_swamped(n->total, n->total_error) || is_swamped(n->self, n->self_error))
		t->legend[0] = swamped_legend;
	if (has_unmeasured(n))
		t->legend[1] = unmeasured_legend;
}

void calls_table(struct table *t, const struct view *v)
{
	static const char * const titles[] = { "calls", "share", "total", "+-", "self", "+-" };
	struct ratios ratios;
	struct tree tree;
	bool drops;

	tree_build(&tree, v->profile, v->event);
	drops = any_row(&tree, row_dropped_many);
	ratios_of_profile(&ratios, v->profile);
	t->title = xasprintf("Call tree (%s of all calls; %s)",
			     view_unit(v->profile->events[v->event]),
			     "self is total less the lines below; +- is the possible error");
	table_column(t, true, "function");
	for (size_t i = 0; i < ARRAY_SIZE(titles); i++)
		table_column(t, false, "%s", titles[i]);
	for (size_t i = 0; i < ratios.nr; i++)
		table_column(t, false, "%s", ratios.list[i].name);
	if (drops)
		table_column(t, false, "dropped");
	if (any_row(&tree, has_filter))
		table_column(t, true, "filter");
	for (size_t i = 0; i < tree.nr_nodes; i++)
		add_line(t, &tree, &tree.nodes[i], &ratios, drops);
	tree_free(&tree);
}

/* Every frame is an attached function, so the prefix of its row says nothing. */
static const char *frame_name(const struct node *n)
{
	return n->name + (n->row && row_function(n->row) ? strlen(PROBE_PREFIX) : 0);
}

/* A warm colour that is the same for a function wherever it appears. */
static unsigned int frame_hue(const char *name)
{
	unsigned int hash = 0;

	while (*name)
		hash = 31 * hash + (unsigned char)*name++;
	return 10 + hash % 41;
}

/* As much of the name as fits in @width. */
static void put_frame_text(FILE *out, const struct node *n, double x, size_t y, double width)
{
	char *text = xasprintf("%s%s", is_swamped(n->total, n->total_error) ? "~" : "",
			       frame_name(n));
	int room = (width - 2 * TEXT_INDENT) / LETTER_WIDTH, length = strlen(text);
	bool cut = length > room;

	if (room >= 3) {
		if (cut)
			length = room - 1;
		while (length && (text[length] & 0xc0) == 0x80)
			length--;
		text[length] = '\0';
		fprintf(out, "<text x=\"%.1f\" y=\"%zu\">", x + TEXT_INDENT, y + FRAME_HEIGHT - 5);
		text_put_html(out, text);
		fputs(cut ? "&#8230;</text>" : "</text>", out);
	}
	free(text);
}

static void put_frame(FILE *out, const struct node *n, double x, size_t y, double width)
{
	char *title = xasprintf("%s: %.1f%%, calls %s, total %s, self %s", frame_name(n),
				100 * width / FLAME_WIDTH, rounded(n->calls).s, total_of(n).s,
				self_of(n).s);

	drops_remark(&title, n->row);
	fputs("<g><title>", out);
	text_put_html(out, title);
	free(title);
	fprintf(out, "</title><rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" ",
		x, y, width, FRAME_HEIGHT);
	fprintf(out, "fill=\"hsl(%u,90%%,68%%)\"/>", frame_hue(frame_name(n)));
	put_frame_text(out, n, x, y, width);
	fputs("</g>\n", out);
}

static size_t tree_height(const struct tree *tree)
{
	size_t height = 0;

	for (size_t i = 0; i < tree->nr_nodes; i++)
		if (tree->nodes[i].depth >= height)
			height = tree->nodes[i].depth + 1;
	return height;
}

static void put_frames(FILE *out, const struct tree *tree)
{
	size_t height = tree_height(tree);
	double *next_x = xcalloc(height + 1, sizeof(*next_x));	/* for each depth */

	fprintf(out, "<svg class=\"flame\" viewBox=\"0 0 %d %zu\">\n",
		FLAME_WIDTH, height * FRAME_HEIGHT);
	for (const struct node *n = tree->nodes; n < tree->nodes + tree->nr_nodes; n++) {
		double width = fmin(FLAME_WIDTH * fmax(n->total, 0) / tree->total, FLAME_WIDTH);
		double x = next_x[n->depth];

		next_x[n->depth] += width;
		next_x[n->depth + 1] = x;
		if (width >= 0.1)
			put_frame(out, n, x, (height - 1 - n->depth) * FRAME_HEIGHT, width);
	}
	fputs("</svg>\n", out);
	free(next_x);
}

void calls_flame_graph(FILE *out, const struct view *v)
{
	struct tree tree;

	tree_build(&tree, v->profile, v->event);
	if (tree.total > 0) {
		fputs("<h2>Flame graph (width is ", out);
		text_put_html(out, view_unit(v->profile->events[v->event]));
		fputs("; a function stands on its caller)</h2>\n", out);
		put_frames(out, &tree);
	}
	tree_free(&tree);
}

/* A line "outer;inner SELF" for each node that has a cost of its own. */
void format_folded(FILE *out, const struct view *v)
{
	struct tree tree;
	char **stack;

	tree_build(&tree, v->profile, v->event);
	stack = xcalloc(tree_height(&tree), sizeof(*stack));
	for (const struct node *n = tree.nodes; tree.nodes && n < tree.nodes + tree.nr_nodes; n++) {
		char *name = text_distinct(frame_name(n));

		for (char *c = name; (c = strchr(c, ';'));)
			*c = '_';
		free(stack[n->depth]);
		stack[n->depth] = name;
		if (!(n->self >= 0.5))
			continue;
		for (size_t i = 0; i < n->depth; i++)
			fprintf(out, "%s;", stack[i]);
		fprintf(out, "%s %.0f\n", name, n->self);
	}
	for (size_t i = tree_height(&tree); i--;)
		free(stack[i]);
	free(stack);
	tree_free(&tree);
}
