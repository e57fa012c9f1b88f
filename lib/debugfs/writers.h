/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writing the text of a file: as it is, as a table, or as JSON.
 */
#ifndef _KPMC_DEBUGFS_WRITERS_H
#define _KPMC_DEBUGFS_WRITERS_H

#include <linux/xarray.h>

#include "core/events/events.h"

/*
 * A text that grows as it is written. Writing may sleep. If memory runs out,
 * @error is set and the rest is ignored, so writers need not check each call.
 */
struct kpmc_text {
	struct xarray chunks;		/* strings, each of which fits in a page */
	unsigned long nr_chunks;
	char *end;			/* of the last chunk's string */
	size_t room;			/* after @end */
	int error;
};

void kpmc_text_init(struct kpmc_text *text);
/* Free the chunks, which leaves an empty text. */
void kpmc_text_clear(struct kpmc_text *text);
void kpmc_text_append(struct kpmc_text *text, const struct kpmc_text *other);
void kpmc_text_puts(struct kpmc_text *text, const char *string);
__printf(2, 3) void kpmc_text_printf(struct kpmc_text *text, const char *format, ...);

/*
 * A table for people. Set @text, add the columns, and then write each line's
 * cells from left to right. A cell that is too wide moves the rest of its line.
 */
struct kpmc_table {
	struct kpmc_text *text;
	unsigned int indent;
	unsigned int nr_columns;
	unsigned int next;		/* the column of the next cell */
	struct kpmc_column {
		const char *heading;	/* not copied */
		u16 width;
		bool left;		/* aligned to the left */
	} column[3 * KPMC_MAX_EVENTS + 8];	/* for each event, itself and two ratios */
};

struct kpmc_column *kpmc_table_add(struct kpmc_table *table, const char *heading, int width);
struct kpmc_column *kpmc_table_add_left(struct kpmc_table *table, const char *heading, int width);
/* Widen @column, if need be, to hold @word and one more blank. */
void kpmc_column_fit(struct kpmc_column *column, const char *word);
/* Add a column of at least @width, and fit it to its heading. */
void kpmc_table_add_fitted(struct kpmc_table *table, const char *heading, int width);

void kpmc_table_headings(struct kpmc_table *table);
void kpmc_table_end_line(struct kpmc_table *table);

/* Cells. A number that is not @known reads "n/a", as does a ratio whose @den is 0. */
void kpmc_table_word(struct kpmc_table *table, const char *word);
void kpmc_table_count(struct kpmc_table *table, bool known, u64 value);
/* @num * @scale / @den, with 1 to 3 @decimals. */
void kpmc_table_ratio(struct kpmc_table *table, bool known, u64 num, u64 den, unsigned int scale,
		      unsigned int decimals);
/* @title between dashes, across @nr columns from @first. Columns passed over are left blank. */
void kpmc_table_banner(struct kpmc_table *table, unsigned int first, unsigned int nr,
		       const char *title);

/* The event's name, with its unit if it has one. */
static inline const char *kpmc_event_heading(const struct kpmc_event *event)
{
	return event->type == KPMC_TYPE_TIME ? "time(ns)" : event->name;
}

/* A JSON document. Set @text, and write values in order; @key is NULL inside an array. */
struct kpmc_json {
	struct kpmc_text *text;
	unsigned int depth;
	bool needs_comma;
};

/* @bracket is one of {, [, } and ]. */
void kpmc_json_open(struct kpmc_json *json, const char *key, char bracket);
void kpmc_json_close(struct kpmc_json *json, char bracket);

/* NULL is null. A byte that is no part of valid UTF-8 becomes U+FFFD. */
void kpmc_json_string(struct kpmc_json *json, const char *key, const char *string);

/* A number, or anything else that needs no escaping. */
__printf(3, 4) void kpmc_json_raw(struct kpmc_json *json, const char *key, const char *format, ...);

void kpmc_json_u64(struct kpmc_json *json, const char *key, u64 value);
void kpmc_json_bool(struct kpmc_json *json, const char *key, bool value);
void kpmc_json_null(struct kpmc_json *json, const char *key);

/* @value if it is @known, or else null. */
void kpmc_json_maybe(struct kpmc_json *json, const char *key, bool known, u64 value);

#endif
