/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counts by task. tasks.c has the overview.
 */
#ifndef _KPMC_TASKS_TASKS_H
#define _KPMC_TASKS_TASKS_H

#include "core/error.h"
#include "tasks/rows.h"

/* These take kpmc_lock(). Switching off keeps the counts. */
int kpmc_tasks_on(unsigned int owner, struct kpmc_error *error);
void kpmc_tasks_off(void);

/* Switch off if only sessions have switched on, and @owner was the last of those. */
void kpmc_tasks_session_closed(unsigned int owner);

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
