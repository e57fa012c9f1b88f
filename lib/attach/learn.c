// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the root's callees, by watching some of its calls with an ftrace hook on every
 * function. That sees calls through pointers too, which no reading of the code could.
 *
 * The hook sees only entries. A function's depth comes from the stack pointer: each call of
 * the root has a trail of the functions that it is in, and one that was entered no higher
 * on the stack than the new one has returned.
 */
#include <linux/ftrace.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "attach/learn.h"
#include "core/span/account.h"

/* At most half of the table is used, so that a search soon ends at a free entry. */
#define TABLE_BITS	(ilog2(KPMC_MAX_FOUND) + 1)
#define TABLE_SIZE	(2 * KPMC_MAX_FOUND)

/* The hook in a function lies less than this far behind its probe. */
#define ENTRY_BYTES	12

static struct kpmc_sighting {
	unsigned long address;		/* 0 if the entry is free */
	unsigned int depth;
} *table;

/* Calls of each entry's function. A busy machine must not share a cache line for them. */
static u32 __percpu *inside_calls, *outside_calls;

static pid_t last_process;		/* that has called the root */
static atomic64_t nr_calls, nr_quiet_calls;
static atomic_t nr_found;
static u64 since_ns;

/* The path of the root's calls meanwhile. They are not measured, since it is never live. */
static struct kpmc_path no_path;

/* The trail of the current task's innermost call of the root, or NULL. */
static __always_inline struct kpmc_trail *kpmc_learn_trail(void)
{
	struct kpmc_call *call = kpmc_call_innermost();

	for (; call->context != KPMC_CONTEXT_NONE; call = kpmc_call_around(call))
		if (call->context == KPMC_CONTEXT_LEARNING)
			return &call->trail;
	return NULL;
}

void __kprobes kpmc_learn_entered(struct pt_regs *regs, u32 context)
{
	struct kpmc_trail *outer = kpmc_learn_trail();
	struct kpmc_call *call;

	if (outer && outer->context == context)
		return;
	if (!context)
		WRITE_ONCE(last_process, current->tgid);
	if (atomic64_inc_return(&nr_calls) == 1)
		WRITE_ONCE(since_ns, ktime_get_mono_fast_ns());

	call = kpmc_call_hook(regs);
	if (!call)
		return;

	call->trail.base = kernel_stack_pointer(regs);
	call->trail.context = context;
	call->trail.interrupted = false;
	call->trail.depth = 0;
	/* To other attached functions, this call is like none. */
	call->stack = 0;
	call->sample = 0;
	call->path = &no_path;
	call->id = U32_MAX;
	call->context = KPMC_CONTEXT_LEARNING;
}

void __kprobes kpmc_learn_returned(struct kpmc_trail *trail)
{
	/* The kernel may list the call a little longer. No frame lies below this base. */
	trail->base = 0;
	atomic64_inc(&nr_quiet_calls);
}

struct kpmc_learning kpmc_learn_progress(void)
{
	return (struct kpmc_learning) {
		.calls = atomic64_read(&nr_calls),
		.quiet_calls = atomic64_read(&nr_quiet_calls),
		.since_ns = READ_ONCE(since_ns),
		.found = min(atomic_read(&nr_found), KPMC_MAX_FOUND),
	};
}

unsigned int kpmc_learn_results(struct kpmc_found *found)
{
	unsigned int i, cpu, nr = 0;

	for (i = 0; i < TABLE_SIZE && nr < KPMC_MAX_FOUND; i++) {
		if (!table[i].address)
			continue;
		found[nr] = (struct kpmc_found) { table[i].address, table[i].depth };
		for_each_possible_cpu(cpu) {
			found[nr].inside += per_cpu_ptr(inside_calls, cpu)[i];
			found[nr].outside += per_cpu_ptr(outside_calls, cpu)[i];
		}
		nr++;
	}
	return nr;
}

void kpmc_learn_free(void)
{
	kvfree(table);
	free_percpu(inside_calls);
	free_percpu(outside_calls);
	table = NULL;
	inside_calls = NULL;
	outside_calls = NULL;
}

#ifdef CONFIG_DYNAMIC_FTRACE

static unsigned long root_entries[KPMC_MAX_ROOT_ENTRIES];

/* The index of @address in the table, or of the free entry where it belongs. */
static __always_inline unsigned int kpmc_learn_search(unsigned long address)
{
	unsigned int i = hash_long(address, TABLE_BITS);
	unsigned long there;

	while ((there = READ_ONCE(table[i].address)) && there != address)
		i = (i + 1) % TABLE_SIZE;
	return i;
}

static __always_inline void kpmc_learn_note(unsigned long address, unsigned int depth)
{
	unsigned int i, known;

	for (;;) {
		i = kpmc_learn_search(address);
		if (READ_ONCE(table[i].address) == address)
			break;
		if (atomic_read(&nr_found) >= KPMC_MAX_FOUND)
			return;
		if (!cmpxchg(&table[i].address, 0, address)) {
			atomic_inc(&nr_found);
			atomic64_set(&nr_quiet_calls, 0);
		}
	}

	known = READ_ONCE(table[i].depth);
	if (!known || depth < known)
		WRITE_ONCE(table[i].depth, depth);
	raw_cpu_inc(inside_calls[i]);
}

/* Whether this is inside a probe's exception. On x86 that has the context of an NMI. */
static __always_inline bool kpmc_learn_in_breakpoint(void)
{
#ifdef CONFIG_ARM64
	return read_sysreg(daif) & PSR_D_BIT;
#else
	return false;
#endif
}

/* The depth of a function that the root's call with @trail enters, or 0 if it is no callee. */
static __always_inline unsigned int kpmc_learn_step(struct kpmc_trail *trail, u32 context,
						    unsigned long address)
{
	unsigned long offset = trail->base - (unsigned long)__builtin_frame_address(0);
	unsigned int i;

	/*
	 * The last steps of an interrupt run in the context that it has interrupted. But they
	 * run on another stack, or with interrupts still off.
	 */
	if (context != trail->context) {
		trail->interrupted |= context & HARDIRQ_MASK;
		return 0;
	}
	if (offset >= THREAD_SIZE || (trail->interrupted && irqs_disabled()) ||
	    kpmc_learn_in_breakpoint())
		return 0;
	trail->interrupted = false;

	for (i = 0; i < KPMC_MAX_ROOT_ENTRIES; i++)
		if (address - root_entries[i] < ENTRY_BYTES)
			return 0;

	while (trail->depth && trail->offset[trail->depth - 1] >= offset)
		trail->depth--;
	if (trail->depth == KPMC_MAX_DEPTH)
		return KPMC_MAX_DEPTH + 1;
	trail->offset[trail->depth++] = offset;
	return trail->depth;
}

/* Runs at the entry of every function, in any context. */
static void kpmc_learn_hook(unsigned long address, unsigned long caller, struct ftrace_ops *ops,
			    struct ftrace_regs *regs)
{
	u32 context = irq_count() & KPMC_CONTEXT_MASK;
	struct kpmc_account *account;
	struct kpmc_trail *trail;
	unsigned int i, depth;

	preempt_disable_notrace();

	/* What this hook costs is not known, so the spans that it runs in are dropped. */
	account = kpmc_account_here();
	if (account->open)
		account->lost_at = ++account->history.switches;

	trail = kpmc_learn_trail();
	depth = trail ? kpmc_learn_step(trail, context, address) : 0;
	if (depth) {
		kpmc_learn_note(address, depth);
	} else if (context || (current->tgid != READ_ONCE(last_process) &&
			       !kpmc_call_is_ignored(context))) {
		i = kpmc_learn_search(address);
		if (READ_ONCE(table[i].address))
			raw_cpu_inc(outside_calls[i]);
	}
	preempt_enable_notrace();
}

/* The kernel refuses a permanent hook while ftrace is off, and keeps it on for one. */
static struct ftrace_ops learn_ops = {
	.func = kpmc_learn_hook,
	.flags = FTRACE_OPS_FL_RECURSION | FTRACE_OPS_FL_RCU | FTRACE_OPS_FL_PERMANENT,
};

static bool is_hooked;

int kpmc_learn_start(const unsigned long *entries, struct kpmc_error *error)
{
	int ret = -ENOMEM;

	memcpy(root_entries, entries, sizeof(root_entries));
	last_process = -1;
	atomic64_set(&nr_calls, 0);
	atomic64_set(&nr_quiet_calls, 0);
	atomic_set(&nr_found, 0);

	table = kvcalloc(TABLE_SIZE, sizeof(*table), GFP_KERNEL);
	inside_calls = __alloc_percpu(TABLE_SIZE * sizeof(u32), sizeof(u32));
	outside_calls = __alloc_percpu(TABLE_SIZE * sizeof(u32), sizeof(u32));
	if (table && inside_calls && outside_calls)
		ret = register_ftrace_function(&learn_ops);
	is_hooked = !ret;
	if (is_hooked)
		return 0;

	kpmc_learn_free();
	if (ret == -EBUSY)
		return kpmc_fail(error, ret,
				 "finding callees needs ftrace, but kernel.ftrace_enabled is 0");
	return kpmc_fail(error, ret, "cannot hook the kernel's functions (%pe)", ERR_PTR(ret));
}

void kpmc_learn_stop(void)
{
	if (is_hooked)
		unregister_ftrace_function(&learn_ops);
	is_hooked = false;
}

#else

int kpmc_learn_start(const unsigned long *entries, struct kpmc_error *error)
{
	return kpmc_fail(error, -EOPNOTSUPP,
			 "finding callees needs CONFIG_DYNAMIC_FTRACE, which this kernel lacks");
}

void kpmc_learn_stop(void)
{
}

#endif
