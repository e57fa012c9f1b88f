/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each task has counted, in memory of a fixed size.
 *
 * A task's row is written only by the CPU that runs the task, and the scheduler
 * orders one such CPU's writes before the next one's. So a context switch takes
 * no lock, except for a task's first and last.
 */
#ifndef _KPMC_TASKS_TABLE_H
#define _KPMC_TASKS_TABLE_H

#include <linux/hash.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "core/counters/cores.h"
#include "core/regions/overhead.h"

/* A task's address hashes to a home row. It can use this many rows from there on. */
#define KPMC_TASK_WINDOW	8
#define KPMC_TASK_NO_TYPE	UINT_MAX

/* One task on one core type. */
struct kpmc_task_tally {
	u64 switches;
	u64 dropped;			/* those of them whose counts were lost */
	u64 count[KPMC_MAX_EVENTS];
};

struct kpmc_task_row {
	char comm[TASK_COMM_LEN];
	pid_t pid;
	unsigned int type;		/* the core type that @token was made on */
	u64 token;			/* as in struct kpmc_source */
	/* Its part of kpmc_overhead. While it runs, add the CPU's kpmc_overhead to get that. */
	u64 overhead[KPMC_OVERHEAD_WORDS];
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

/* A copy of a table: a line for each task and core type, the busiest first, then the sums. */
struct kpmc_task_view {
	unsigned int nr;
	struct kpmc_task_line line[];
};

struct kpmc_task_table {
	unsigned int homes;		/* rows where a window can start */
	unsigned int row_size;
	void *rows;			/* @capacity, then each CPU's (idle) and (other) */
	unsigned int capacity;
	unsigned int nr_types;

	/* Guards changes of @owner, and the next three members. */
	raw_spinlock_t lock ____cacheline_aligned;
	unsigned int copied;		/* rows that a copy in progress has passed */
	struct kpmc_task_tally exited[KPMC_MAX_CORE_TYPES];
	/* For that copy: @exited, without the tasks whose rows it has copied. */
	struct kpmc_task_tally exited_uncopied[KPMC_MAX_CORE_TYPES];

	/* Each row's task, or NULL. Never dereferenced. */
	const struct task_struct *owner[] ____cacheline_aligned;
};

/* Returns NULL without memory. @capacity is at least KPMC_TASK_WINDOW. */
struct kpmc_task_table *kpmc_task_table_alloc(unsigned int capacity, unsigned int nr_types);
void kpmc_task_table_free(struct kpmc_task_table *table);

/* No CPU may be using the table. */
void kpmc_task_table_clear(struct kpmc_task_table *table);

/* Sleeps; one at a time. Free the copy with kvfree(). Returns NULL without memory. */
struct kpmc_task_view *kpmc_task_table_copy(struct kpmc_task_table *table);

static __always_inline struct kpmc_task_row *kpmc_task_row(const struct kpmc_task_table *table,
							   unsigned int index)
{
	return table->rows + (size_t)index * table->row_size;
}

static __always_inline struct kpmc_task_row *kpmc_task_idle(const struct kpmc_task_table *table,
							    unsigned int cpu)
{
	return kpmc_task_row(table, table->capacity + 2 * cpu);
}

static __always_inline struct kpmc_task_row *kpmc_task_other(const struct kpmc_task_table *table,
							     unsigned int cpu)
{
	return kpmc_task_row(table, table->capacity + 2 * cpu + 1);
}

/* The rest is for the CPU that runs @task or is about to, with interrupts off. */

static __always_inline void kpmc_task_name(struct kpmc_task_row *row,
					   const struct task_struct *task)
{
	memcpy(row->comm, task->comm, sizeof(row->comm));
	row->pid = task->pid;
}

/* A free row in the window at @home, or else this CPU's row for the others. */
struct kpmc_task_row *kpmc_task_claim(struct kpmc_task_table *table, unsigned int home,
				      const struct task_struct *task);

static __always_inline struct kpmc_task_row *kpmc_task_find(struct kpmc_task_table *table,
							    const struct task_struct *task)
{
	unsigned int home = reciprocal_scale(__hash_32((unsigned long)task >> 6), table->homes);
	unsigned int i = home;

	do {
		if (likely(READ_ONCE(table->owner[i]) == task))
			return kpmc_task_row(table, i);
	} while (++i < home + KPMC_TASK_WINDOW);
	return kpmc_task_claim(table, home, task);
}

/* @row's task will never run again: add it to the exited, and free it. */
void kpmc_task_retire(struct kpmc_task_table *table, struct kpmc_task_row *row);

#endif
