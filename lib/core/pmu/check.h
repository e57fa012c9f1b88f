/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_PMU_CHECK_H
#define _KPMC_PMU_CHECK_H

#include "core/pmu/set.h"

/*
 * Run a loop of known length on @cpu, and fail with -EIO unless @set counts it. Sets
 * @read_ns to the time that reading a counter takes. May sleep.
 */
int kpmc_set_check(const struct kpmc_set *set, const struct kpmc_events *events, unsigned int cpu,
		   unsigned int *read_ns, struct kpmc_error *error);

#endif
