/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_SYSFS_H
#define KPMC_SYSFS_H

#include "util.h"

/* The PMU of one core type. */
struct core_pmu {
	char *name;
	unsigned int type;	/* for perf_event_attr */
	bool has_cpu0;
};

/* Where a term's value goes. */
struct term_format {
	unsigned int word;	/* 0 for config, 1 for config1, and so on */
	__u64 bits;
};

const struct core_pmu *sysfs_core_pmus(size_t *nr);
bool sysfs_has_core_pmu(void);
bool sysfs_means_pmu(const char *given, const struct core_pmu *pmu);
bool sysfs_pmu_has(const char *pmu, const char *file);
char *sysfs_event(const struct core_pmu *pmu, const char *name);
bool sysfs_has_event(const struct core_pmu *pmu, const char *name);
bool sysfs_format(const struct core_pmu *pmu, const char *term, struct term_format *format);
void sysfs_list_events(const struct core_pmu *pmu,
		       void (*show)(const char *name, const char *about, void *data), void *data);

#endif
