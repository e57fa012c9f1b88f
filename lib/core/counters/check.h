/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_COUNTERS_CHECK_H
#define _KPMC_COUNTERS_CHECK_H

#include "core/counters/set.h"

/*
 * Run a loop of known length on @cpu, and fail with -EIO unless @set counts it.
 * Also sets @read_ns to the time that reading one counter takes.
 */
int kpmc_check_set(const struct kpmc_set *set, const struct kpmc_events *events, unsigned int cpu,
		   unsigned int *read_ns, struct kpmc_error *error);

#endif
