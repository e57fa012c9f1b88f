// SPDX-License-Identifier: GPL-2.0
/* A table of text, for the terminal, the live view and HTML alike. */
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "format/table.h"
#include "format/text.h"

/* One absurd name must not widen every line. */
#define MAX_WIDTH	120

struct column *table_column(struct table *t, bool is_text, const char *fmt, ...)
{
	struct column *c;
	char title[256];
	va_list args;

	va_start(args, fmt);
	vsnprintf(title, sizeof(title), fmt, args);
	va_end(args);
	t->columns = xgrow(t->columns, t->nr_columns, sizeof(*c));
	c = &t->columns[t->nr_columns++];
	c->title = text_printable(title);
	c->is_text = is_text;
	c->width = text_width(c->title);
	return c;
}

void table_line(struct table *t, const void *data)
{
	t->lines = xgrow(t->lines, t->nr_lines, sizeof(*t->lines));
	t->lines[t->nr_lines++] = (struct line){
		.cells = xcalloc(t->nr_columns, sizeof(struct cell)),
		.data = data,
	};
}

static struct cell *add_cell(struct table *t, const char *text, double value)
{
	struct line *line = &t->lines[t->nr_lines - 1];
	struct column *column = &t->columns[line->nr_cells];
	struct cell *cell = &line->cells[line->nr_cells++];
	int width;

	cell->text = text_printable(text);
	cell->value = value;
	width = text_width(cell->text);
	if (width > column->width && width <= MAX_WIDTH)
		column->width = width;
	return cell;
}

void table_text(struct table *t, const char *text)
{
	add_cell(t, text ?: "", NAN);
}

/* Frees @text. */
void table_take(struct table *t, char *text)
{
	table_text(t, text);
	free(text);
}

void table_count(struct table *t, s64 count)
{
	add_cell(t, figure_count(count).s, count == NONE ? NAN : (double)count);
}

void table_bound(struct table *t, s64 count)
{
	char *text = xasprintf(BOUND_MARK "%s", figure_count(count).s);

	add_cell(t, text, count)->is_bound = true;
	free(text);
}

void table_real(struct table *t, double value)
{
	add_cell(t, figure_real(value).s, value);
}

void table_rate(struct table *t, double value)
{
	add_cell(t, figure_short(value).s, value);
}

struct order {
	size_t column;
	int sign;
	bool is_text;
};

static int compare_lines(const void *left, const void *right, void *data)
{
	const struct line *x = left, *y = right;
	const struct order *order = data;
	const struct cell *a = &x->cells[order->column], *b = &y->cells[order->column];
	int result;

	if (order->is_text)
		result = order->sign * strverscmp(a->text, b->text);
	else if (isnan(a->value) || isnan(b->value))
		result = !!isnan(a->value) - !!isnan(b->value);
	else
		result = order->sign * ((a->value < b->value) - (a->value > b->value));
	return result ?: strverscmp(x->cells[0].text, y->cells[0].text);
}

/* Text ascends and numbers descend, unless @reverse; n/a is always last. */
void table_sort(struct table *t, size_t column, bool reverse)
{
	struct order order = { column, reverse ? -1 : 1, t->columns[column].is_text };

	if (t->nr_lines)
		qsort_r(t->lines, t->nr_lines, sizeof(*t->lines), compare_lines, &order);
}

int table_padding(const struct column *c, const char *text)
{
	int padding = c->width - text_width(text);

	return padding > 0 ? padding : 0;
}

/* *@owed is the blanks not yet written, so that no line ends in any. */
static void print_cell(FILE *out, const struct table *t, size_t column, const char *text, int *owed)
{
	const struct column *c = &t->columns[column];

	if (c->hidden)
		return;
	if (!c->is_text)
		*owed += table_padding(c, text);
	if (*text) {
		fprintf(out, "%*s%s", *owed, "", text);
		*owed = 0;
	}
	*owed += table_gap(t) + (c->is_text ? table_padding(c, text) : 0);
}

void table_print(FILE *out, const struct table *t)
{
	int owed = 0;

	if (t->title) {
		text_put(out, t->title);
		fputc('\n', out);
	}
	for (size_t c = 0; c < t->nr_columns; c++)
		print_cell(out, t, c, t->columns[c].title, &owed);
	fputc('\n', out);
	for (size_t l = 0; l < t->nr_lines; l++) {
		owed = 0;
		for (size_t c = 0; c < t->lines[l].nr_cells; c++)
			print_cell(out, t, c, t->lines[l].cells[c].text, &owed);
		fputc('\n', out);
	}
	for (size_t i = 0; i < ARRAY_SIZE(t->legend); i++)
		if (t->legend[i])
			fprintf(out, "# %s\n", t->legend[i]);
	if (t->omitted)
		fprintf(out, "# %s\n", t->omitted);
}

void table_free(struct table *t)
{
	for (size_t l = 0; l < t->nr_lines; l++) {
		for (size_t c = 0; c < t->lines[l].nr_cells; c++)
			free(t->lines[l].cells[c].text);
		free(t->lines[l].cells);
	}
	for (size_t c = 0; c < t->nr_columns; c++)
		free(t->columns[c].title);
	free(t->lines);
	free(t->columns);
	free(t->title);
	free(t->omitted);
	*t = (struct table){};
}
