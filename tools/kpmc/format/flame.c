// SPDX-License-Identifier: GPL-2.0
/*
 * The call tree as a flame graph in SVG. It is whole without its script, flame.js,
 * which zooms and searches. No name goes into the script: it reads them from the frames.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "format/calls.h"
#include "format/flame.h"
#include "format/text.h"

/* In pixels. flame.js has the last two as well. */
#define FLAME_WIDTH	1180
#define FRAME_HEIGHT	18
#define LETTER_WIDTH	7.3
#define TEXT_INDENT	3

static const char tools[] =
	"<div class=\"tools\" hidden>\n"
	"<input type=\"search\" placeholder=\"Search functions\" aria-label=\"Search functions\">\n"
	"<button disabled>Reset zoom</button><output></output></div>\n";

static const char script[] =
#include "format/flame.js.inc"
;

/* A warm colour that is the same for a function wherever it appears. */
static unsigned int hue(const char *name)
{
	unsigned int hash = 0;

	while (*name)
		hash = 31 * hash + (unsigned char)*name++;
	return 10 + hash % 41;
}

/* As much of @label as fits in @width. */
static void put_label(FILE *out, const char *label, double width)
{
	int room = (width - 2 * TEXT_INDENT) / LETTER_WIDTH, length = strlen(label);
	bool cut = length > room;
	char *start;

	if (room < 3)
		return;
	if (cut)
		length = room - 1;
	while (length && (label[length] & 0xc0) == 0x80)
		length--;
	start = must(strndup(label, length));
	text_put_html(out, start);
	fputs(cut ? "&#8230;" : "", out);
	free(start);
}

/* The frame begins at @start and is @share wide, both as parts of the whole width. */
static void put_frame(FILE *out, const struct view *v, const struct ratios *ratios,
		      const struct node *n, double start, double share)
{
	char *label = xasprintf("%s%s", calls_is_swamped(v, n) ? "~" : "", node_function(n));
	size_t y = (v->tree.height - 1 - n->depth) * FRAME_HEIGHT;
	double x = start * FLAME_WIDTH, width = share * FLAME_WIDTH;
	char *title = calls_describe(v, ratios, n);

	fprintf(out, "<g data-depth=\"%zu\" data-start=\"%.12g\" data-share=\"%.12g\" data-name=\"",
		n->depth, start, share);
	text_put_html(out, label);
	fputs("\"><title>", out);
	text_put_html(out, title);
	fprintf(out, "</title><rect x=\"%.1f\" y=\"%zu\" width=\"%.1f\" height=\"%d\" ",
		x, y, width, FRAME_HEIGHT);
	fprintf(out, "fill=\"hsl(%u,90%%,68%%)\"/>", hue(node_function(n)));
	fprintf(out, "<text x=\"%.1f\" y=\"%zu\">", x + TEXT_INDENT, y + FRAME_HEIGHT - 5);
	put_label(out, label, width);
	fputs("</text></g>\n", out);
	free(title);
	free(label);
}

/* Writes nothing if the tree has no cost. Frames too narrow to see are there to be zoomed to. */
void flame_put(FILE *out, const struct view *v)
{
	const struct tree *tree = &v->tree;
	struct ratios ratios;
	double *next;		/* for each depth, where its next frame starts */

	if (!(tree->total > 0))
		return;
	ratios_of_profile(&ratios, v->profile);
	next = xcalloc(tree->height + 1, sizeof(*next));
	fputs("<h2>Flame graph (width is ", out);
	text_put_html(out, view_unit(v->profile->events[v->event]));
	fputs("; each function is drawn above its caller)</h2>\n", out);
	fputs(tools, out);
	fprintf(out, "<svg class=\"flame\" viewBox=\"0 0 %d %zu\">\n",
		FLAME_WIDTH, tree->height * FRAME_HEIGHT);
	for (const struct node *n = tree->nodes; n < tree->nodes + tree->nr_nodes; n++) {
		double share = fmin(fmax(n->totals[v->event], 0) / tree->total, 1);

		if (!share) {
			n += n->nr_below;
			continue;
		}
		put_frame(out, v, &ratios, n, next[n->depth], share);
		next[n->depth + 1] = next[n->depth];
		next[n->depth] += share;
	}
	fprintf(out, "</svg>\n<script>\n%s</script>\n", script);
	free(next);
}
