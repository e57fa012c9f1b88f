// SPDX-License-Identifier: GPL-2.0
/*
 * The events that have the same name on every processor.
 */
#include <linux/ctype.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "core/events/names.h"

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

#define ACCESS(op, result) \
	(PERF_COUNT_HW_CACHE_OP_##op << 8 | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static const struct {
	const char *name;
	u32 config;
} accesses[] = {
	{ "loads", ACCESS(READ, ACCESS) },
	{ "load-misses", ACCESS(READ, MISS) },
	{ "misses", ACCESS(READ, MISS) },
	{ "stores", ACCESS(WRITE, ACCESS) },
	{ "store-misses", ACCESS(WRITE, MISS) },
	{ "prefetches", ACCESS(PREFETCH, ACCESS) },
	{ "prefetch-misses", ACCESS(PREFETCH, MISS) },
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

	snprintf(known->name, sizeof(known->name), "%s-%s", caches[cache], accesses[access].name);
	known->type = PERF_TYPE_HW_CACHE;
	known->config = cache | accesses[access].config;
	return true;
}

bool kpmc_names_parse(struct kpmc_event *event, char *name)
{
	struct known_event known;
	unsigned int n;

	for (n = 0; known_event(n, &known); n++) {
		if (strcasecmp(name, known.name))
			continue;
		memcpy(name, known.name, strlen(name));
		event->type = known.type;
		event->config = known.config;
		return true;
	}
	return false;
}

/*
 * The letters to add, remove or change to turn @name into some beginning of
 * @known's, because people abbreviate; then, to break ties, into all of it.
 */
static unsigned int distance(const char *name, const struct known_event *known)
{
	unsigned int row[sizeof(known->name)], length = strlen(known->name), least, i;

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

	least = row[0];
	for (i = 1; i <= length; i++)
		least = min(least, row[i]);
	return least * sizeof(known->name) + row[length];
}

int kpmc_names_refuse(const char *name, struct kpmc_error *error)
{
	struct known_event known, nearest = {};
	unsigned int n, least = UINT_MAX;

	for (n = 0; known_event(n, &known); n++) {
		unsigned int far = distance(name, &known);

		if (far < least) {
			least = far;
			nearest = known;
		}
	}
	return kpmc_fail(error, -EINVAL, "unknown event '%.64s'; the nearest is '%s'", name,
			 nearest.name);
}
