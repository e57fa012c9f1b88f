/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_READER_H
#define KPMC_READER_H

#include <jansson.h>

#include "util.h"

/*
 * Checked access to a file's JSON. The first fault is kept in @error and a
 * harmless value returned, so callers need not test each field.
 */
struct reader {
	const char *context;	/* the region or benchmark being read */
	char *error;
};

json_t *read_json(int fd, char **error);
json_t *read_json_file(const char *path, char **error);

__printf(2, 3) void field_fail(struct reader *rd, const char *fmt, ...);

/* An optional field that is absent or null reads as NULL, or as @absent. */
json_t *field_optional(struct reader *rd, json_t *object, const char *key, json_type type);
json_t *field_required(struct reader *rd, json_t *object, const char *key, json_type type);
const char *field_text(struct reader *rd, json_t *object, const char *key);
const char *field_name(struct reader *rd, json_t *object);
bool field_flag(struct reader *rd, json_t *object, const char *key, bool absent);
s64 field_count(struct reader *rd, json_t *object, const char *key, s64 absent);
double field_real(struct reader *rd, json_t *object, const char *key);

s64 value_integer(struct reader *rd, json_t *value, const char *what);
s64 value_count(struct reader *rd, json_t *value, const char *what);

#endif
