/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts by task. tasks.c has the overview.
 */
#ifndef _KPMC_TASKS_TASKS_H
#define _KPMC_TASKS_TASKS_H

#include "core/regions/options.h"
#include "tasks/table.h"

/* tasks.c */

/* These take kpmc_lock(). Switching off keeps the counts, and ends all following. */
int kpmc_tasks_on(struct kpmc_error *error);
void kpmc_tasks_off(void);
int kpmc_tasks_follow(const char *glob, bool on, struct kpmc_error *error);

/* The rest needs kpmc_mutex. */
bool kpmc_tasks_enabled(void);
u64 kpmc_tasks_epoch(void);

/* The counts up to now, to be freed with kvfree(); NULL without memory. */
struct kpmc_task_view *kpmc_tasks_view(void);

/* Whether @line has a count of the @event-th event. */
bool kpmc_tasks_measured(const struct kpmc_task_line *line, unsigned int event);

int kpmc_tasks_init(void);
void kpmc_tasks_exit(void);

/* switch.c */

/* What a region that follows its task reads: the current task's running totals. */
extern const struct kpmc_source kpmc_task_source;

/*
 * Add and remove the handler of sched_switch, which is idle without a table. Both take
 * the CPU hotplug lock.
 */
int kpmc_switch_hook(struct kpmc_error *error);
void kpmc_switch_unhook(void);

/*
 * Under kpmc_lock(): give the handler a table, or take it away. A CPU counts into it
 * only from kpmc_switch_up() on. Once detaching has returned, no CPU uses the table.
 */
void kpmc_switch_attach(struct kpmc_task_table *table);
void kpmc_switch_detach(void);

/* Under kpmc_lock(), with a table: the counters of @cpus have started, or are about to stop. */
void kpmc_switch_up(const struct cpumask *cpus);
void kpmc_switch_down(const struct cpumask *cpus);

/* Under kpmc_mutex, with a table: charge the running tasks for what they have counted so far. */
void kpmc_switch_flush(void);

#endif
