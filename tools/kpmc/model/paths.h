/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_PATHS_H
#define KPMC_PATHS_H

#include "model/profile.h"

/* One path of a profile's shape. Its strings belong to the shape. */
struct link {
	const char *name;	/* of the function's row */
	s64 parent;		/* a path's ID, or NONE */
	const char *place;	/* where a path without a parent began, or NULL */
};

void paths_set(json_t *shape, s64 id, const struct link *link);
bool paths_get(json_t *shape, s64 id, struct link *link);
bool paths_conflict(json_t *a, json_t *b);
bool paths_lead_through(json_t *shape, s64 id, const char *name);
bool paths_keep_below(const struct profile *p, struct row *r, const char *root);

#endif
