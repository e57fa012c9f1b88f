// SPDX-License-Identifier: GPL-2.0
/*
 * The list of watches, and the hook that carries a task's open spans across a context
 * switch. watch.h has the overview.
 */
#include <linux/hash.h>
#include <linux/kprobes.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/tracepoint.h>

#include "filter/watch.h"

/* A task parks in one of the few places that follow its hash. */
#define HASH_BITS_USED	12
#define WINDOW		8
#define NR_PLACES	(BIT(HASH_BITS_USED) + WINDOW - 1)

/* Once it has claimed this, only @task uses it. */
struct kpmc_parked {
	const struct task_struct *task;
	struct kpmc_open_span level[KPMC_WATCH_TASK_LEVELS];
};

LIST_HEAD(kpmc_watches);
static struct tracepoint *sched_switch;		/* NULL unless it is hooked */

static __always_inline struct kpmc_parked *kpmc_watch_window(struct kpmc_watch *watch,
							     const struct task_struct *task)
{
	return &watch->parked[hash_ptr(task, HASH_BITS_USED)];
}

static __always_inline struct kpmc_parked *kpmc_watch_find_parked(struct kpmc_watch *watch,
								  const struct task_struct *task)
{
	struct kpmc_parked *place = kpmc_watch_window(watch, task);
	unsigned int i;

	for (i = 0; i < WINDOW; i++, place++)
		if (READ_ONCE(place->task) == task)
			return place;
	return NULL;
}

void __kprobes kpmc_watch_leave_parked(struct kpmc_watch *watch, const struct kpmc_span *span)
{
	struct kpmc_parked *place = kpmc_watch_find_parked(watch, current);
	unsigned int level;

	for (level = 0; place && level < KPMC_WATCH_TASK_LEVELS; level++)
		kpmc_open_span_end(&place->level[level], span);
}

static __always_inline void kpmc_watch_park(struct kpmc_watch *watch, struct kpmc_watch_cpu *cpu,
					    const struct task_struct *task)
{
	struct kpmc_parked *place = kpmc_watch_window(watch, task);
	unsigned int i, level;

	for (i = 0; i < WINDOW; i++, place++) {
		if (READ_ONCE(place->task) || cmpxchg(&place->task, NULL, task))
			continue;
		for (level = 0; level < KPMC_WATCH_TASK_LEVELS; level++)
			place->level[level] = cpu->level[level];
		return;
	}
	cpu->overflowed = true;
}

static __always_inline void kpmc_watch_switch_out(struct kpmc_watch *watch,
						  struct kpmc_watch_cpu *cpu,
						  const struct task_struct *task)
{
	bool dead = READ_ONCE(task->__state) == TASK_DEAD, any = false;
	unsigned int level;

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
	if (any)
		kpmc_watch_park(watch, cpu, task);
}

static __always_inline void kpmc_watch_switch_in(struct kpmc_watch *watch,
						 struct kpmc_watch_cpu *cpu,
						 const struct task_struct *task)
{
	struct kpmc_parked *place = kpmc_watch_find_parked(watch, task);
	unsigned int level;

	cpu->task = task;
	for (level = 0; level < KPMC_WATCH_TASK_LEVELS; level++)
		cpu->level[level] = place ? place->level[level] : (struct kpmc_open_span) {};
	if (place)
		/* Pairs with the claim in kpmc_watch_park(). */
		smp_store_release(&place->task, NULL);
}

/* Runs with interrupts off. */
static void __kprobes kpmc_watch_switch(void *unused, bool preempt, struct task_struct *prev,
					struct task_struct *next, unsigned int prev_state)
{
	struct kpmc_watch *watch;

	list_for_each_entry_lockless(watch, &kpmc_watches, node) {
		struct kpmc_watch_cpu *cpu = raw_cpu_ptr(watch->cpus);

		kpmc_watch_switch_out(watch, cpu, prev);
		kpmc_watch_switch_in(watch, cpu, next);
	}
}

static void kpmc_watch_find_tracepoint(struct tracepoint *tracepoint, void *found)
{
	if (!strcmp(tracepoint->name, "sched_switch"))
		*(struct tracepoint **)found = tracepoint;
}

int kpmc_watch_hook(struct kpmc_error *error)
{
	struct tracepoint *found = NULL;
	int ret;

	if (sched_switch)
		return 0;
	if (IS_ENABLED(CONFIG_TRACEPOINTS))
		for_each_kernel_tracepoint(kpmc_watch_find_tracepoint, &found);
	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !found)
		return kpmc_fail(error, -EOPNOTSUPP,
				 "inside needs the sched_switch tracepoint, which this kernel lacks");

	ret = tracepoint_probe_register(found, kpmc_watch_switch, NULL);
	if (ret)
		return kpmc_fail(error, ret, "cannot attach to sched_switch (%pe)", ERR_PTR(ret));
	sched_switch = found;
	return 0;
}

void kpmc_watch_unhook(void)
{
	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !sched_switch)
		return;
	tracepoint_probe_unregister(sched_switch, kpmc_watch_switch, NULL);
	tracepoint_synchronize_unregister();
	sched_switch = NULL;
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
	kvfree(watch->parked);
	kfree(watch);
}

struct kpmc_watch *kpmc_watch_create(const char *name)
{
	size_t size = strlen(name) + 1;
	struct kpmc_watch *watch = kzalloc(struct_size(watch, name, size), GFP_KERNEL);

	if (!watch)
		return NULL;
	watch->cpus = alloc_percpu(struct kpmc_watch_cpu);
	watch->parked = kvcalloc(NR_PLACES, sizeof(*watch->parked), GFP_KERNEL);
	if (!watch->cpus || !watch->parked) {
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
	memset(watch->parked, 0, array_size(NR_PLACES, sizeof(*watch->parked)));
	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(watch->cpus, cpu), 0, sizeof(struct kpmc_watch_cpu));
	list_add_rcu(&watch->node, &kpmc_watches);
}
