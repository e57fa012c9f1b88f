/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_NOTES_H
#define KPMC_NOTES_H

#include "model/profile.h"

/* Notes are a JSON array of strings. These add to one. */
void notes_skipped(json_t *notes, const struct profile *p);
void notes_row_warnings(json_t *notes, const struct profile *p);
void notes_uncalled(json_t *notes, const struct profile *p, const struct profile *other);

bool notes_is_of_row(const char *warning);
json_t *notes_of(const struct profile *p);

#endif
