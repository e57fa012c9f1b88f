// SPDX-License-Identifier: GPL-2.0
/*
 * A kretprobe whose entry handler begins a span, and whose return handler ends it.
 *
 * The kernel gives each call in progress a kretprobe_instance of its own, and the
 * span is kept there. So recursion and sleeping work as they do with the macros.
 *
 * A call is dropped if its probe is no longer of the type that was calibrated.
 * register.c says how that can be.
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

/* The kernel handles a breakpoint as an NMI, which adds this to hardirq_count(). */
static __always_inline u32 kpmc_probe_hardirqs(u8 opcode)
{
	return opcode == INT3_INSN_OPCODE ? HARDIRQ_OFFSET : 0;
}

#else

static __always_inline u8 kpmc_probe_opcode(const struct kprobe *kprobe)
{
	return 0;
}

static __always_inline u32 kpmc_probe_hardirqs(u8 opcode)
{
	return 0;
}

#endif

/* Runs with preemption off. If it returns 1, the kernel does not hook the call's return. */
static int __kprobes kpmc_probe_entry_handler(struct kretprobe_instance *instance,
					      struct pt_regs *regs)
{
	struct kretprobe *kretprobe = get_kretprobe(instance);
	struct kpmc_call *call = (void *)instance->data;
	struct __kpmc_slot __percpu *slot;
	struct kpmc_probe *probe;
	u8 opcode;

	/* The probe is being unregistered. */
	if (unlikely(!kretprobe))
		return 1;

	probe = container_of(kretprobe, struct kpmc_probe, kretprobe);
	/* The core sets up the slots and then enables the key. Read them in the other order. */
	if (!atomic_read_acquire(&probe->descriptor.key.key.enabled))
		return 1;

	/* A call that gets no span is hooked all the same, since it is its inner calls' caller. */
	opcode = kpmc_probe_opcode(&kretprobe->kp);
	kpmc_tree_enter(&probe->tree, instance, kpmc_probe_entry_handler,
			kpmc_probe_hardirqs(opcode));
	__kpmc_clear(&call->span);

	slot = probe->descriptor.slots;
	if (unlikely(opcode != probe->opcode))
		kpmc_slot_drop(slot, KPMC_DROP_MISSED);
	else
		__kpmc_open_slot(slot, &call->span);
	return 0;
}

static int __kprobes kpmc_probe_return_handler(struct kretprobe_instance *instance,
					       struct pt_regs *regs)
{
	struct kpmc_call *call = (void *)instance->data;

	kpmc_end(&call->span);
	kpmc_tree_leave(call);
	return 0;
}

void kpmc_probe_set_handlers(struct kretprobe *kretprobe)
{
	kretprobe->entry_handler = kpmc_probe_entry_handler;
	kretprobe->handler = kpmc_probe_return_handler;
	kretprobe->data_size = sizeof(struct kpmc_call);
}

void kpmc_probe_collect_missed(struct kpmc_probe *probe)
{
	/* Hits that found no free instance, and hits from within another kprobe's handler. */
	unsigned long missed = (unsigned int)READ_ONCE(probe->kretprobe.nmissed) +
			       READ_ONCE(probe->kretprobe.kp.nmissed);
	/* The first count wraps at 32 bits. Both are updated without a lock, so may go back. */
	int added = missed - probe->missed;
	struct kpmc_record *record;

	preempt_disable();
	record = kpmc_record_here(&probe->descriptor.slots->record);
	if (!kpmc_record_is_stopped(record) && added > 0)
		local64_add(added, &record->dropped[KPMC_DROP_MISSED]);
	preempt_enable();
	probe->missed = missed;
}
