/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_NOTES_H
#define KPMC_NOTES_H

#include "model/profile.h"

/* How many notes of one kind there may be. */
#define MAX_NOTES	8

/* Notes are a JSON array of strings. These add to one. */
void notes_skipped(json_t *notes, const struct profile *p);
void notes_gaps(json_t *notes, const struct profile *p);
void notes_row_warnings(json_t *notes, const struct profile *p);
void notes_callees(json_t *notes, const struct profile *p);
void notes_tracers(json_t *notes, const struct profile *p);
void notes_paths(json_t *notes, const struct profile *p);
void notes_no_calls(json_t *notes, const struct profile *p);
void notes_uncalled(json_t *notes, const struct profile *p, const struct profile *other);

size_t notes_add_groups(json_t *notes, const char *prefix, json_t *groups, size_t max);
char *notes_some_names(json_t *names);
json_t *notes_of(const struct profile *p);
void notes_print(const struct profile *p, void (*find)(json_t *, const struct profile *));

#endif
