// SPDX-License-Identifier: GPL-2.0
/*
 * The list of watches, and carrying a task's open spans across a context
 * switch. watch.h has the overview.
 */
#include <linux/kprobes.h>
#include <linux/rculist.h>
#include <linux/slab.h>

#include "core/span/switch.h"
#include "filter/watch.h"

/* The open spans of a task that is off its CPU. */
struct kpmc_watch_parked {
	struct kpmc_task_key key;
	struct kpmc_open_span level[KPMC_WATCH_TASK_LEVELS];
};

LIST_HEAD(kpmc_watches);

static __always_inline void kpmc_watch_switch_out(struct kpmc_watch *watch,
						  struct kpmc_watch_cpu *cpu,
						  const struct task_struct *task, bool dead)
{
	struct kpmc_watch_parked *parked;
	unsigned int level;
	bool any = false;

	for (level = 0; level < KPMC_WATCH_LEVELS; level++) {
		struct kpmc_open_span *open = &cpu->level[level];

		if (!open->address)
			continue;
		kpmc_watch_check(cpu, open, NULL);
		if (level < KPMC_WATCH_TASK_LEVELS && !dead) {
			any |= open->address;
			continue;
		}
		/* An attached function in which its task dies was open to the last. */
		cpu->abandoned |= open->on_stack || !dead;
		*open = (struct kpmc_open_span) {};
	}
	if (!any)
		return;

	parked = kpmc_task_table_claim(&watch->parked, task);
	cpu->overflowed |= !parked;
	for (level = 0; parked && level < KPMC_WATCH_TASK_LEVELS; level++)
		parked->level[level] = cpu->level[level];
}

static __always_inline void kpmc_watch_switch_in(struct kpmc_watch *watch,
						 struct kpmc_watch_cpu *cpu,
						 const struct task_struct *task)
{
	struct kpmc_watch_parked *parked = kpmc_task_table_find(&watch->parked, task);
	unsigned int level;

	for (level = 0; level < KPMC_WATCH_TASK_LEVELS; level++)
		cpu->level[level] = parked ? parked->level[level] : (struct kpmc_open_span) {};
	if (parked)
		kpmc_task_table_release(&watch->parked, &parked->key);
}

static void __kprobes kpmc_watch_switched(struct task_struct *prev, struct task_struct *next,
					  bool dead)
{
	struct kpmc_watch *watch;

	list_for_each_entry_lockless(watch, &kpmc_watches, node) {
		struct kpmc_watch_cpu *cpu = raw_cpu_ptr(watch->cpus);

		kpmc_watch_switch_out(watch, cpu, prev, dead);
		kpmc_watch_switch_in(watch, cpu, next);
	}
}

static struct kpmc_switch_client client = { .switched = kpmc_watch_switched };
static bool hooked;

int kpmc_watch_hook(struct kpmc_error *error)
{
	int ret = hooked ? 0 : kpmc_switch_get(&client, error);

	hooked = !ret;
	return ret;
}

void kpmc_watch_unhook(void)
{
	if (hooked)
		kpmc_switch_put(&client);
	hooked = false;
}

struct kpmc_watch *kpmc_watch_find(const char *name)
{
	struct kpmc_watch *watch;

	list_for_each_entry(watch, &kpmc_watches, node)
		if (!strcmp(watch->name, name))
			return watch;
	return NULL;
}

static void kpmc_watch_free(struct kpmc_watch *watch)
{
	free_percpu(watch->cpus);
	kpmc_task_table_destroy(&watch->parked);
	kfree(watch);
}

struct kpmc_watch *kpmc_watch_create(const char *name)
{
	size_t size = strlen(name) + 1;
	struct kpmc_watch *watch = kzalloc(struct_size(watch, name, size), GFP_KERNEL);

	if (!watch)
		return NULL;
	watch->cpus = alloc_percpu(struct kpmc_watch_cpu);
	if (!watch->cpus || kpmc_task_table_init(&watch->parked, kpmc_task_table_sleepers(),
						 sizeof(struct kpmc_watch_parked))) {
		kpmc_watch_free(watch);
		return NULL;
	}
	memcpy(watch->name, name, size);
	list_add_rcu(&watch->node, &kpmc_watches);
	return watch;
}

static void kpmc_watch_unlist(struct kpmc_watch *watch)
{
	list_del_rcu(&watch->node);
	synchronize_rcu_expedited();
}

void kpmc_watch_destroy(struct kpmc_watch *watch)
{
	kpmc_watch_unlist(watch);
	kpmc_watch_free(watch);
}

void kpmc_watch_clear(struct kpmc_watch *watch)
{
	unsigned int cpu;

	kpmc_watch_unlist(watch);
	kpmc_task_table_clear(&watch->parked);
	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(watch->cpus, cpu), 0, sizeof(struct kpmc_watch_cpu));
	list_add_rcu(&watch->node, &kpmc_watches);
}
