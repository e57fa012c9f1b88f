/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_WHY_H
#define KPMC_WHY_H

#include "format/table.h"
#include "model/profile.h"

/* The slow calls of one row. */
struct why_row {
	char *title;
	json_t *sentences;	/* a list of strings, which may hold anything */
	struct table calls;
};

/* Why the slow calls of a profile were slow. It outlasts the profile's rows. */
struct why {
	struct why_row *rows;
	size_t nr_rows;
	char *more;		/* how to see what is left out, or NULL */
};

void why_explain(struct why *why, const struct profile *p, size_t event, const char *glob);
void why_free(struct why *why);

#endif
