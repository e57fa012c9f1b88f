/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts by task: switching them on and off, and regions that follow them.
 */
#ifndef _KPMC_TASKS_TASKS_H
#define _KPMC_TASKS_TASKS_H

#include "tasks/table.h"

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

#endif
