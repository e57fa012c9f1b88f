/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An event list on one CPU or on all, kept counting through hotplug and suspend.
 */
#ifndef _KPMC_COUNTER_CPUS_H
#define _KPMC_COUNTER_CPUS_H

#include "counter/timed_set.h"

struct kpmc_cpu_counter;

/* @cpu may be KPMC_ALL_CPUS. @events must last. Both take the hotplug lock. */
struct kpmc_cpu_counter *kpmc_cpu_counter_open(const struct kpmc_events *events, int cpu,
				 const struct kpmc_target *how, struct kpmc_error *error);
void kpmc_cpu_counter_close(struct kpmc_cpu_counter *cpus);

/* As the gauge's functions of these names, with the errors of <kpmc/counter.h>. */
int kpmc_cpu_counter_add(const struct kpmc_cpu_counter *cpus, int cpu, struct kpmc_reading *sum, unsigned int nr);
int kpmc_cpu_counter_add_atomic(const struct kpmc_cpu_counter *cpus, u64 *sum);

/* For this CPU's overflow handler. Returns false while the CPU is being started or stopped. */
bool kpmc_cpu_counter_last_count(const struct kpmc_cpu_counter *cpus, u64 *count);

int kpmc_cpu_counter_init(void);
void kpmc_cpu_counter_exit(void);

#endif
