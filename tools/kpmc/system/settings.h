/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_SETTINGS_H
#define KPMC_SETTINGS_H

#include "model/profile.h"

/* What a recording needs of the kernel. Zero and NULL leave a setting as it is. */
struct settings {
	const char *glob;
	char *events;		/* as the kernel spells them */
	const char **functions;
	size_t nr_functions;
	s64 sample, vm;
	bool tasks, follow;
	bool force;		/* even if that restarts records which hold data */
};

void settings_check_features(const struct settings *s, const struct profile *p);
void settings_apply(const struct settings *s);
bool settings_cover(const struct row *r, const void *settings);
bool settings_restore(void);

#endif
