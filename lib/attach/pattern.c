// SPDX-License-Identifier: GPL-2.0
/*
 * The words of "attach" and "detach", each of which is [MODULE:]GLOB.
 */
#include <linux/glob.h>
#include <linux/slab.h>

#include "attach/pattern.h"

static int kpmc_pattern_parse(struct kpmc_pattern *pattern, char *word, struct kpmc_error *error)
{
	char *colon = strchr(word, ':'), *function = colon ? colon + 1 : word;

	if (colon == word || !*function || strpbrk(function, ":/"))
		return kpmc_fail(error, -EINVAL, "'%.128s' is not [MODULE:]FUNCTION", word);
	if (colon && colon - word >= MODULE_NAME_LEN)
		return kpmc_fail(error, -ENAMETOOLONG,
				 "%.32s...: a module's name is at most %zu bytes",
				 word, (size_t)MODULE_NAME_LEN - 1);
	if (strlen(function) >= KPMC_FUNCTION_SIZE)
		return kpmc_fail(error, -ENAMETOOLONG,
				 "%.32s...: a function's name is at most %d bytes",
				 function, KPMC_FUNCTION_SIZE - 1);

	pattern->is_glob = strpbrk(word, "*?[");
	pattern->function = function;
	pattern->initial = strchr("*?[\\", *function) ? 0 : *function;
	if (colon) {
		*colon = '\0';
		/* As for modprobe. Between brackets, a dash makes a range. */
		if (!strchr(word, '['))
			strreplace(word, '-', '_');
		pattern->module = word;
	}
	return 0;
}

struct kpmc_patterns *kpmc_patterns_parse(char *words, struct kpmc_error *error)
{
	struct kpmc_patterns *patterns;
	int ret = 0;
	char *word;

	patterns = kvzalloc(struct_size(patterns, pattern, strlen(words) / 2 + 1), GFP_KERNEL);
	if (!patterns)
		return ERR_PTR(kpmc_fail(error, -ENOMEM, "%.128s: no memory (-ENOMEM)", words));

	while (!ret && (word = strsep(&words, " \t")))
		if (*word)
			ret = kpmc_pattern_parse(&patterns->pattern[patterns->nr++], word, error);
	if (!ret)
		return patterns;
	kvfree(patterns);
	return ERR_PTR(ret);
}

bool kpmc_pattern_matches(const struct kpmc_pattern *pattern, const char *module,
			  const char *function)
{
	return glob_match(pattern->function, function) &&
	       (!pattern->module || glob_match(pattern->module, module));
}

int kpmc_pattern_fail(const struct kpmc_pattern *pattern, const char *cause,
		      struct kpmc_error *error)
{
	return kpmc_fail(error, -ENOENT, "%s%s%.96s %s", pattern->module ?: "",
			 pattern->module ? ":" : "", pattern->function, cause);
}
