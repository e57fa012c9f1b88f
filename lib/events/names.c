// SPDX-License-Identifier: GPL-2.0
/*
 * The events that have the same name on every processor.
 */
#include <linux/ctype.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "events/names.h"

struct known_event {
	char name[32];
	u32 type;
	u32 config;
};

static const struct known_event plain[] = {
	{ "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	{ "ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES },
	{ "cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
	{ "stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "idle-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "idle-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "time", KPMC_TYPE_TIME },
};

/* In the order of enum perf_hw_cache_id. */
static const char * const caches[] = {
	"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node",
};

/* For each enum perf_hw_cache_op_id, its accesses and then its misses. */
static const char * const accesses[] = {
	"loads", "load-misses", "stores", "store-misses", "prefetches", "prefetch-misses",
};

/* Fill in the @n-th known event. Returns false past the last. */
static bool known_event(unsigned int n, struct known_event *known)
{
	unsigned int cache, access;

	if (n < ARRAY_SIZE(plain)) {
		*known = plain[n];
		return true;
	}

	cache = (n - ARRAY_SIZE(plain)) / ARRAY_SIZE(accesses);
	access = (n - ARRAY_SIZE(plain)) % ARRAY_SIZE(accesses);
	if (cache >= ARRAY_SIZE(caches))
		return false;

	snprintf(known->name, sizeof(known->name), "%s-%s", caches[cache], accesses[access]);
	known->type = PERF_TYPE_HW_CACHE;
	known->config = cache | (access / 2) << 8 | (access % 2) << 16;
	return true;
}

/* How many letters must be added, removed or changed to turn @name into @known's. */
static unsigned int edit_distance(const char *name, const struct known_event *known)
{
	unsigned int row[sizeof(known->name)], length = strlen(known->name), i;

	for (i = 0; i <= length; i++)
		row[i] = i;

	for (; *name; name++) {
		unsigned int diagonal = row[0]++;

		for (i = 1; i <= length; i++) {
			unsigned int change = diagonal;

			if (tolower(*name) != tolower(known->name[i - 1]))
				change++;
			diagonal = row[i];
			row[i] = min3(change, row[i] + 1, row[i - 1] + 1);
		}
	}
	return row[length];
}

int kpmc_names_parse(struct kpmc_event *event, const char *name, struct kpmc_error *error)
{
	struct known_event known, nearest = {};
	unsigned int n, least = UINT_MAX;

	for (n = 0; least && known_event(n, &known); n++) {
		unsigned int distance = edit_distance(name, &known);

		if (distance < least) {
			least = distance;
			nearest = known;
		}
	}
	if (least)
		return kpmc_fail(error, -EINVAL, "unknown event '%.64s'; the nearest is '%s'", name,
				 nearest.name);

	event->type = nearest.type;
	event->config = nearest.config;
	return 0;
}
