/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An event list that is counted on one CPU, or on all.
 */
#ifndef _KPMC_COUNTER_CPU_COUNTER_H
#define _KPMC_COUNTER_CPU_COUNTER_H

#include "counter/timed_set.h"

struct kpmc_cpu_counter;

/* @cpu may be KPMC_ALL_CPUS. @events must outlive the counter. Both take kpmc_lock(). */
struct kpmc_cpu_counter *kpmc_cpu_counter_open(const struct kpmc_events *events, int cpu,
					       const struct kpmc_target *target,
					       struct kpmc_error *error);
void kpmc_cpu_counter_close(struct kpmc_cpu_counter *counter);

/*
 * Add to @sum the readings of the first @nr events on @cpu, which may be KPMC_ALL_CPUS.
 * Sleeps. Returns -EINVAL if the counter does not cover @cpu, -ENODEV if that is
 * offline, or the error that keeps a CPU from counting.
 */
int kpmc_cpu_counter_add(const struct kpmc_cpu_counter *counter, int cpu, struct kpmc_reading *sum,
			 unsigned int nr);

/*
 * Add this CPU's counts to @sum. Any context, with preemption off. Returns -EXDEV if
 * the counter does not cover this CPU, and -EBUSY if it is not counting here.
 */
int kpmc_cpu_counter_add_atomic(const struct kpmc_cpu_counter *counter, u64 *sum);

/* For this CPU's overflow handler. Returns false while the CPU is being started or stopped. */
bool kpmc_cpu_counter_last_count(const struct kpmc_cpu_counter *counter, u64 *count);

void kpmc_cpu_counter_init(void);
void kpmc_cpu_counter_exit(void);

#endif
