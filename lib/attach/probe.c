// SPDX-License-Identifier: GPL-2.0
/*
 * A kretprobe whose entry handler begins a span, and whose return handler ends it.
 *
 * The kernel gives each call in progress a kretprobe_instance of its own, and the
 * span is kept there. So recursion and sleeping work as they do with the macros.
 *
 * A call is dropped if its probe is no longer of the type that was calibrated.
 * register.c says how that can be.
 *
 * The core charges for an ordinary call, as account.h describes. The handlers charge
 * for whatever makes a call cost more or less than that.
 */
#include <kpmc/kpmc.h>

#include "attach/probe.h"
#include "core/span/account.h"

DEFINE_PER_CPU(struct kpmc_probe_costs, kpmc_probe_no_costs);

#ifdef CONFIG_X86_64

#include <asm/text-patching.h>

/* The first byte of the probed code, a breakpoint's or a jump's; 0 if it cannot change. */
static __always_inline u8 kpmc_probe_opcode(const struct kprobe *kprobe)
{
	return kprobe->flags & KPROBE_FLAG_FTRACE ? 0 : READ_ONCE(*kprobe->addr);
}

static __always_inline bool kpmc_probe_has_changed(const struct kpmc_probe *probe, u8 opcode)
{
	return opcode != probe->opcode;
}

/* The kernel handles a breakpoint as an NMI, which adds this to hardirq_count(). */
static __always_inline u32 kpmc_probe_hardirqs(u8 opcode)
{
	return opcode == INT3_INSN_OPCODE ? HARDIRQ_OFFSET : 0;
}

/* Whether the call's return will enable interrupts, as it frees the instance. */
static __always_inline bool kpmc_return_enables_irqs(const struct pt_regs *regs)
{
	return regs->flags & X86_EFLAGS_IF;
}

#else

static __always_inline u8 kpmc_probe_opcode(const struct kprobe *kprobe)
{
	return 0;
}

static __always_inline bool kpmc_probe_has_changed(const struct kpmc_probe *probe, u8 opcode)
{
	return false;
}

static __always_inline u32 kpmc_probe_hardirqs(u8 opcode)
{
	return 0;
}

static __always_inline bool kpmc_return_enables_irqs(const struct pt_regs *regs)
{
	return false;
}

#endif

u32 kpmc_probe_trap(const struct kpmc_probe *probe)
{
	return kpmc_probe_hardirqs(probe->opcode) ? NMI_OFFSET + HARDIRQ_OFFSET : 0;
}

/* Add a @cost of @probe's to @excluded, so many @times. It takes as long for any number. */
static __always_inline void kpmc_probe_add(struct kpmc_probe *probe, u64 *excluded,
					   enum kpmc_probe_cost cost, long times)
{
	const s32 *of = raw_cpu_ptr(READ_ONCE(probe->costs))->of[cost];
	unsigned int i, nr = kpmc_account_here()->nr_events;

	if (cost == KPMC_PROBE_IRQ_ENABLE && !KPMC_IRQS_COST_MORE)
		return;
	OPTIMIZER_HIDE_VAR(times);
	for (i = 0; i < nr; i++)
		excluded[i] += of[i] * times;
}

static __always_inline void kpmc_probe_charge(struct kpmc_probe *probe, enum kpmc_probe_cost cost,
					      long times)
{
	kpmc_probe_add(probe, kpmc_account_here()->excluded, cost, times);
}

static noinline void __kprobes kpmc_probe_charge_lookup(struct kpmc_probe *probe)
{
	kpmc_probe_charge(probe, KPMC_PROBE_LOOKUP, 1);
	kpmc_probe_charge(probe, KPMC_PROBE_HOP, READ_ONCE(probe->hops));
}

/*
 * The kernel ends a tail call and its callers in one pass through its trampoline. It
 * looks through all their instances, runs their handlers, and then frees them all.
 */
static noinline void __kprobes kpmc_probe_begin_tail_call(struct kpmc_probe *probe,
							  struct kpmc_call *call, bool enables_irqs)
{
	struct kpmc_call *outer = call->caller;
	long earlier;

	for (earlier = 0; ; earlier++) {
		bool is_outermost = outer->caller == outer;

		kpmc_probe_add(probe, outer->span.excluded, KPMC_PROBE_TAIL_LATE, 1);
		kpmc_probe_add(probe, outer->span.excluded, KPMC_PROBE_IRQ_ENABLE, enables_irqs);
		/* One test for both, so that it takes as long with a further caller as without. */
		if ((outer->caller->stack ^ call->stack) | is_outermost)
			break;
		outer = outer->caller;
	}
	kpmc_probe_charge(probe, KPMC_PROBE_TAIL, 1);
	kpmc_probe_charge(probe, KPMC_PROBE_TAIL_STEP, earlier);

	__kpmc_open_slot(probe->descriptor.slots, &call->span);
	kpmc_probe_add(probe, call->span.excluded, KPMC_PROBE_TAIL_FLOOR, -1);
	kpmc_probe_add(probe, call->span.excluded, KPMC_PROBE_TAIL_FLOOR_STEP, -earlier);
}

/* Runs with preemption off. If it returns 1, the kernel does not hook the call's return. */
static int __kprobes kpmc_probe_entry_handler(struct kretprobe_instance *instance,
					      struct pt_regs *regs)
{
	struct kretprobe *kretprobe = get_kretprobe(instance);
	struct kpmc_call *call = (void *)instance->data;
	/* Whether the kernel has enabled interrupts after taking the instance. */
	bool irqs_on = KPMC_IRQS_COST_MORE && !irqs_disabled();
	bool enables_irqs = kpmc_return_enables_irqs(regs);
	struct kpmc_probe *probe;
	bool is_tail_call;
	u8 opcode;

	/* The probe is being unregistered. */
	if (unlikely(!kretprobe))
		return 1;

	probe = container_of(kretprobe, struct kpmc_probe, kretprobe);
	if (unlikely(READ_ONCE(probe->hops)))
		kpmc_probe_charge_lookup(probe);

	/* The core sets up the slots and then enables the key. Read them in the other order. */
	if (unlikely(!atomic_read_acquire(&probe->descriptor.key.key.enabled))) {
		kpmc_probe_charge(probe, KPMC_PROBE_DISABLED, 1);
		/* The kernel frees the instance at once. */
		kpmc_probe_charge(probe, KPMC_PROBE_IRQ_ENABLE, 2 * irqs_on);
		return 1;
	}
	kpmc_probe_charge(probe, KPMC_PROBE_IRQ_ENABLE, irqs_on + enables_irqs);

	/* A call that gets no span is hooked all the same, since it is its inner calls' caller. */
	opcode = kpmc_probe_opcode(&kretprobe->kp);
	is_tail_call = kpmc_tree_enter(&probe->tree, instance, kpmc_probe_entry_handler,
				       kpmc_probe_hardirqs(opcode), kernel_stack_pointer(regs));
	__kpmc_clear(&call->span);

	if (unlikely(kpmc_probe_has_changed(probe, opcode))) {
		kpmc_record_drop(probe->descriptor.slots, KPMC_DROP_MISSED);
		WRITE_ONCE(probe->has_missed, true);
	} else if (unlikely(is_tail_call)) {
		kpmc_probe_begin_tail_call(probe, call, enables_irqs);
	} else {
		__kpmc_open_slot(probe->descriptor.slots, &call->span);
	}
	return 0;
}

/* This is rare and of varying length, so it measures what it takes. */
static noinline unsigned int __kprobes kpmc_probe_search_callers(struct kpmc_tree *tree, u32 id)
{
	struct kpmc_account *account = kpmc_account_here();
	u64 own[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	bool enclosed = account->open && kpmc_account_read(account, own);
	unsigned int entry = kpmc_tree_find_entry(tree, id);

	if (enclosed)
		kpmc_account_rewind(account, own);
	kpmc_probe_charge(container_of(tree, struct kpmc_probe, tree), KPMC_PROBE_SEARCH, 1);
	return entry;
}

static int __kprobes kpmc_probe_return_handler(struct kretprobe_instance *instance,
					       struct pt_regs *regs)
{
	struct kpmc_call *call = (void *)instance->data;

	kpmc_end(&call->span);
	kpmc_tree_leave(call, kpmc_probe_search_callers);
	return 0;
}

void kpmc_probe_set_handlers(struct kretprobe *kretprobe)
{
	kretprobe->entry_handler = kpmc_probe_entry_handler;
	kretprobe->handler = kpmc_probe_return_handler;
	kretprobe->data_size = sizeof(struct kpmc_call);
}

/* Hits that found no free instance, and hits from within another kprobe's handler. */
static unsigned long kpmc_probe_missed(const struct kpmc_probe *probe)
{
	return (unsigned int)READ_ONCE(probe->kretprobe.nmissed) +
	       READ_ONCE(probe->kretprobe.kp.nmissed);
}

bool kpmc_probe_has_missed(const struct kpmc_probe *probe)
{
	return READ_ONCE(probe->has_missed) || kpmc_probe_missed(probe) != probe->missed;
}

void kpmc_probe_collect_missed(struct kpmc_probe *probe)
{
	unsigned long missed = kpmc_probe_missed(probe);
	/* The first count wraps at 32 bits. Both are updated without a lock, so may go back. */
	int added = missed - probe->missed;
	struct kpmc_record *record;

	preempt_disable();
	record = kpmc_record_here(probe->descriptor.slots);
	if (kpmc_record_live(record) && added > 0)
		local64_add(added, &record->dropped[KPMC_DROP_MISSED]);
	preempt_enable();
	if (added > 0)
		WRITE_ONCE(probe->has_missed, true);
	probe->missed = missed;
}
