// SPDX-License-Identifier: GPL-2.0
/* Event names: the kernel knows perf's, and libpfm4 turns the vendors' into raw ones. */
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "system/events.h"
#include "system/kernel.h"

#define MAX_NAME	63

static const char * const hardware[] = {
	[PERF_COUNT_HW_CPU_CYCLES]		= "cycles",
	[PERF_COUNT_HW_INSTRUCTIONS]		= "instructions",
	[PERF_COUNT_HW_CACHE_REFERENCES]	= "cache-references",
	[PERF_COUNT_HW_CACHE_MISSES]		= "cache-misses",
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS]	= "branches",
	[PERF_COUNT_HW_BRANCH_MISSES]		= "branch-misses",
	[PERF_COUNT_HW_BUS_CYCLES]		= "bus-cycles",
	[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND]	= "stalled-cycles-frontend",
	[PERF_COUNT_HW_STALLED_CYCLES_BACKEND]	= "stalled-cycles-backend",
	[PERF_COUNT_HW_REF_CPU_CYCLES]		= "ref-cycles",
};

/* In the order of enum perf_hw_cache_id, and of its operations and results. */
static const char * const caches[] = {
	"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node",
};

static const char * const accesses[] = {
	"loads", "load-misses", "stores", "store-misses", "prefetches", "prefetch-misses",
};

/* The @i-th generic event; false past the last. */
bool events_generic(size_t i, struct generic_event *event)
{
	size_t cache, access;

	if (i < ARRAY_SIZE(hardware)) {
		*event = (struct generic_event){ "", PERF_TYPE_HARDWARE, i };
		snprintf(event->name, sizeof(event->name), "%s", hardware[i]);
		return true;
	}
	cache = (i - ARRAY_SIZE(hardware)) / ARRAY_SIZE(accesses);
	access = (i - ARRAY_SIZE(hardware)) % ARRAY_SIZE(accesses);
	if (cache >= ARRAY_SIZE(caches))
		return false;
	event->type = PERF_TYPE_HW_CACHE;
	event->config = cache | access / 2 << 8 | access % 2 << 16;
	snprintf(event->name, sizeof(event->name), "%s-%s", caches[cache], accesses[access]);
	return true;
}

/* Split off the next event, allocated, or return NULL. Commas inside cpu/.../ do not split. */
char *events_next(const char **list)
{
	const char *start = *list, *end, *last;
	bool inside = false;

	if (!start)
		return NULL;
	start += strspn(start, " ");
	for (end = start; *end && (*end != ',' || inside); end++)
		inside ^= *end == '/';
	for (last = end; last > start && last[-1] == ' ';)
		last--;
	if (last == start)
		die("the event list has an empty name in it");
	*list = *end ? end + 1 : NULL;
	return must(strndup(start, last - start));
}

static bool is_generic(const char *name)
{
	struct generic_event event;

	for (size_t i = 0; events_generic(i, &event); i++)
		if (!strcasecmp(event.name, name))
			return true;
	return false;
}

/* libpfm4 also knows uncore, software and tracepoint events, which a region cannot read. */
static bool is_core_pmu(const pfm_pmu_info_t *pmu)
{
	return pmu->is_present && pmu->type == PFM_PMU_TYPE_CORE;
}

static bool is_core_event(int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

	return pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS &&
	       pfm_get_pmu_info(event.pmu, &pmu) == PFM_SUCCESS && is_core_pmu(&pmu);
}

static char *spell_generic(const struct perf_event_attr *attr, const char *modifiers)
{
	struct generic_event event;

	for (size_t i = 0; events_generic(i, &event); i++)
		if (event.type == attr->type && event.config == attr->config)
			return xasprintf("%s%s%s", event.name, *modifiers ? ":" : "", modifiers);
	return NULL;
}

/* The event keeps the name it was asked for by. */
static char *spell_raw(const struct perf_event_attr *attr, const char *name, const char *modifiers)
{
	char *spelled = xasprintf("cpu/config=%#llx", (unsigned long long)attr->config);
	size_t length = strlen(name);

	if (attr->config1)
		append(&spelled, ",config1=%#llx", (unsigned long long)attr->config1);
	/* The end tells two long names apart better than the start. */
	name += length > MAX_NAME ? length - MAX_NAME : 0;
	append(&spelled, ",name=%s/%s", name, modifiers);
	return spelled;
}

/* NULL if libpfm4 does not know @name, which is @event without its @modifiers. */
static char *encode_with_libpfm(const char *event, const char *name, const char *modifiers)
{
	struct perf_event_attr attr = {};
	pfm_perf_encode_arg_t arg = { .attr = &attr, .size = sizeof(arg) };
	int error = pfm_initialize();
	char *generic;

	if (error != PFM_SUCCESS)
		return NULL;
	error = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &arg);
	if (error == PFM_ERR_NOTFOUND)
		return NULL;
	if (error != PFM_SUCCESS)
		die("event '%s': %s; see 'kpmc list events'", event, pfm_strerror(error));
	if (!*modifiers && attr.exclude_user != attr.exclude_kernel)
		modifiers = attr.exclude_user ? "k" : "u";
	generic = spell_generic(&attr, modifiers);
	if (generic)
		return generic;
	if (!is_core_event(arg.idx))
		die("event '%s' is not counted by the core's own PMU, so a region cannot read it",
		    event);
	return spell_raw(&attr, event, modifiers);
}

/* An unknown name is passed on unchanged: the kernel refuses it, and suggests the nearest. */
static char *resolve_event(const char *event)
{
	char *name = xstrdup(event), *colon = strrchr(name, ':'), *resolved = NULL;
	const char *modifiers = "";

	if (colon && colon[1] && !colon[1 + strspn(colon + 1, "ukhGH")]) {
		*colon = '\0';
		modifiers = colon + 1;
	}
	if (!strchr(name, '/') && !is_generic(name))
		resolved = encode_with_libpfm(event, name, modifiers);
	free(name);
	return resolved ?: xstrdup(event);
}

/* The list as the kernel's "events" command takes it, allocated. */
char *events_resolve(const char *list)
{
	char *all = NULL, *event;

	while ((event = events_next(&list))) {
		char *resolved;

		kernel_check_word("event", event);
		resolved = resolve_event(event);
		append(&all, "%s%s", all ? "," : "", resolved);
		free(resolved);
		free(event);
	}
	return all;
}

static void show_event(const pfm_event_info_t *event, const char *prefix,
		       void (*show)(const char *, const char *, void *), void *data)
{
	bool any = false;
	char name[256];

	for (int i = 0; i < event->nattrs; i++) {
		pfm_event_attr_info_t attr = { .size = sizeof(attr) };

		if (pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &attr) != PFM_SUCCESS ||
		    attr.type != PFM_ATTR_UMASK)
			continue;
		snprintf(name, sizeof(name), "%s%s:%s", prefix, event->name, attr.name);
		show(name, attr.desc, data);
		any = true;
	}
	snprintf(name, sizeof(name), "%s%s", prefix, event->name);
	if (!any)
		show(name, event->desc, data);
}

/* The events of the first core PMU need no prefix. */
void events_list_vendor(void (*show)(const char *name, const char *about, void *data), void *data)
{
	char prefix[64] = "";
	bool first = true;

	if (pfm_initialize() != PFM_SUCCESS)
		return;
	/* PFM_PMU_MAX is the header's; a newer library has more. */
	for (int id = PFM_PMU_NONE; id < 4 * PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !is_core_pmu(&pmu))
			continue;
		if (!first)
			snprintf(prefix, sizeof(prefix), "%s::", pmu.name);
		first = false;
		for (int i = pmu.first_event; i != -1; i = pfm_get_event_next(i)) {
			pfm_event_info_t event = { .size = sizeof(event) };

			if (pfm_get_event_info(i, PFM_OS_NONE, &event) == PFM_SUCCESS)
				show_event(&event, prefix, show, data);
		}
	}
}
