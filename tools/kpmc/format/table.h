/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_TABLE_H
#define KPMC_TABLE_H

#include <stdio.h>

#include "util.h"

struct cell {
	char *text;	/* printable */
	double value;	/* what it sorts by; NAN for text and n/a */
};

struct column {
	char *title;
	bool is_text;
	int width;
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
	struct column *columns;
	size_t nr_columns;
	struct line *lines;
	size_t nr_lines;
};

__printf(3, 4) void table_column(struct table *t, bool is_text, const char *fmt, ...);
void table_line(struct table *t, const void *data);
void table_text(struct table *t, const char *text);
void table_take(struct table *t, char *text);
void table_count(struct table *t, s64 count);
void table_real(struct table *t, double value);
void table_rate(struct table *t, double value);

void table_sort(struct table *t, size_t column, bool reverse);
int table_padding(const struct column *c, const char *text);
void table_print(FILE *out, const struct table *t);
void table_free(struct table *t);

#endif
