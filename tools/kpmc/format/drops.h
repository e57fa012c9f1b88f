/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_DROPS_H
#define KPMC_DROPS_H

#include "format/table.h"
#include "model/profile.h"

int drops_percent(const struct row *r);
char *drops_text(const struct row *r);
void drops_remark(char **text, const struct row *r);

/* These add to a JSON array of notes. */
void drops_warn(json_t *notes, const struct profile *p);
void drops_warn_of_table(json_t *notes, const struct table *t, size_t max_rows);

#endif
