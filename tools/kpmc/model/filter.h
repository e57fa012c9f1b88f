/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_FILTER_H
#define KPMC_FILTER_H

#include "util.h"

/* Which spans of a region are recorded. Zero and NULL let all pass. */
struct filter {
	s64 pid;		/* the first of the processes */
	char *cpus;		/* as the kernel prints them: "0-3,8" */
	char *inside;		/* a row's name */
	char *pids;		/* "120,133+", where + adds descendants; NULL in an older file */
};

static inline bool filter_is_set(const struct filter *f)
{
	return f->pid || f->cpus || f->inside;
}

struct filter filter_copy(const struct filter *f);
void filter_free(struct filter *f);
bool filter_equal(const struct filter *a, const struct filter *b);
char *filter_text(const struct filter *f);
void filter_add_pid(struct filter *f, s64 pid, bool descendants);
void filter_add_cpus(struct filter *f, const char *option, const char *list);
bool cpus_include(const char *list, s64 cpu);

#endif
