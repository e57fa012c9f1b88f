/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_PERF_H
#define KPMC_PERF_H

#include "system/sysfs.h"

/* An event that perf lists. A name comes once for each PMU that has it. */
struct perf_name {
	char *name;
	char *about;
	char *terms;			/* as in sysfs; NULL if perf does not show them */
	char *pmu;			/* as perf calls it */
	const struct core_pmu *core;	/* NULL if that is no core type's PMU */
};

const struct perf_name *perf_names(size_t *nr);
const struct perf_name *perf_find(const char *name, const struct core_pmu *core);
char *perf_why_not_counted(const char *name);
const char *perf_why_no_names(void);

#endif
