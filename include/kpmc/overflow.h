/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Overflow callbacks: a counter that calls a function every N events.
 */
#ifndef _KPMC_OVERFLOW_H
#define _KPMC_OVERFLOW_H

#include <kpmc/counter.h>

/**
 * typedef kpmc_overflow_fn - an overflow callback
 * @overflow: valid during the call
 * @data: as given when the counter was opened
 *
 * Context: The PMU's interrupt, on the CPU that counted: an NMI on x86 and with
 * arm64's pseudo-NMIs, otherwise a hard interrupt, even on PREEMPT_RT. The callback
 * must not sleep, allocate or lock. Several CPUs may call it at once. The first call
 * may come before the open returns.
 */
typedef void (*kpmc_overflow_fn)(const struct kpmc_overflow *overflow, void *data);

#if __KPMC_HAS(CONFIG_KPMC_COUNTER)

/**
 * kpmc_overflow_open() - call a function every @period events on a CPU
 * @event: one event
 * @cpu: an online CPU, or ``KPMC_ALL_CPUS`` for each of them
 * @period: at least 1
 * @fn: the callback
 * @data: its argument
 *
 * Read and close the result like any other counter. kpmc_counter_close() waits
 * for running callbacks.
 *
 * Context: May sleep. Takes the CPU hotplug lock.
 * Return: as kpmc_counter_open().
 */
struct kpmc_counter *kpmc_overflow_open(const char *event, int cpu, u64 period,
					kpmc_overflow_fn fn, void *data);

/**
 * kpmc_overflow_open_task() - call a function every @period events of one thread
 * @event: one event
 * @task: the thread
 * @period: at least 1
 * @fn: the callback
 * @data: its argument
 *
 * Context: May sleep. Takes the CPU hotplug lock.
 * Return: as kpmc_counter_open_task().
 */
struct kpmc_counter *kpmc_overflow_open_task(const char *event, struct task_struct *task,
					     u64 period, kpmc_overflow_fn fn, void *data);

/**
 * kpmc_overflow_throttles() - how often perf has throttled a counter
 * @counter: the counter
 *
 * Context: Any.
 * Return: the number of calls so far that had ``throttled`` set.
 */
unsigned long kpmc_overflow_throttles(const struct kpmc_counter *counter);

#else

static inline struct kpmc_counter *kpmc_overflow_open(const char *event, int cpu, u64 period,
						      kpmc_overflow_fn fn, void *data)
{
	return NULL;
}

static inline struct kpmc_counter *kpmc_overflow_open_task(const char *event,
							   struct task_struct *task, u64 period,
							   kpmc_overflow_fn fn, void *data)
{
	return NULL;
}

static inline unsigned long kpmc_overflow_throttles(const struct kpmc_counter *counter)
{
	return 0;
}

#endif

#endif /* _KPMC_OVERFLOW_H */
