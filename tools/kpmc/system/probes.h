/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_PROBES_H
#define KPMC_PROBES_H

#include "model/profile.h"

/* The functions that a recording is of. */
struct probes {
	const char **specs;	/* each is [MODULE:]GLOB, or a plain name */
	size_t nr;
	json_t *rows;		/* its keys are the names of the rows that @specs stand for */
	json_t *skipped;	/* a list of what the globs could not attach, and why */
};

void probes_add(struct probes *probes, const char *spec);
bool probes_have_glob(const struct probes *probes);
char *probes_row_name(const char *spec);
void probes_find(struct probes *probes, const struct profile *p);
void probes_attach(struct probes *probes, struct profile **p);
bool probes_cover(const struct probes *probes, const struct row *r);
char *probes_only_row(const char *option, const char *spec, const struct profile *p);
void probes_free(struct probes *probes);

#endif
