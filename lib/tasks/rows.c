// SPDX-License-Identifier: GPL-2.0
/*
 * The rows of tasks: giving a task one, freeing it when the task dies, and copying all
 * of them for a reader. A task that finds no free row is counted in its CPU's row for
 * "(other)".
 */
#include <linux/slab.h>
#include <linux/sort.h>

#include "core/compat.h"
#include "tasks/rows.h"

/* A copy turns interrupts back on after this many rows. */
#define BATCH 32

static const char * const sum_names[KPMC_NR_TASK_SUMS] = {
	[KPMC_TASKS_IDLE] = "(idle)",
	[KPMC_TASKS_EXITED] = "(exited)",
	[KPMC_TASKS_OTHER] = "(other)",
};

static size_t kpmc_task_rows_sums_size(const struct kpmc_task_rows *rows)
{
	return array_size(2 * nr_cpu_ids, rows->table.entry_size);
}

struct kpmc_task_rows *kpmc_task_rows_alloc(unsigned int capacity, unsigned int nr_types)
{
	struct kpmc_task_rows *rows = kzalloc(sizeof(*rows), GFP_KERNEL);
	struct kpmc_task_row *row;

	if (!rows)
		return NULL;

	raw_spin_lock_init(&rows->lock);
	rows->nr_types = nr_types;
	if (!kpmc_task_table_init(&rows->table, capacity,
				  L1_CACHE_ALIGN(struct_size(row, tally, nr_types))))
		rows->sums = kvzalloc(kpmc_task_rows_sums_size(rows), GFP_KERNEL);
	if (rows->sums)
		return rows;

	kpmc_task_rows_free(rows);
	return NULL;
}

void kpmc_task_rows_free(struct kpmc_task_rows *rows)
{
	if (!rows)
		return;
	kpmc_task_table_destroy(&rows->table);
	kvfree(rows->sums);
	kfree(rows);
}

void kpmc_task_rows_clear(struct kpmc_task_rows *rows)
{
	kpmc_task_table_clear(&rows->table);
	memset(rows->sums, 0, kpmc_task_rows_sums_size(rows));
	memset(rows->exited, 0, sizeof(rows->exited));
}

static struct kpmc_task_row *kpmc_task_rows_idle(const struct kpmc_task_rows *rows,
						 unsigned int cpu)
{
	return rows->sums + 2 * cpu * rows->table.entry_size;
}

struct kpmc_task_row *kpmc_task_rows_other(const struct kpmc_task_rows *rows, unsigned int cpu)
{
	return rows->sums + (2 * cpu + 1) * rows->table.entry_size;
}

struct kpmc_task_row *kpmc_task_rows_get(struct kpmc_task_rows *rows,
					 const struct task_struct *task)
{
	struct kpmc_task_row *row;

	if (!task->pid)
		return kpmc_task_rows_idle(rows, smp_processor_id());
	row = kpmc_task_table_find(&rows->table, task);
	if (likely(row))
		return row;

	row = kpmc_task_table_claim(&rows->table, task);
	if (!row)
		return kpmc_task_rows_other(rows, smp_processor_id());
	kpmc_task_row_name(row, task);
	return row;
}

static void kpmc_task_add_tally(struct kpmc_task_tally *sum, const struct kpmc_task_tally *tally)
{
	unsigned int i;

	sum->switches += READ_ONCE(tally->switches);
	sum->dropped += READ_ONCE(tally->dropped);
	for (i = 0; i < KPMC_MAX_EVENTS; i++)
		sum->count[i] += READ_ONCE(tally->count[i]);
}

void kpmc_task_rows_retire(struct kpmc_task_rows *rows, struct kpmc_task_row *row)
{
	unsigned int type, index;

	/* The rows of the sums belong to no task. */
	if (!row->key.task)
		return;

	index = ((void *)row - rows->table.entries) / rows->table.entry_size;
	raw_spin_lock(&rows->lock);
	for (type = 0; type < rows->nr_types; type++) {
		kpmc_task_add_tally(&rows->exited[type], &row->tally[type]);
		/* If a copy has passed the row, it has these counts already. */
		if (index >= rows->copied)
			kpmc_task_add_tally(&rows->exited_uncopied[type], &row->tally[type]);
		row->tally[type] = (struct kpmc_task_tally) {};
	}
	kpmc_task_table_release(&rows->table, &row->key);
	raw_spin_unlock(&rows->lock);
}

static struct kpmc_task_line *kpmc_task_add_line(struct kpmc_task_view *view, const char *name,
						 pid_t pid, unsigned int type)
{
	struct kpmc_task_line *line = &view->line[view->nr++];

	*line = (struct kpmc_task_line) { .pid = pid, .type = type };
	strscpy(line->name, name, sizeof(line->name));
	return line;
}

static void kpmc_task_copy_row(struct kpmc_task_view *view, const struct kpmc_task_row *row,
			       unsigned int nr_types)
{
	unsigned int type;

	for (type = 0; READ_ONCE(row->key.task) && type < nr_types; type++) {
		struct kpmc_task_line *line;

		/* The task has never run on this core type. */
		if (!memchr_inv(&row->tally[type], 0, sizeof(row->tally[type])))
			continue;
		line = kpmc_task_add_line(view, row->comm, row->pid, type);
		kpmc_task_add_tally(&line->tally, &row->tally[type]);
	}
}

static void kpmc_task_copy_rows(struct kpmc_task_view *view, struct kpmc_task_rows *rows)
{
	raw_spin_lock_irq(&rows->lock);
	memcpy(rows->exited_uncopied, rows->exited, sizeof(rows->exited));
	for (rows->copied = 0; rows->copied < rows->table.capacity; rows->copied++) {
		if (!(rows->copied % BATCH)) {
			raw_spin_unlock_irq(&rows->lock);
			cond_resched();
			raw_spin_lock_irq(&rows->lock);
		}
		kpmc_task_copy_row(view, kpmc_task_table_entry(&rows->table, rows->copied),
				   rows->nr_types);
	}
	raw_spin_unlock_irq(&rows->lock);
}

static void kpmc_task_copy_sums(struct kpmc_task_view *view, const struct kpmc_task_rows *rows,
				unsigned int type)
{
	struct kpmc_task_tally *sum[KPMC_NR_TASK_SUMS];
	unsigned int i, cpu;

	for (i = 0; i < KPMC_NR_TASK_SUMS; i++)
		sum[i] = &kpmc_task_add_line(view, sum_names[i], 0, type)->tally;

	kpmc_task_add_tally(sum[KPMC_TASKS_EXITED], &rows->exited_uncopied[type]);
	for_each_possible_cpu(cpu) {
		kpmc_task_add_tally(sum[KPMC_TASKS_IDLE],
				    &kpmc_task_rows_idle(rows, cpu)->tally[type]);
		kpmc_task_add_tally(sum[KPMC_TASKS_OTHER],
				    &kpmc_task_rows_other(rows, cpu)->tally[type]);
	}
}

/* The busiest task comes first. */
static int kpmc_task_compare_lines(const void *left, const void *right)
{
	const struct kpmc_task_line *a = left, *b = right;

	if (a->tally.count[0] != b->tally.count[0])
		return a->tally.count[0] < b->tally.count[0] ? 1 : -1;
	return a->pid - b->pid;
}

struct kpmc_task_view *kpmc_task_rows_copy(struct kpmc_task_rows *rows)
{
	size_t most = (rows->table.capacity + KPMC_NR_TASK_SUMS) * rows->nr_types;
	struct kpmc_task_view *view;
	unsigned int type;

	view = kvmalloc(struct_size(view, line, most), GFP_KERNEL | __GFP_NOWARN);
	if (!view)
		return NULL;

	view->nr = 0;
	kpmc_task_copy_rows(view, rows);
	sort(view->line, view->nr, sizeof(*view->line), kpmc_task_compare_lines, NULL);
	for (type = 0; type < rows->nr_types; type++)
		kpmc_task_copy_sums(view, rows, type);
	return view;
}
