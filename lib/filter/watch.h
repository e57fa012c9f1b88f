/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A watch knows whether the running code is inside a span of one region.
 *
 * Each CPU has an entry for each level of context: the task, a softirq, an interrupt
 * and an NMI. It notes the outermost open span there, so recursion needs no count.
 * When a task leaves the CPU, watch.c parks its entries until it runs again. So spans
 * look only at their own CPU's.
 *
 * A span may be left without an end. It is therefore known by its address alone,
 * which is never followed. It is found to be over once the stack has shrunk past
 * that address, or another span lies there.
 */
#ifndef _KPMC_FILTER_WATCH_H
#define _KPMC_FILTER_WATCH_H

#include <kpmc/impl.h>
#include <linux/percpu.h>
#include <linux/preempt.h>
#include <linux/sched.h>

#include "core/error.h"
#include "core/span/task_table.h"

#define KPMC_WATCH_LEVELS	4
/* The levels that can lose the CPU: a softirq can with PREEMPT_RT. */
#define KPMC_WATCH_TASK_LEVELS	(1 + IS_ENABLED(CONFIG_PREEMPT_RT))

struct kpmc_open_span {
	unsigned long address;		/* 0 if none is open */
	unsigned long on_stack;		/* the same if that is on the stack, or else 0 */
};

struct kpmc_watch_cpu {
	struct kpmc_open_span level[KPMC_WATCH_LEVELS];
	bool abandoned;			/* a span was found to have had no end */
	bool overflowed;		/* a task found no room to park */
};

struct kpmc_watch {
	struct kpmc_watch_cpu __percpu *cpus;
	struct kpmc_task_table parked;
	struct list_head node;
	unsigned int users;		/* filters */
	char name[];			/* of the region, which may go and come again */
};

/* Changed under kpmc_lock(), and read with preemption off. */
extern struct list_head kpmc_watches;

/* These need kpmc_lock(). The first returns NULL without memory. */
struct kpmc_watch *kpmc_watch_create(const char *name);
void kpmc_watch_destroy(struct kpmc_watch *watch);
struct kpmc_watch *kpmc_watch_find(const char *name);
/* Forget the open spans, whose ends may never be seen, and what there was to warn of. */
void kpmc_watch_clear(struct kpmc_watch *watch);

/* Watches must see each context switch. The caller serializes these, outside kpmc_lock(). */
int kpmc_watch_hook(struct kpmc_error *error);
void kpmc_watch_unhook(void);

/* The rest runs with preemption off, in any context. */

static __always_inline unsigned int kpmc_context_level(u32 trap)
{
	u32 count = preempt_count() - trap;
	bool nmi = count & NMI_MASK, hard = count & (NMI_MASK | HARDIRQ_MASK);
	bool any = (count & (NMI_MASK | HARDIRQ_MASK)) | in_serving_softirq();

	return nmi + hard + any;
}

static __always_inline unsigned long kpmc_stack_position(void)
{
	return (unsigned long)__builtin_frame_address(0);
}

/* Close @open if it must have been left without an end, now that @span is beginning. */
static __always_inline void kpmc_watch_check(struct kpmc_watch_cpu *cpu,
					     struct kpmc_open_span *open,
					     const struct kpmc_span *span)
{
	unsigned long last_byte = (unsigned long)span + sizeof(*span) - 1;
	bool popped = kpmc_stack_position() - open->on_stack < THREAD_SIZE;
	bool overlaid = last_byte - open->address < 2 * sizeof(*span) - 1;

	if (unlikely(popped | overlaid) && open->address) {
		*open = (struct kpmc_open_span) {};
		cpu->abandoned = true;
	}
}

static __always_inline bool kpmc_watch_is_inside(struct kpmc_watch *watch, unsigned int level,
						 const struct kpmc_span *span)
{
	struct kpmc_watch_cpu *cpu = raw_cpu_ptr(watch->cpus);

	kpmc_watch_check(cpu, &cpu->level[level], span);
	return cpu->level[level].address;
}

/* An inner span of a recursion does the same work in vain, so that it costs the same. */
static __always_inline void kpmc_watch_enter(struct kpmc_watch *watch, unsigned int level,
					     const struct kpmc_span *span)
{
	struct kpmc_watch_cpu *cpu = raw_cpu_ptr(watch->cpus);
	struct kpmc_open_span *open = &cpu->level[level];
	unsigned long address = (unsigned long)span;

	kpmc_watch_check(cpu, open, span);

	address &= -(unsigned long)!open->address;
	open->address |= address;
	open->on_stack |= address & -(unsigned long)(address - kpmc_stack_position() < THREAD_SIZE);
}

static __always_inline void kpmc_open_span_end(struct kpmc_open_span *open,
					       const struct kpmc_span *span)
{
	if (open->address == (unsigned long)span)
		*open = (struct kpmc_open_span) {};
}

/* This tries every level: a function such as irq_exit_rcu() returns in another than it began in. */
static __always_inline void kpmc_watch_leave(struct kpmc_watch *watch, const struct kpmc_span *span)
{
	struct kpmc_watch_cpu *cpu = raw_cpu_ptr(watch->cpus);
	unsigned int level;

	for (level = 0; level < KPMC_WATCH_LEVELS; level++)
		kpmc_open_span_end(&cpu->level[level], span);
}

#endif
