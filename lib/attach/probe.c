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
 * The end of a span charges for an ordinary call, as overhead.h describes. The
 * handlers charge for whatever makes a call cost more or less than that: see costs.h.
 */
#include <kpmc/kpmc.h>

#include "attach/attach.h"
#include "core/regions/record.h"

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

static __always_inline const struct kpmc_site_costs *kpmc_probe_costs(struct kpmc_probe *probe)
{
	return raw_cpu_ptr(READ_ONCE(probe->costs));
}

static __always_inline void kpmc_probe_charge(struct kpmc_probe *probe, enum kpmc_probe_cost cost)
{
	const struct kpmc_site_costs *costs = kpmc_probe_costs(probe);
	u64 *overhead = raw_cpu_ptr(&kpmc_overhead[0]);
	unsigned int i;

	kpmc_for_each(i, KPMC_OVERHEAD_WORDS)
		overhead[i] += costs->of[cost][i];
}

/* Has no branch, so that it takes as long for any number of @times. */
static __always_inline void kpmc_probe_add_irq_enables(struct kpmc_probe *probe, u64 *overhead,
						       unsigned long times)
{
	unsigned int i;

	if (!KPMC_IRQS_COST_MORE)
		return;
	OPTIMIZER_HIDE_VAR(times);
	kpmc_for_each(i, KPMC_OVERHEAD_WORDS)
		overhead[i] += kpmc_probe_costs(probe)->of[KPMC_PROBE_IRQ_ENABLE][i] * times;
}

static noinline void __kprobes kpmc_probe_charge_lookup(struct kpmc_probe *probe)
{
	const struct kpmc_site_costs *costs = kpmc_probe_costs(probe);
	u64 *overhead = raw_cpu_ptr(&kpmc_overhead[0]);
	unsigned int i, hops = READ_ONCE(probe->hops);

	kpmc_for_each(i, KPMC_OVERHEAD_WORDS)
		overhead[i] += costs->of[KPMC_PROBE_LOOKUP][i] +
			       costs->of[KPMC_PROBE_HOP][i] * hops;
}

/*
 * The kernel ends a tail call and its callers in one pass through its trampoline. It
 * looks through all their instances, runs their handlers, and then frees them all.
 */
static noinline void __kprobes kpmc_probe_begin_tail_call(struct kpmc_probe *probe,
							  struct kpmc_call *call, bool enables_irqs)
{
	const struct kpmc_site_costs *costs = kpmc_probe_costs(probe);
	u64 *overhead = raw_cpu_ptr(&kpmc_overhead[0]);
	struct kpmc_call *outer = call->caller;
	unsigned int i, earlier;

	for (earlier = 0; ; earlier++) {
		bool is_outermost = outer->caller == outer;

		kpmc_for_each(i, KPMC_OVERHEAD_WORDS)
			outer->span.overhead[i] += costs->of[KPMC_PROBE_TAIL_LATE][i];
		kpmc_probe_add_irq_enables(probe, outer->span.overhead, enables_irqs);
		/* One test for both, so that it takes as long with a further caller as without. */
		if ((outer->caller->stack ^ call->stack) | is_outermost)
			break;
		outer = outer->caller;
	}
	kpmc_for_each(i, KPMC_OVERHEAD_WORDS)
		overhead[i] += costs->of[KPMC_PROBE_TAIL][i] +
			       costs->of[KPMC_PROBE_TAIL_STEP][i] * earlier;

	__kpmc_open_slot(probe->descriptor.slots, &call->span);
	kpmc_for_each(i, KPMC_OVERHEAD_WORDS)
		call->span.overhead[i] -= costs->of[KPMC_PROBE_TAIL_FLOOR][i] +
					  costs->of[KPMC_PROBE_TAIL_FLOOR_STEP][i] * earlier;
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
		kpmc_probe_charge(probe, KPMC_PROBE_DISABLED);
		/* The kernel frees the instance at once. */
		kpmc_probe_add_irq_enables(probe, raw_cpu_ptr(&kpmc_overhead[0]), 2 * irqs_on);
		return 1;
	}
	kpmc_probe_add_irq_enables(probe, raw_cpu_ptr(&kpmc_overhead[0]), irqs_on + enables_irqs);

	/* A call that gets no span is hooked all the same, since it is its inner calls' caller. */
	opcode = kpmc_probe_opcode(&kretprobe->kp);
	is_tail_call = kpmc_tree_enter(&probe->tree, instance, kpmc_probe_entry_handler,
				       kpmc_probe_hardirqs(opcode), kernel_stack_pointer(regs));
	__kpmc_clear(&call->span);

	if (unlikely(kpmc_probe_has_changed(probe, opcode))) {
		kpmc_slot_drop(probe->descriptor.slots, KPMC_DROP_MISSED);
		WRITE_ONCE(probe->has_missed, true);
	} else if (unlikely(is_tail_call)) {
		kpmc_probe_begin_tail_call(probe, call, enables_irqs);
	} else {
		__kpmc_open_slot(probe->descriptor.slots, &call->span);
	}
	return 0;
}

static int __kprobes kpmc_probe_return_handler(struct kretprobe_instance *instance,
					       struct pt_regs *regs)
{
	struct kpmc_call *call = (void *)instance->data;

	if (likely(call->span.records))
		kpmc_end(&call->span);
	else
		kpmc_probe_charge(container_of(call->tree, struct kpmc_probe, tree),
				  KPMC_PROBE_PASSED);
	kpmc_tree_leave(call);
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
	record = kpmc_record_here(&probe->descriptor.slots->record);
	if (!kpmc_record_is_stopped(record) && added > 0)
		local64_add(added, &record->dropped[KPMC_DROP_MISSED]);
	preempt_enable();
	if (added > 0)
		WRITE_ONCE(probe->has_missed, true);
	probe->missed = missed;
}
