/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_COUNTERS_PERF_H
#define _KPMC_COUNTERS_PERF_H

#include <linux/perf_event.h>
#include <linux/suspend.h>

/*
 * perf_event_create_kernel_counter(), whoever the current task is. Fails with
 * -EPERM if the kernel is locked down against perf.
 */
struct perf_event *kpmc_perf_create(struct perf_event_attr *attr, int cpu,
				    struct task_struct *task, perf_overflow_handler_t overflow,
				    void *context);

/*
 * Whether a PM notification is one after which events must be closed until the
 * next. The boot CPU sleeps without hotplug, and can wake with its events
 * active but unprogrammed.
 */
static inline bool kpmc_perf_must_sleep(unsigned long action)
{
	return action == PM_SUSPEND_PREPARE || action == PM_HIBERNATION_PREPARE ||
	       action == PM_RESTORE_PREPARE;
}

int kpmc_perf_init(void);
void kpmc_perf_exit(void);

#endif
