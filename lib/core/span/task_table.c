// SPDX-License-Identifier: GPL-2.0
/*
 * Claiming and releasing a task's entry. task_table.h has the overview.
 */
#include <linux/kprobes.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>

#include "core/record/record.h"
#include "core/span/task_table.h"

/* A task all but surely finds an entry among this many while the table is half empty. */
#define MAX_REACH 128U

int kpmc_task_table_init(struct kpmc_task_table *table, unsigned int capacity, size_t entry_size)
{
	table->capacity = capacity;
	table->entry_size = entry_size;
	table->reach = min(capacity, MAX_REACH);
	table->entries = __vmalloc(array_size(capacity, entry_size), KPMC_GFP | __GFP_ZERO);
	return table->entries ? 0 : -ENOMEM;
}

void kpmc_task_table_destroy(struct kpmc_task_table *table)
{
	vfree(table->entries);
	table->entries = NULL;
}

void kpmc_task_table_clear(struct kpmc_task_table *table)
{
	memset(table->entries, 0, array_size(table->capacity, table->entry_size));
}

/* Each task has a stack, so a small machine cannot have many. */
unsigned int kpmc_task_table_sleepers(void)
{
	return min_t(unsigned long, totalram_pages() / (THREAD_SIZE / PAGE_SIZE ?: 1), SZ_32K);
}

/* Add @step to each entry that @task passes on its way to @own. */
static __always_inline void kpmc_task_table_pass(struct kpmc_task_table *table,
						 const struct task_struct *task,
						 const struct kpmc_task_key *own, int step)
{
	unsigned int index = kpmc_task_table_home(table, task);
	struct kpmc_task_key *key;

	while ((key = kpmc_task_table_entry(table, index)) != own) {
		atomic_add(step, &key->passed);
		index = kpmc_task_table_next(table, index);
	}
}

void * __kprobes kpmc_task_table_claim(struct kpmc_task_table *table,
				       const struct task_struct *task)
{
	unsigned int tries, index = kpmc_task_table_home(table, task);

	for (tries = 0; tries < table->reach; tries++) {
		struct kpmc_task_key *key = kpmc_task_table_entry(table, index);

		if (!READ_ONCE(key->task) && !cmpxchg(&key->task, NULL, task)) {
			kpmc_task_table_pass(table, task, key, 1);
			return key;
		}
		index = kpmc_task_table_next(table, index);
	}
	return NULL;
}

void __kprobes kpmc_task_table_release(struct kpmc_task_table *table, struct kpmc_task_key *key)
{
	kpmc_task_table_pass(table, key->task, key, -1);
	/* The next owner claims it with a full barrier, and must find this one finished. */
	smp_store_release(&key->task, NULL);
}
