/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_TABLE_H
#define KPMC_TABLE_H

#include <stdio.h>

#include "util.h"

/* Precedes a figure that is only an upper bound. */
#define BOUND_MARK	"<="

struct cell {
	char *text;	/* printable */
	double value;	/* what it sorts by; NAN for text and n/a */
	bool is_bound;	/* the true figure is at most @value */
};

/* Where not all columns fit, those of a higher rank stay. */
enum rank { RANK_SPARE, RANK_DETAIL, RANK_OTHER_EVENT, RANK_USUAL, RANK_KEY, RANK_SORTED };

struct column {
	char *title;
	bool is_text;
	int width;
	/* These are for fit_table(). */
	enum rank rank;
	bool is_exact;		/* its figures are never rounded */
	const char *stand_in;	/* may replace a long text, or is NULL */
	bool hidden;
};

struct line {
	struct cell *cells;
	size_t nr_cells;
	const void *data;	/* the caller's */
};

/* Add all columns first; then lines, each followed by its cells from left to right. */
struct table {
	char *title;
	const char *legend[2];	/* lines below it that explain its marks, or NULL */
	char *omitted;		/* a line below those that says what it leaves out, or NULL */
	struct column *columns;
	size_t nr_columns;
	struct line *lines;
	size_t nr_lines;
	bool tight;		/* one blank between columns, not two */
};

static inline int table_gap(const struct table *t)
{
	return t->tight ? 1 : 2;
}

/* The result is valid until the next column is added. */
__printf(3, 4) struct column *table_column(struct table *t, bool is_text, const char *fmt, ...);
void table_line(struct table *t, const void *data);
void table_text(struct table *t, const char *text);
void table_take(struct table *t, char *text);
void table_count(struct table *t, s64 count);
void table_bound(struct table *t, s64 count);
void table_real(struct table *t, double value);
void table_rate(struct table *t, double value);

void table_sort(struct table *t, size_t column, bool reverse);
int table_padding(const struct column *c, const char *text);
void table_print(FILE *out, const struct table *t);
void table_free(struct table *t);

#endif
