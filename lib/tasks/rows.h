/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each task has counted, in memory of a fixed size.
 *
 * A task's row is written only by the CPU that runs the task, and the scheduler
 * orders one such CPU's writes before the next one's. So a context switch takes
 * no lock, except for a task's last.
 */
#ifndef _KPMC_TASKS_ROWS_H
#define _KPMC_TASKS_ROWS_H

#include <linux/sched.h>
#include <linux/spinlock.h>

#include "core/pmu/cores.h"
#include "core/span/task_table.h"

/* One task on one core type. */
struct kpmc_task_tally {
	u64 switches;
	u64 dropped;			/* those of them whose counts were lost */
	u64 count[KPMC_MAX_EVENTS];
};

struct kpmc_task_row {
	struct kpmc_task_key key;
	char comm[TASK_COMM_LEN];
	pid_t pid;
	struct kpmc_task_tally tally[];	/* by core type */
};

/* The lines that sum up several tasks. */
enum kpmc_task_sum {
	KPMC_TASKS_IDLE,
	KPMC_TASKS_EXITED,
	KPMC_TASKS_OTHER,
	KPMC_NR_TASK_SUMS
};

struct kpmc_task_line {
	char name[TASK_COMM_LEN];
	pid_t pid;			/* 0 for a sum */
	unsigned int type;
	struct kpmc_task_tally tally;
};

/* A copy of the rows: a line for each task and core type, the busiest first, then the sums. */
struct kpmc_task_view {
	unsigned int nr;
	struct kpmc_task_line line[];
};

struct kpmc_task_rows {
	struct kpmc_task_table table;
	void *sums;			/* each CPU's rows for (idle) and (other) */
	unsigned int nr_types;

	/* Guards the freeing of rows, and the members below. */
	raw_spinlock_t lock ____cacheline_aligned;
	unsigned int copied;		/* rows that a copy in progress has passed */
	struct kpmc_task_tally exited[KPMC_MAX_CORE_TYPES];
	/* For that copy: @exited, without the tasks whose rows it has copied. */
	struct kpmc_task_tally exited_uncopied[KPMC_MAX_CORE_TYPES];
};

/* Returns NULL without memory. */
struct kpmc_task_rows *kpmc_task_rows_alloc(unsigned int capacity, unsigned int nr_types);
void kpmc_task_rows_free(struct kpmc_task_rows *rows);

/* No CPU may be using the rows. */
void kpmc_task_rows_clear(struct kpmc_task_rows *rows);

/* Sleeps; one at a time. Free the copy with kvfree(). Returns NULL without memory. */
struct kpmc_task_view *kpmc_task_rows_copy(struct kpmc_task_rows *rows);

/* The row for the tasks on @cpu that have found none of their own. */
struct kpmc_task_row *kpmc_task_rows_other(const struct kpmc_task_rows *rows, unsigned int cpu);

/* The rest is for the CPU that runs @task or is about to, with interrupts off. */

/* The row that @task counts in. It gets one of its own if it has none and one is free. */
struct kpmc_task_row *kpmc_task_rows_get(struct kpmc_task_rows *rows,
					 const struct task_struct *task);

/* @row's task will never run again: add it to the exited, and free it. */
void kpmc_task_rows_retire(struct kpmc_task_rows *rows, struct kpmc_task_row *row);

static __always_inline void kpmc_task_row_name(struct kpmc_task_row *row,
					       const struct task_struct *task)
{
	memcpy(row->comm, task->comm, sizeof(row->comm));
	row->pid = task->pid;
}

#endif
