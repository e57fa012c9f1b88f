/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An event list on one CPU or on all, kept counting through hotplug and suspend.
 */
#ifndef _KPMC_COUNTER_CPUS_H
#define _KPMC_COUNTER_CPUS_H

#include "counter/gauge.h"

struct kpmc_cpus;

/* @cpu may be KPMC_ALL_CPUS. @events must last. Both take the hotplug lock. */
struct kpmc_cpus *kpmc_cpus_open(const struct kpmc_events *events, int cpu,
				 const struct kpmc_target *how, struct kpmc_error *error);
void kpmc_cpus_close(struct kpmc_cpus *cpus);

/* As the gauge's functions of these names, with the errors of <kpmc/counter.h>. */
int kpmc_cpus_add(const struct kpmc_cpus *cpus, int cpu, struct kpmc_reading *sum, unsigned int nr);
int kpmc_cpus_add_atomic(const struct kpmc_cpus *cpus, u64 *sum);

/* For this CPU's overflow handler. Returns false while the CPU is being started or stopped. */
bool kpmc_cpus_last_count(const struct kpmc_cpus *cpus, u64 *count);

int kpmc_cpus_init(void);
void kpmc_cpus_exit(void);

#endif
