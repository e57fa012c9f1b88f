/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Charging each task for its turns on a CPU.
 */
#ifndef _KPMC_TASKS_SLICE_H
#define _KPMC_TASKS_SLICE_H

#include "core/span/switch.h"
#include "tasks/rows.h"

/* It is idle without rows. */
extern struct kpmc_switch_client kpmc_slice_client;

/*
 * Under kpmc_lock(): give the client its rows, or take them away. A CPU counts into them
 * only from kpmc_slice_start() on. Once detaching has returned, no CPU uses them.
 */
void kpmc_slice_attach(struct kpmc_task_rows *rows);
void kpmc_slice_detach(void);

/* Under kpmc_lock(), with rows: the counters of @cpus have started, or are about to stop. */
void kpmc_slice_start(const struct cpumask *cpus);
void kpmc_slice_stop(const struct cpumask *cpus);

/* Under kpmc_mutex, with rows: charge the running tasks for what they have counted so far. */
void kpmc_slice_flush(void);

#endif
