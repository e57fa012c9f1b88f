/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A table of a fixed size, in which a task can have an entry.
 *
 * Entries are claimed and released inside the scheduler, where nothing can be
 * allocated. Only the CPU that switches a task in or out uses that task's entry, and
 * the scheduler orders one such CPU's writes before the next one's. So there is no lock.
 *
 * A task takes the first free entry from its hash on. Each entry counts the tasks that
 * have had to pass it, so a search ends at the first entry that none has passed.
 */
#ifndef _KPMC_SPAN_TASK_TABLE_H
#define _KPMC_SPAN_TASK_TABLE_H

#include <linux/atomic.h>
#include <linux/hash.h>
#include <linux/sched.h>

/* The first member of each entry. */
struct kpmc_task_key {
	const struct task_struct *task;	/* NULL if the entry is free; never dereferenced */
	atomic_t passed;
};

struct kpmc_task_table {
	unsigned int capacity;
	unsigned int entry_size;
	unsigned int reach;		/* entries that a task may try */
	void *entries;
};

/* Entries start as zeroes. A table that is all zeroes may be destroyed too. */
int kpmc_task_table_init(struct kpmc_task_table *table, unsigned int capacity, size_t entry_size);
void kpmc_task_table_destroy(struct kpmc_task_table *table);

/* Zero every entry. No CPU may be using the table. */
void kpmc_task_table_clear(struct kpmc_task_table *table);

/* A capacity for the tasks that may be asleep inside spans at once. */
unsigned int kpmc_task_table_sleepers(void);

/* Give @task an entry, which has what its last owner left. Returns NULL if none is free. */
void *kpmc_task_table_claim(struct kpmc_task_table *table, const struct task_struct *task);
void kpmc_task_table_release(struct kpmc_task_table *table, struct kpmc_task_key *key);

static __always_inline void *kpmc_task_table_entry(const struct kpmc_task_table *table,
						   unsigned int index)
{
	return table->entries + (size_t)index * table->entry_size;
}

static __always_inline unsigned int kpmc_task_table_home(const struct kpmc_task_table *table,
							 const struct task_struct *task)
{
	return reciprocal_scale(hash_ptr(task, 32), table->capacity);
}

static __always_inline unsigned int kpmc_task_table_next(const struct kpmc_task_table *table,
							 unsigned int index)
{
	return index + 1 == table->capacity ? 0 : index + 1;
}

/* The entry of @task, or NULL. */
static __always_inline void *kpmc_task_table_find(const struct kpmc_task_table *table,
						  const struct task_struct *task)
{
	unsigned int tries = 0, index = kpmc_task_table_home(table, task);

	for (;;) {
		struct kpmc_task_key *key = kpmc_task_table_entry(table, index);

		if (READ_ONCE(key->task) == task)
			return key;
		if (likely(!atomic_read(&key->passed)) || ++tries == table->reach)
			return NULL;
		index = kpmc_task_table_next(table, index);
	}
}

#endif
