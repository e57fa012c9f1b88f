// SPDX-License-Identifier: GPL-2.0
/*
 * Make a table fit a terminal. The steps go from harmless to lossy, and end as soon
 * as it fits. A figure may be rounded, or left out with its column, but is never cut.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dict.h"
#include "format/text.h"
#include "top/fit.h"

/* What counts as too long, once room is short. */
#define LONG_TITLE	26
#define LONG_FIGURE	5
#define LONG_TEXT	16

static void replace(char **text, char *with)
{
	free(*text);
	*text = with;
}

/* Set each column's width to that of its widest text. Returns the width of the table. */
static int measure(struct table *t)
{
	int total = -table_gap(t);

	for (size_t c = 0; c < t->nr_columns; c++) {
		struct column *column = &t->columns[c];

		column->width = text_width(column->title);
		for (size_t l = 0; l < t->nr_lines; l++)
			column->width = fmax(column->width, text_width(t->lines[l].cells[c].text));
		total += table_gap(t) + column->width;
	}
	return total;
}

/* What a column is called where room is short, allocated. */
char *fit_short_title(const char *title)
{
	const char *word = strstr(title, "instructions");

	if (!word || strlen(title) > LONG_TITLE)
		return text_shorten(title, LONG_TITLE, LONG_TITLE / 3);
	return xasprintf("%.*sinsn%s", (int)(word - title), title, word + strlen("instructions"));
}

static void close_gaps(struct table *t)
{
	t->tight = true;
}

static void shorten_titles(struct table *t)
{
	for (struct column *c = t->columns; c < t->columns + t->nr_columns; c++)
		replace(&c->title, fit_short_title(c->title));
}

/* A cell that is no wider than its column's title takes no room. */
static void shorten_cell(const struct column *c, struct cell *cell)
{
	int width = text_width(cell->text);
	struct figure rounded = figure_short(cell->value);
	const char *mark = cell->is_bound ? BOUND_MARK : "";

	if (width <= text_width(c->title))
		return;
	if (c->stand_in && width > LONG_TEXT)
		replace(&cell->text, xstrdup(c->stand_in));
	else if (!c->is_text && !c->is_exact && width > LONG_FIGURE &&
		 text_width(mark) + text_width(rounded.s) < width)
		replace(&cell->text, xasprintf("%s%s", mark, rounded.s));
}

static void shorten_cells(struct table *t)
{
	for (size_t l = 0; l < t->nr_lines; l++)
		for (size_t c = 0; c < t->nr_columns; c++)
			shorten_cell(&t->columns[c], &t->lines[l].cells[c]);
}

/* Names are sure of half the width, or of a third if the key columns need more. */
static int room_for_names(const struct table *t, int width)
{
	int left = width;

	for (const struct column *c = t->columns + 1; c < t->columns + t->nr_columns; c++)
		if (c->rank >= RANK_KEY)
			left -= table_gap(t) + c->width;
	return fmin(t->columns[0].width, fmax(fmin(left, width / 2), (width + 2) / 3));
}

/* Keep as many columns after the first as fit in *@room. Returns how many are hidden. */
static size_t hide_columns(struct table *t, int *room)
{
	size_t hidden = 0;

	for (int rank = RANK_SORTED; rank >= RANK_SPARE; rank--) {
		for (struct column *c = t->columns + 1; c < t->columns + t->nr_columns; c++) {
			if ((int)c->rank != rank)
				continue;
			c->hidden = table_gap(t) + c->width > *room;
			if (c->hidden)
				hidden++;
			else
				*room -= table_gap(t) + c->width;
		}
	}
	return hidden;
}

/* How many of the names that are too long would still differ. */
static size_t count_different(const struct table *t, int width, int head)
{
	json_t *names = json_object();
	size_t nr;

	for (const struct line *l = t->lines; l < t->lines + t->nr_lines; l++) {
		char *name;

		if (text_width(l->cells[0].text) <= width)
			continue;
		name = text_shorten(l->cells[0].text, width, head);
		dict_mark(names, name);
		free(name);
	}
	nr = json_object_size(names);
	json_decref(names);
	return nr;
}

/* Names mostly differ at the end. Put the dots elsewhere if that tells more of them apart. */
static void shorten_names(struct table *t, int width)
{
	int head = width / 3;
	size_t best = count_different(t, width, head);

	for (int other = 0; best && other + TEXT_DOTS <= width; other++) {
		size_t nr = count_different(t, width, other);

		if (nr > best) {
			best = nr;
			head = other;
		}
	}
	for (size_t l = 0; l < t->nr_lines; l++) {
		char **name = &t->lines[l].cells[0].text;

		replace(name, text_shorten(*name, width, head));
	}
	replace(&t->columns[0].title, text_shorten(t->columns[0].title, width, width));
	t->columns[0].width = width;
}

/* Fit the table's own title. A remark in brackets is shown whole or not at all. */
void fit_title(struct table *t, int width)
{
	char *printable = text_printable(t->title), *remark = strstr(printable, " (");
	const char *rest = printable;

	if (remark && text_width(printable) > width)
		*remark = '\0';
	replace(&t->title, text_take_line(&rest, width));
	free(printable);
}

/*
 * The first column of @t holds names, and every line has all its cells. Sort it
 * first, since texts may change. Returns how many columns were hidden.
 */
size_t fit_table(struct table *t, int width)
{
	static void (* const steps[])(struct table *) = {
		close_gaps, shorten_titles, shorten_cells,
	};
	int names, room;
	size_t hidden;

	for (size_t i = 0; measure(t) > width && i < ARRAY_SIZE(steps); i++)
		steps[i](t);
	names = room_for_names(t, width);
	room = width - names;
	hidden = hide_columns(t, &room);
	if (names + room < t->columns[0].width)
		shorten_names(t, names + room);
	fit_title(t, width);
	return hidden;
}
