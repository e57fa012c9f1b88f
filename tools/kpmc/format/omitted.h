/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_OMITTED_H
#define KPMC_OMITTED_H

#include "model/profile.h"

json_t *omitted_index_gaps(const struct profile *p);
s64 omitted_count_gaps(json_t *index, const struct row *r);

/* These add to a JSON array of notes. */
void omitted_note_clean(json_t *notes, const struct profile *p);
void omitted_note_settings(json_t *notes, const struct profile *p);
void omitted_note_losses(json_t *notes, const struct profile *p);

#endif
