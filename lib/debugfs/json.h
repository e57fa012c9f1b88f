/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writing JSON. @key is NULL inside an array.
 */
#ifndef _KPMC_DEBUGFS_JSON_H
#define _KPMC_DEBUGFS_JSON_H

#include <linux/seq_file.h>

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
