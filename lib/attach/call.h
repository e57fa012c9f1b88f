/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The calls of attached functions that are in progress.
 *
 * An attached function has a plain kprobe. One kretprobe, which is never armed, hooks the
 * returns for all of them: a function's handler passes its registers on to that
 * kretprobe's. So all functions share one pool of instances, and a call that is of no
 * interest takes none.
 *
 * The kernel keeps a task's instances in a chain, innermost first. A new call finds its
 * caller there, or the call that it has interrupted.
 */
#ifndef _KPMC_ATTACH_CALL_H
#define _KPMC_ATTACH_CALL_H

#include <linux/kprobes.h>
#include <linux/sched.h>

#include "attach/paths.h"
#include "core/compat.h"
#include "core/span/slow.h"

/* Calls that can be in progress at once, in all tasks together. */
#define KPMC_MAX_CALLS		8192

/* The levels of callees that can be measured below a root. */
#define KPMC_MAX_DEPTH		32

/* A context is these bits of irq_count(). An NMI raises the count of hard interrupts too. */
#define KPMC_CONTEXT_MASK	(HARDIRQ_MASK | SOFTIRQ_OFFSET)
/* No real context is one of these. */
#define KPMC_CONTEXT_REFERENCE	1
#define KPMC_CONTEXT_LEARNING	2
#define KPMC_CONTEXT_NONE	4

/* The registers that can hold a function's arguments. */
#define KPMC_NR_ARGS		(IS_ENABLED(CONFIG_X86) ? 6 : KPMC_MAX_ARGS)

/* While callees are learned, a call of the root has this in place of a span. See learn.c. */
struct kpmc_trail {
	unsigned long base;		/* the stack pointer at the root's entry */
	u32 context;
	bool interrupted;
	unsigned int depth;
	u32 offset[KPMC_MAX_DEPTH];	/* below @base, of each function that has not returned */
};

/* The data of a kretprobe instance. */
struct kpmc_call {
	unsigned long stack;		/* the stack pointer at its entry */
	struct kpmc_path *path;		/* only valid while its @live is @id */
	u32 id;
	u32 context;
	int levels;			/* of callees that are measured below it */
	u32 sample;			/* its period, or 0 if not sampled or filtered */
	bool skipped;			/* by sampling; only valid with @sample */
	bool is_nested;			/* @outer has called it, and was not just interrupted */
	bool has_continued;		/* in a part that the compiler has split off */
	struct kpmc_call *outer;	/* itself if there is none */

	/* What has run inside it so far, as in struct kpmc_path_counts. */
	u64 inner_calls;
	u64 unmeasured;
	s64 inner[KPMC_MAX_EVENTS];

	/* In case it turns out to be slow: */
	const struct kpmc_probe *probe;
	unsigned long args[KPMC_NR_ARGS];
	struct pt_regs *regs;		/* at its return */

	union {
		struct kpmc_span span;
		struct kpmc_trail trail;
	};
};

struct kpmc_pool {
	struct kretprobe kretprobe;
	/* Stands in for the end of a task's chain. Its call has no context, and never changes. */
	struct kretprobe_instance *none;
	/* A bit for each PID, set for the processes that are recording. */
	unsigned long *ignored;
};

extern struct kpmc_pool kpmc_pool;

/* The memory that kpmc_pool_start() will take, which is none if it has started. */
u64 kpmc_pool_memory(void);

/*
 * The caller serializes these and the next. Either may be repeated. @handler runs at the return of
 * each call that was hooked between the two.
 */
int kpmc_pool_start(kretprobe_handler_t handler, struct kpmc_error *error);
void kpmc_pool_stop(void);

/* Leave out the calls of the process @tgid for the session @owner, or of none if that is 0. */
void kpmc_pool_ignore(unsigned int owner, pid_t tgid);

/* Whether a call in @context belongs to such a process. An interrupt belongs to none. */
static __always_inline bool kpmc_call_is_ignored(u32 context)
{
	bool in_task = !context;

	return kpmc_test_bit((unsigned int)current->tgid, kpmc_pool.ignored) & in_task;
}

#ifdef CONFIG_KRETPROBES

#define kpmc_instance_of(link)	container_of(link, struct kretprobe_instance, KPMC_INSTANCE_LINK)

/*
 * @condition ? @yes : @no, without a branch. An outer span subtracts one calibrated cost for
 * each inner call, so the handlers must take equally long whatever they find.
 */
static __always_inline unsigned long kpmc_pick(bool condition, unsigned long yes, unsigned long no)
{
	unsigned long mask = -(unsigned long)condition;

	OPTIMIZER_HIDE_VAR(mask);
	return (yes & mask) | (no & ~mask);
}

static __always_inline void *kpmc_pick_pointer(bool condition, void *yes, void *no)
{
	return (void *)kpmc_pick(condition, (unsigned long)yes, (unsigned long)no);
}

/* The first of kpmc's calls in a task's chain from @link on. Other tracers use the chain too. */
static __always_inline struct kpmc_call *kpmc_call_from(struct llist_node *link)
{
	struct kretprobe_instance *instance;

	for (;;) {
		instance = kpmc_pick_pointer(link, kpmc_instance_of(link), kpmc_pool.none);
		if (likely(instance->KPMC_INSTANCE_POOL == kpmc_pool.kretprobe.KPMC_KRETPROBE_POOL))
			return (struct kpmc_call *)instance->data;
		link = link->next;
	}
}

/* The current task's innermost call. If there is none, its context is KPMC_CONTEXT_NONE. */
static __always_inline struct kpmc_call *kpmc_call_innermost(void)
{
	return kpmc_call_from(kpmc_task_instances());
}

static __always_inline const struct kretprobe_instance *
kpmc_call_instance(const struct kpmc_call *call)
{
	return (const void *)call - offsetof(struct kretprobe_instance, data);
}

/* The call around @call, or one with the context KPMC_CONTEXT_NONE. */
static __always_inline struct kpmc_call *kpmc_call_around(struct kpmc_call *call)
{
	return kpmc_call_from(kpmc_call_instance(call)->KPMC_INSTANCE_LINK.next);
}

/*
 * In a kprobe's handler at a function's entry: hook its return. Returns the call, with stale
 * contents, or NULL if the pool is empty.
 */
static __always_inline struct kpmc_call *kpmc_call_hook(struct pt_regs *regs)
{
	struct llist_node *before = kpmc_task_instances();
	struct kprobe *kprobe = &kpmc_pool.kretprobe.kp;

	kprobe->pre_handler(kprobe, regs);
	if (unlikely(kpmc_task_instances() == before))
		return NULL;
	return (struct kpmc_call *)kpmc_instance_of(kpmc_task_instances())->data;
}

#endif

#endif
