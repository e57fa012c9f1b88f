/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Charging what a CPU counts to the task that it runs.
 */
#ifndef _KPMC_TASKS_SWITCH_H
#define _KPMC_TASKS_SWITCH_H

#include "core/regions/options.h"
#include "tasks/table.h"

/* The running totals of the current task. */
extern const struct kpmc_source kpmc_task_source;

/* These take the hotplug lock. The hook does nothing until it has a table. */
int kpmc_switch_hook(struct kpmc_error *error);
void kpmc_switch_unhook(void);

/* Under kpmc_lock(). Attaching starts no CPU. After detaching, none touches the table. */
void kpmc_switch_attach(struct kpmc_task_table *table);
void kpmc_switch_detach(void);

/* Under kpmc_lock(), with a table: follow the shared counters of @cpus as they come and go. */
void kpmc_switch_up(const struct cpumask *cpus);
void kpmc_switch_down(const struct cpumask *cpus);

/* Under kpmc_mutex, with a table: charge the running tasks for what they have counted so far. */
void kpmc_switch_settle(void);

#endif
