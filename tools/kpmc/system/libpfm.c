// SPDX-License-Identifier: GPL-2.0
/*
 * Events as libpfm4 spells them, such as MEM_LOAD_RETIRED:L3_MISS:c=1. It has a
 * table of them for each kind of core.
 */
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "system/libpfm.h"

/* PFM_PMU_MAX is the header's; a newer library has more. */
#define MAX_TABLES	(4 * PFM_PMU_MAX)

/* libpfm4 also knows uncore, software and tracepoint events, which a region cannot read. */
static bool get_core_table(int id, pfm_pmu_info_t *table)
{
	*table = (pfm_pmu_info_t){ .size = sizeof(*table) };
	return pfm_get_pmu_info(id, table) == PFM_SUCCESS && table->is_present &&
	       table->type == PFM_PMU_TYPE_CORE;
}

static bool is_core_event(int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	pfm_pmu_info_t table;

	return pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS &&
	       get_core_table(event.pmu, &table);
}

/*
 * Whether an encoding of perf's @type was made for @pmu. On a hybrid x86 each core
 * type has its number. Where none has this one, as on Arm, libpfm4 has chosen its
 * table by the first CPU; if it has several tables there, nothing tells whose is which.
 */
static bool is_encoded_for(unsigned int type, const struct core_pmu *pmu)
{
	size_t nr_pmus, nr_tables = 0;
	const struct core_pmu *pmus = sysfs_core_pmus(&nr_pmus);
	pfm_pmu_info_t table;

	for (size_t i = 0; i < nr_pmus; i++)
		if (pmus[i].type == type)
			return pmu == &pmus[i];
	for (int id = PFM_PMU_NONE; id < MAX_TABLES; id++)
		nr_tables += get_core_table(id, &table);
	return nr_pmus == 1 || (nr_tables == 1 && pmu->has_cpu0);
}

/*
 * Take the modifiers that say where to count from @name, which libpfm4 has found
 * valid. Its own perf_event_attr will not do: it drops "g", and reads "mg=0" as "mg=1".
 * Returns false if @name has a threshold of latency, which only sampling heeds.
 */
static bool read_modifiers(const char *name, struct libpfm_event *event)
{
	static const struct {
		const char *key;
		unsigned int bit;
	} modifiers[] = {
		{ "u", 0 }, { "k", 1 }, { "h", 2 }, { "hv", 2 }, { "g", 3 }, { "mg", 3 },
		{ "mh", 4 },
	};
	char *copy = xstrdup(name), *rest = copy;
	bool counts = true;

	strsep(&rest, ":.");
	while (rest) {
		char *value = strsep(&rest, ":."), *key = strsep(&value, "=");
		unsigned int *set = value && strchr("0nNfF", *value) ? &event->off : &event->on;

		for (size_t i = 0; i < ARRAY_SIZE(modifiers); i++)
			if (!strcasecmp(key, modifiers[i].key))
				*set |= 1 << modifiers[i].bit;
		if (!strcasecmp(key, "ldlat"))
			counts = false;
	}
	free(copy);
	return counts;
}

/* @table is NULL to let libpfm4 choose. */
static bool encode_from(const char *table, const char *name, const struct core_pmu *pmu,
			struct libpfm_event *event, const char **cause)
{
	char *full = table ? xasprintf("%s::%s", table, name) : xstrdup(name);
	struct perf_event_attr attr = {};
	pfm_perf_encode_arg_t arg = { .attr = &attr, .size = sizeof(arg) };
	int error = pfm_get_os_event_encoding(full, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &arg);

	free(full);
	if (error != PFM_SUCCESS) {
		/* Without a table it may be a generic name, which the kernel explains. */
		if (error != PFM_ERR_NOTFOUND && (table || strstr(name, "::")))
			*cause = pfm_strerror(error);
		return false;
	}

	*event = (struct libpfm_event){
		.type = attr.type, .config = attr.config, .config1 = attr.config1,
	};
	if (!read_modifiers(name, event)) {
		*cause = "'ldlat' is for sampling, and kpmc only counts";
		return false;
	}
	if (attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE)
		return true;

	event->type = PERF_TYPE_RAW;
	if (!is_core_event(arg.idx))
		*cause = "it is not counted by the core's own PMU, so a region cannot read it";
	else if (!is_encoded_for(attr.type, pmu))
		*cause = "libpfm4 has no code for it that is known to be this core type's";
	else
		return true;
	return false;
}

/* Encode @name for @pmu's core type. On failure, sets @cause unless the name is simply unknown. */
bool libpfm_encode(const char *name, const struct core_pmu *pmu, struct libpfm_event *event,
		   const char **cause)
{
	pfm_pmu_info_t table;

	if (pfm_initialize() != PFM_SUCCESS)
		return false;
	if (encode_from(NULL, name, pmu, event, cause))
		return true;
	for (int id = PFM_PMU_NONE; id < MAX_TABLES && !strstr(name, "::"); id++)
		if (get_core_table(id, &table) && encode_from(table.name, name, pmu, event, cause))
			return true;
	return false;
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
void libpfm_list_events(void (*show)(const char *name, const char *about, void *data), void *data)
{
	char prefix[64] = "";
	bool first = true;

	if (pfm_initialize() != PFM_SUCCESS)
		return;
	for (int id = PFM_PMU_NONE; id < MAX_TABLES; id++) {
		pfm_pmu_info_t pmu;

		if (!get_core_table(id, &pmu))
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
