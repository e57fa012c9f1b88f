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

const char *kpmc_names_skip(const char *text, const char *words, char separator)
{
	while (*words) {
		size_t length = strchrnul(words, ' ') - words;

		if (!strncasecmp(text, words, length) &&
		    (!text[length] || text[length] == separator))
			return text + length;
		words = skip_spaces(words + length);
	}
	return NULL;
}

#define CACHE_ID	GENMASK(7, 0)
#define CACHE_OP	GENMASK(15, 8)
#define CACHE_RESULT	GENMASK(23, 16)

/* perf's other words for the three parts of a cache event. */
static const struct cache_word {
	const char *words;
	u32 part;
	u32 config;
} cache_words[] = {
	{ "L1-dcache l1-d l1d L1-data", CACHE_ID, PERF_COUNT_HW_CACHE_L1D },
	{ "L1-icache l1-i l1i L1-instruction", CACHE_ID, PERF_COUNT_HW_CACHE_L1I },
	{ "LLC L2", CACHE_ID, PERF_COUNT_HW_CACHE_LL },
	{ "dTLB d-tlb Data-TLB", CACHE_ID, PERF_COUNT_HW_CACHE_DTLB },
	{ "iTLB i-tlb Instruction-TLB", CACHE_ID, PERF_COUNT_HW_CACHE_ITLB },
	{ "branch branches bpu btb bpc", CACHE_ID, PERF_COUNT_HW_CACHE_BPU },
	{ "node", CACHE_ID, PERF_COUNT_HW_CACHE_NODE },
	{ "load loads read", CACHE_OP, ACCESS(READ, ACCESS) },
	{ "store stores write", CACHE_OP, ACCESS(WRITE, ACCESS) },
	{ "prefetch prefetches speculative-read speculative-load", CACHE_OP,
	  ACCESS(PREFETCH, ACCESS) },
	{ "refs Reference ops access", CACHE_RESULT, ACCESS(READ, ACCESS) },
	{ "misses miss", CACHE_RESULT, ACCESS(READ, MISS) },
};

/* A cache, and then at most one operation and one result, in either order. */
static bool kpmc_names_parse_cache(struct kpmc_event *event, const char *name)
{
	const struct cache_word *word = cache_words;
	u32 wanted = CACHE_ID, seen = 0, config = 0;

	while (word < cache_words + ARRAY_SIZE(cache_words)) {
		const char *rest = kpmc_names_skip(name, word->words, '-');

		if (!rest || !(word->part & wanted)) {
			word++;
			continue;
		}
		config |= word->config;
		if (!*rest) {
			event->type = PERF_TYPE_HW_CACHE;
			event->config = config;
			return true;
		}
		seen |= word->part;
		wanted = ~seen;
		name = rest + 1;
		word = cache_words;
	}
	return false;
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
	return kpmc_names_parse_cache(event, name);
}

const char *kpmc_names_substitute(struct kpmc_event *event)
{
	bool misses = event->config & CACHE_RESULT;

	if (event->type == PERF_TYPE_HARDWARE && event->config != PERF_COUNT_HW_CPU_CYCLES) {
		event->config = PERF_COUNT_HW_CPU_CYCLES;
		return "cycles";
	}
	if (event->type != PERF_TYPE_HW_CACHE)
		return NULL;
	event->type = PERF_TYPE_HARDWARE;
	event->config = misses ? PERF_COUNT_HW_CACHE_MISSES : PERF_COUNT_HW_CACHE_REFERENCES;
	return misses ? "cache-misses" : "cache-references";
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

int kpmc_names_refuse(struct kpmc_parser *parser, const char *name)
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
	return kpmc_fail(parser->error, -EINVAL, "unknown event '%.64s'; the nearest is '%s'%s",
			 name, nearest.name, parser->advice);
}
