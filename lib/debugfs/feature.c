// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "debugfs/feature.h"

const struct kpmc_feature * const *kpmc_features;

/* Only asked about words that no feature of this build knows. */
const char *kpmc_feature_left_out(const char *word)
{
	static const struct {
		const char *word;
		const char *feature;
	} commands[] = {
		{ "tasks", "tasks" },
		{ "vm", "guest" },
		{ "filter", "filter" },
		{ "attach", "attach" },
		{ "detach", "attach" },
		{ "callees", "attach" },
		{ "bench", "bench" },
		{ "selftest", "selftest" },
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcasecmp(word, commands[i].word))
			return commands[i].feature;
	return NULL;
}
