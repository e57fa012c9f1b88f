/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_RUNS_H
#define KPMC_RUNS_H

#include "model/profile.h"

/* One side of a comparison: a file for each run of the same code. */
struct runs {
	struct profile **files;
	size_t nr;
};

#define for_each_file(p, runs) \
	for (struct profile **(p) = (runs)->files; (p) < (runs)->files + (runs)->nr; (p)++)

void runs_load(struct runs *runs, const char *path);
void runs_refuse_copies(const struct runs *old, const struct runs *new);
bool runs_unlike(json_t *warnings, const struct runs *old, const struct runs *new);
void runs_free(struct runs *runs);

#endif
