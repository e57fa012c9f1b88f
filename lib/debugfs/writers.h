/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writing tables and JSON.
 */
#ifndef _KPMC_DEBUGFS_WRITERS_H
#define _KPMC_DEBUGFS_WRITERS_H

#include <linux/seq_file.h>

#include "core/events/events.h"

/* A heading, or other text. */
void kpmc_text_word(struct seq_file *m, int width, const char *text);

/* "n/a" unless @known. */
void kpmc_text_count(struct seq_file *m, int width, bool known, u64 value);

/* @num * @scale / @den with up to 3 @decimals; "n/a" unless @known and @den is not 0. */
void kpmc_text_ratio(struct seq_file *m, int width, bool known, u64 num, u64 den,
		     unsigned int scale, unsigned int decimals);

/* The event's name, with its unit if it has one. */
const char *kpmc_text_label(const struct kpmc_event *event);

/* The width of a column headed @heading that needs at least @least. */
int kpmc_text_width(const char *heading, int least);

struct kpmc_json {
	struct seq_file *m;
	unsigned int depth;
	bool needs_comma;
};

/* @bracket is one of {, [, } and ]. */
void kpmc_json_open(struct kpmc_json *json, const char *key, char bracket);
void kpmc_json_close(struct kpmc_json *json, char bracket);

/* NULL is null. A byte that is no part of valid UTF-8 becomes U+FFFD. */
void kpmc_json_string(struct kpmc_json *json, const char *key, const char *text);

/* A number, or anything else that needs no escaping. */
__printf(3, 4) void kpmc_json_raw(struct kpmc_json *json, const char *key, const char *format, ...);

void kpmc_json_u64(struct kpmc_json *json, const char *key, u64 value);
void kpmc_json_bool(struct kpmc_json *json, const char *key, bool value);
void kpmc_json_null(struct kpmc_json *json, const char *key);

/* @value if it is @known, or else null. */
void kpmc_json_maybe(struct kpmc_json *json, const char *key, bool known, u64 value);

#endif
