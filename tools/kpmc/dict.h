/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Jansson's objects and arrays are also the command's dictionaries, sets and lists.
 * main() makes Jansson die when memory runs out, so no caller checks for that.
 */
#ifndef KPMC_DICT_H
#define KPMC_DICT_H

#include <jansson.h>

#include "util.h"

/* These two steal the reference to @value. */
void dict_set(json_t *dict, const char *key, json_t *value);
void list_push(json_t *list, json_t *value);

/* A set is a dictionary whose values are all true. */
void dict_mark(json_t *set, const char *key);

/* The dictionary under @key, which is added if need be. */
json_t *dict_child(json_t *dict, const char *key);

/* These give NULL and 0 unless @key has a value of that type. @dict may be NULL. */
const char *dict_text(json_t *dict, const char *key);
s64 dict_integer(json_t *dict, const char *key);

/* Add @text to a list of strings, and free it. NULL adds nothing. */
void list_take(json_t *list, char *text);
bool list_has(json_t *list, const char *text);

/* NULL and NAN become null. */
json_t *text_json(const char *text);
json_t *real_json(double value);

#endif
