// SPDX-License-Identifier: GPL-2.0
/*
 * The table of tasks: giving a task a row, freeing the row when the task dies, and
 * copying the table for a reader.
 *
 * Rows are claimed and freed inside the scheduler, where nothing can be allocated.
 * So the table is a hash table of a fixed size, and a task that finds no free row
 * is counted in its CPU's row for "(other)".
 */
#include <linux/slab.h>
#include <linux/sort.h>

#include "tasks/table.h"

/* A copy turns interrupts back on after this many rows. */
#define BATCH 32

static const char * const sum_names[KPMC_NR_TASK_SUMS] = {
	[KPMC_TASKS_IDLE] = "(idle)",
	[KPMC_TASKS_EXITED] = "(exited)",
	[KPMC_TASKS_OTHER] = "(other)",
};

static unsigned int kpmc_task_nr_rows(const struct kpmc_task_table *table)
{
	return table->capacity + 2 * nr_cpu_ids;
}

struct kpmc_task_table *kpmc_task_table_alloc(unsigned int capacity, unsigned int nr_types)
{
	struct kpmc_task_table *table = kvzalloc(struct_size(table, owner, capacity), GFP_KERNEL);
	struct kpmc_task_row *row;

	if (!table)
		return NULL;

	raw_spin_lock_init(&table->lock);
	table->capacity = capacity;
	table->homes = capacity - KPMC_TASK_WINDOW + 1;
	table->nr_types = nr_types;
	table->row_size = L1_CACHE_ALIGN(struct_size(row, tally, nr_types));
	table->rows = kvmalloc_array(kpmc_task_nr_rows(table), table->row_size,
				     GFP_KERNEL | __GFP_NOWARN);
	if (!table->rows) {
		kvfree(table);
		return NULL;
	}
	kpmc_task_table_clear(table);
	return table;
}

void kpmc_task_table_free(struct kpmc_task_table *table)
{
	if (table)
		kvfree(table->rows);
	kvfree(table);
}

static void kpmc_task_clear_row(const struct kpmc_task_table *table, struct kpmc_task_row *row)
{
	memset(row, 0, table->row_size);
	row->type = KPMC_TASK_NO_TYPE;
}

void kpmc_task_table_clear(struct kpmc_task_table *table)
{
	unsigned int i;

	memset(table->owner, 0, flex_array_size(table, owner, table->capacity));
	memset(table->exited, 0, sizeof(table->exited));
	for (i = table->capacity; i < kpmc_task_nr_rows(table); i++)
		kpmc_task_clear_row(table, kpmc_task_row(table, i));
}

struct kpmc_task_row *kpmc_task_claim(struct kpmc_task_table *table, unsigned int home,
				      const struct task_struct *task)
{
	struct kpmc_task_row *row = kpmc_task_other(table, smp_processor_id());
	unsigned int i;

	for (i = home; i < home + KPMC_TASK_WINDOW; i++) {
		if (READ_ONCE(table->owner[i]))
			continue;

		raw_spin_lock(&table->lock);
		if (!table->owner[i]) {
			row = kpmc_task_row(table, i);
			kpmc_task_clear_row(table, row);
			kpmc_task_name(row, task);
			WRITE_ONCE(table->owner[i], task);
		}
		raw_spin_unlock(&table->lock);
		if (READ_ONCE(table->owner[i]) == task)
			return row;
	}

	/* This row is shared, so no span can follow a task across a switch. Force a new token. */
	row->type = KPMC_TASK_NO_TYPE;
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

void kpmc_task_retire(struct kpmc_task_table *table, struct kpmc_task_row *row)
{
	unsigned int type, index = ((void *)row - table->rows) / table->row_size;

	if (index >= table->capacity)
		return;

	raw_spin_lock(&table->lock);
	for (type = 0; type < table->nr_types; type++) {
		kpmc_task_add_tally(&table->exited[type], &row->tally[type]);
		/* If a copy has passed the row, it has these counts already. */
		if (index >= table->copied)
			kpmc_task_add_tally(&table->exited_uncopied[type], &row->tally[type]);
	}
	WRITE_ONCE(table->owner[index], NULL);
	raw_spin_unlock(&table->lock);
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

	for (type = 0; type < nr_types; type++) {
		struct kpmc_task_line *line;

		/* The task has never run on this core type. */
		if (!memchr_inv(&row->tally[type], 0, sizeof(row->tally[type])))
			continue;
		line = kpmc_task_add_line(view, row->comm, row->pid, type);
		kpmc_task_add_tally(&line->tally, &row->tally[type]);
	}
}

static void kpmc_task_copy_rows(struct kpmc_task_view *view, struct kpmc_task_table *table)
{
	raw_spin_lock_irq(&table->lock);
	memcpy(table->exited_uncopied, table->exited, sizeof(table->exited));
	for (table->copied = 0; table->copied < table->capacity; table->copied++) {
		if (!(table->copied % BATCH)) {
			raw_spin_unlock_irq(&table->lock);
			cond_resched();
			raw_spin_lock_irq(&table->lock);
		}
		if (table->owner[table->copied])
			kpmc_task_copy_row(view, kpmc_task_row(table, table->copied),
					   table->nr_types);
	}
	raw_spin_unlock_irq(&table->lock);
}

static void kpmc_task_copy_sums(struct kpmc_task_view *view, const struct kpmc_task_table *table,
				unsigned int type)
{
	struct kpmc_task_tally *sum[KPMC_NR_TASK_SUMS];
	unsigned int i, cpu;

	for (i = 0; i < KPMC_NR_TASK_SUMS; i++)
		sum[i] = &kpmc_task_add_line(view, sum_names[i], 0, type)->tally;

	kpmc_task_add_tally(sum[KPMC_TASKS_EXITED], &table->exited_uncopied[type]);
	for_each_possible_cpu(cpu) {
		kpmc_task_add_tally(sum[KPMC_TASKS_IDLE],
				    &kpmc_task_idle(table, cpu)->tally[type]);
		kpmc_task_add_tally(sum[KPMC_TASKS_OTHER],
				    &kpmc_task_other(table, cpu)->tally[type]);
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

struct kpmc_task_view *kpmc_task_table_copy(struct kpmc_task_table *table)
{
	size_t most = (table->capacity + KPMC_NR_TASK_SUMS) * table->nr_types;
	struct kpmc_task_view *view;
	unsigned int type;

	view = kvmalloc(struct_size(view, line, most), GFP_KERNEL | __GFP_NOWARN);
	if (!view)
		return NULL;

	view->nr = 0;
	kpmc_task_copy_rows(view, table);
	sort(view->line, view->nr, sizeof(*view->line), kpmc_task_compare_lines, NULL);
	for (type = 0; type < table->nr_types; type++)
		kpmc_task_copy_sums(view, table, type);
	return view;
}
