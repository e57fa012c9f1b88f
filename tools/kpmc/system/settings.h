/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_SETTINGS_H
#define KPMC_SETTINGS_H

#include "system/probes.h"

/* What --callees asks for. */
struct callees {
	const char *spec;	/* [MODULE:]FUNCTION, or NULL */
	char *root;		/* its row, once it is attached */
	s64 depth, learn;	/* 0 for the default */
};

/* What a recording needs of the kernel. Zero and NULL leave a setting as it is. */
struct settings {
	const char *glob;
	char *events;		/* as the kernel spells them */
	struct probes probes;
	struct callees callees;
	const char *inside;	/* the [MODULE:]FUNCTION whose row @filter is inside of, or NULL */
	bool only_named;	/* without @glob, leave out the regions that are enabled */
	struct filter filter;
	bool own_pid;		/* @filter gets the command's process, once there is one */
	s64 sample, vm;
	s64 slowest;		/* how many calls of each row to keep */
	bool tasks, follow;
	bool force;		/* even if that restarts records which hold data */
};

static inline bool settings_filter(const struct settings *s)
{
	return s->own_pid || filter_is_set(&s->filter);
}

void settings_check_features(const struct settings *s, const struct profile *p);
void settings_apply(struct settings *s, struct profile **p);
void settings_keep_slowest(const struct settings *s);
bool settings_cover(const struct row *r, const void *settings);

#endif
