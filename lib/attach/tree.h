/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The call tree: which attached function called which, and what that cost.
 *
 * The kernel keeps a task's kretprobe instances in a chain, innermost first, so a
 * new call finds its caller there. A call that returns adds its cost to its caller's
 * instance. That reaches the caller's row only if the caller is recorded too.
 *
 * This file has what the probe's handlers do, before the first reading and after
 * the last. An outer span subtracts one calibrated cost for each inner call, so
 * this code must take as long for a call with a caller as for one without. That is
 * why a call without one stands in as its own caller, instead of skipping the work.
 */
#ifndef _KPMC_ATTACH_TREE_H
#define _KPMC_ATTACH_TREE_H

#include <linux/kprobes.h>
#include <linux/sched.h>

#include "core/record/record.h"

struct kpmc_json;
struct kpmc_tally;

#define KPMC_TREE_MAX_CALLERS	16

/* A function's entries: one for calls from no attached function, the callers, and the rest. */
#define KPMC_TREE_OTHERS	(KPMC_TREE_MAX_CALLERS + 1)
#define KPMC_TREE_ENTRIES	(KPMC_TREE_OTHERS + 1)

/* Each function has an ID above this one. None has 0. */
#define KPMC_TREE_NO_CALLER	1

#define KPMC_TREE_CACHE_SIZE	256

/* What ran inside one call, or inside all the recorded calls on a CPU. */
struct kpmc_inner {
	u64 calls;			/* at any depth */
	u64 unmeasured;			/* direct calls that were not recorded */
	u64 sum[KPMC_MAX_EVENTS];	/* of the direct calls that were */
};

struct kpmc_tree_entry {
	u64 calls;
	u64 sum[KPMC_MAX_EVENTS];
};

/* Only handlers on its CPU write this, and the kernel does not let handlers nest. */
struct kpmc_tree_cpu {
	struct kpmc_inner inner;
	struct kpmc_tree_entry entry[KPMC_TREE_ENTRIES];
};

/* One function's place in the tree. */
struct kpmc_tree {
	struct kpmc_tree_cpu __percpu *cpus;
	u32 id;
	u32 context;				/* added to that of each call */
	u32 callers[KPMC_TREE_OTHERS];		/* the ID that has each entry, or 0 */
	u64 cache[KPMC_TREE_CACHE_SIZE];	/* by ID: an entry in the upper half, and its ID */
};

/* A call in progress, which is the data of its kretprobe instance. */
struct kpmc_call {
	/* These come first, and in pairs of words, for arm64 to load and store two at once. */
	unsigned long stack;		/* the stack pointer at its entry */
	unsigned long id;		/* of its function */
	struct kpmc_tree *tree;
	struct kpmc_call *caller;	/* itself if it has none */
	u32 caller_id;
	u32 context;			/* differs between an interrupt and what that interrupts */
	struct kpmc_inner inner;
	struct kpmc_span span;
};

/*
 * Set up a zeroed @tree before its probe's key is enabled. A reference probe has no
 * @function. Destroy it once the probe and the region are gone; a zeroed one may be too.
 */
int kpmc_tree_init(struct kpmc_tree *tree, const char *function);
void kpmc_tree_destroy(struct kpmc_tree *tree);

/* Empty a tree whose row has been stopped for a grace period. */
void kpmc_tree_clear(struct kpmc_tree *tree);

/* Add the tree's keys beside the figures of @tally in the snapshot, or those of one @event. */
void kpmc_tree_json(struct kpmc_json *json, const struct kpmc_tree *tree,
		    const struct kpmc_tally *tally);
void kpmc_tree_json_event(struct kpmc_json *json, const struct kpmc_tree *tree,
			  const struct kpmc_tally *tally, unsigned int event);

/* Find or claim the entry for the caller @id, and cache it. Any context. */
unsigned int kpmc_tree_find_entry(struct kpmc_tree *tree, u32 id);

#ifdef CONFIG_KRETPROBE_ON_RETHOOK

#define kpmc_task_instances()	(current->rethooks.first)
#define KPMC_INSTANCE_LINK	node.llist

/* The chain also has fprobe's nodes, and those of removed probes, whose handler is NULL. */
static __always_inline bool kpmc_is_instance(struct kretprobe_instance *other,
					     struct kretprobe_instance *own)
{
	unsigned long handler = (__force unsigned long)READ_ONCE(other->node.rethook->handler);

	return handler && handler == (__force unsigned long)READ_ONCE(own->node.rethook->handler);
}

#else

#define kpmc_task_instances()	(current->kretprobe_instances.first)
#define KPMC_INSTANCE_LINK	llist

static __always_inline bool kpmc_is_instance(struct kretprobe_instance *other,
					     struct kretprobe_instance *own)
{
	return true;
}

#endif

#ifdef CONFIG_KRETPROBES

/* The task's innermost attached call, or else that of @own, which is not in the chain yet. */
static __always_inline struct kpmc_call *kpmc_tree_innermost(struct kretprobe_instance *own,
							     kretprobe_handler_t entry_handler)
{
	struct llist_node *link = kpmc_task_instances() ?: &own->KPMC_INSTANCE_LINK;

	/* Keeps the compiler from making a shorter path for an empty chain. */
	OPTIMIZER_HIDE_VAR(link);
	do {
		struct kretprobe_instance *other;
		struct kretprobe *kretprobe;

		other = container_of(link, struct kretprobe_instance, KPMC_INSTANCE_LINK);
		kretprobe = likely(kpmc_is_instance(other, own)) ? get_kretprobe(other) : NULL;
		if (likely(kretprobe && kretprobe->entry_handler == entry_handler))
			return (struct kpmc_call *)other->data;
		link = other == own ? NULL : link->next;
	} while (link);
	return (struct kpmc_call *)own->data;
}

/*
 * Start the call of @instance, whose return must then be hooked. @extra_hardirqs is
 * what the probe's own exception has added to hardirq_count(). Returns true for a
 * tail call: its caller has jumped here, and so began with the same @stack pointer.
 */
static __always_inline bool kpmc_tree_enter(struct kpmc_tree *tree,
					    struct kretprobe_instance *instance,
					    kretprobe_handler_t entry_handler, u32 extra_hardirqs,
					    unsigned long stack)
{
	struct kpmc_call *caller = kpmc_tree_innermost(instance, entry_handler);
	struct kpmc_call *call = (struct kpmc_call *)instance->data;
	/* An NMI raises the count of hard interrupts too. */
	u32 context = (irq_count() & (HARDIRQ_MASK | SOFTIRQ_OFFSET)) - extra_hardirqs +
		      tree->context;
	unsigned long caller_stack, caller_id, id = tree->id;
	unsigned int i;

	call->context = context;
	caller = READ_ONCE(caller->context) == context ? caller : call;
	OPTIMIZER_HIDE_VAR(caller);

	/* A call that stands in as its own caller reads the first of each of these. */
	call->stack = 0;
	call->id = KPMC_TREE_NO_CALLER;
	barrier();
	caller_stack = caller->stack;
	caller_id = caller->id;
	barrier();
	call->stack = stack;
	call->id = id;
	call->caller_id = caller_id;
	call->tree = tree;
	call->caller = caller;

	call->inner.calls = 0;
	call->inner.unmeasured = 0;
	kpmc_for_each(i, KPMC_MAX_EVENTS)
		call->inner.sum[i] = 0;
	return caller_stack == stack;
}

#endif

static __always_inline void kpmc_tree_add_pair(u64 *sum, u64 first, u64 second)
{
	first += sum[0];
	second += sum[1];
	sum[0] = first;
	sum[1] = second;
}

/*
 * Finish a call whose span has ended, or was never opened. If its caller's entry is not
 * in the cache, @search must do the work of kpmc_tree_find_entry().
 */
static __always_inline void kpmc_tree_leave(struct kpmc_call *call,
					    typeof(kpmc_tree_find_entry) *search)
{
	struct kpmc_inner *outer = &call->caller->inner;
	u64 inner_calls = call->inner.calls;
	struct kpmc_tree *tree = call->tree;
	struct kpmc_tree_entry *entry;
	struct kpmc_tree_cpu *cpu;
	u32 id = call->caller_id;
	unsigned int pair, nr;
	u64 cached;

	outer->calls += inner_calls + 1;
	if (unlikely(!call->span.slot)) {
		outer->unmeasured++;
		return;
	}

	/* The span was recorded, so the row cannot restart until this handler is done. */
	cpu = raw_cpu_ptr(tree->cpus);
	cached = READ_ONCE(tree->cache[id % KPMC_TREE_CACHE_SIZE]);
	entry = &cpu->entry[likely(lower_32_bits(cached) == id) ? upper_32_bits(cached) :
								  search(tree, id)];
	entry->calls++;
	cpu->inner.calls += inner_calls;
	cpu->inner.unmeasured += call->inner.unmeasured;

	/* Two events at a time. What is added up beyond the end of the list is never shown. */
	nr = kpmc_record_here(call->span.slot)->nr_events;
	kpmc_for_each(pair, KPMC_MAX_EVENTS / 2) {
		unsigned int i = 2 * pair;
		u64 first = call->span.net[i], second = call->span.net[i + 1];

		/* This comes first, because @outer may be the call's own. */
		kpmc_tree_add_pair(&cpu->inner.sum[i], call->inner.sum[i], call->inner.sum[i + 1]);
		kpmc_tree_add_pair(&outer->sum[i], first, second);
		kpmc_tree_add_pair(&entry->sum[i], first, second);
		if (i + 2 >= nr)
			break;
	}
}

#endif
