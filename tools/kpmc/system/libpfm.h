/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_LIBPFM_H
#define KPMC_LIBPFM_H

#include "system/sysfs.h"

struct libpfm_event {
	unsigned int type;	/* PERF_TYPE_RAW, or that of a generic event */
	__u64 config, config1;
	unsigned int on, off;	/* modifiers given as 1 and as 0, as bits in the order "ukhGH" */
};

bool libpfm_encode(const char *name, const struct core_pmu *pmu, struct libpfm_event *event,
		   const char **cause);
void libpfm_list_events(void (*show)(const char *name, const char *about, void *data), void *data);

#endif
