// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "core/tracepoint.h"

struct search {
	const char *name;
	struct tracepoint *found;
};

static void kpmc_tracepoint_visit(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

struct tracepoint *kpmc_tracepoint_find(const char *name)
{
	struct search search = { name };

	if (IS_ENABLED(CONFIG_TRACEPOINTS))
		for_each_kernel_tracepoint(kpmc_tracepoint_visit, &search);
	return search.found;
}
