/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The words of the commands attach and detach.
 */
#ifndef _KPMC_ATTACH_PATTERN_H
#define _KPMC_ATTACH_PATTERN_H

#include <linux/module.h>

#include "attach/kallsyms.h"
#include "core/error.h"

/* A function's name is also the name of its histogram's file. */
#define KPMC_FUNCTION_SIZE	(NAME_MAX + 1)

/* One word of a command: [MODULE:]GLOB. */
struct kpmc_pattern {
	const char *module;		/* NULL: any */
	const char *function;
	char initial;			/* of each name that it matches; 0 if that varies */
	bool is_glob;
	bool matched;			/* for the caller's use, as are the rest */
	bool matched_own;
	bool matched_data;
	bool matched_new;
};

struct kpmc_patterns {
	unsigned int nr;
	struct kpmc_pattern pattern[];
};

#define kpmc_for_each_pattern(p, patterns) \
	for ((p) = (patterns)->pattern; (p) < (patterns)->pattern + (patterns)->nr; (p)++)

/* Cut up @words, which the result points into. Returns that to kvfree(), or an ERR_PTR(). */
struct kpmc_patterns *kpmc_patterns_parse(char *words, struct kpmc_error *error);

bool kpmc_pattern_matches(const struct kpmc_pattern *pattern, const char *module,
			  const char *function);

/* Fail with -ENOENT, and with @pattern followed by @cause as the message. */
int kpmc_pattern_fail(const struct kpmc_pattern *pattern, const char *cause,
		      struct kpmc_error *error);

#endif
