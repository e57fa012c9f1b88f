// SPDX-License-Identifier: GPL-2.0
/*
 * A kretprobe whose entry handler begins a span, and whose return handler ends it.
 *
 * The kernel gives each call in progress a kretprobe_instance of its own, and the
 * span is kept there. So recursion and sleeping work as they do with the macros.
 *
 * On x86, the kernel's optimizer replaces a probe's breakpoint with a jump some time
 * after it is registered, and can be told to undo that. The two differ in cost. So
 * registering waits for the optimizer, and a call is dropped if the probe is no
 * longer what was calibrated.
 */
#include <kpmc/kpmc.h>
#include <linux/delay.h>
#include <linux/uaccess.h>

#include "attach/attach.h"
#include "core/regions/record.h"

/* The optimizer can be slow: it waits for a grace period of RCU Tasks first. */
#define OPTIMIZER_TIMEOUT	(3 * HZ)
#define OPTIMIZER_POLL_MS	10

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

/* Wait until the optimizer is done with a new @kprobe, and return its kpmc_probe_opcode(). */
static u8 kpmc_probe_final_opcode(const struct kprobe *kprobe)
{
	unsigned long deadline = jiffies + OPTIMIZER_TIMEOUT;
	u8 opcode = 0;

	if (kprobe->flags & KPROBE_FLAG_FTRACE)
		return 0;

	/*
	 * The kernel puts a probe that it can optimize on the list of an aggregate
	 * probe. The read may fault, because nothing here holds the probed module.
	 */
	while (!get_kernel_nofault(opcode, (const u8 *)kprobe->addr) &&
	       opcode == INT3_INSN_OPCODE && !list_empty(&kprobe->list) &&
	       time_before(jiffies, deadline))
		msleep(OPTIMIZER_POLL_MS);
	return opcode;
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

static u8 kpmc_probe_final_opcode(const struct kprobe *kprobe)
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

int kpmc_probe_register(struct kpmc_probe *probe, unsigned int max_calls)
{
	struct kretprobe *kretprobe = &probe->kretprobe;
	int ret;

	kretprobe->entry_handler = kpmc_probe_entry_handler;
	kretprobe->handler = kpmc_probe_return_handler;
	kretprobe->data_size = sizeof(struct kpmc_call);
	kretprobe->maxactive = max_calls;

	ret = register_kretprobe(kretprobe);
	if (!ret)
		probe->opcode = kpmc_probe_final_opcode(&kretprobe->kp);
	return ret;
}

/*
 * No handler runs after this, not even for a call that has yet to return.
 *
 * A probe that was made a jump is taken out later, by the optimizer. If its
 * module goes before that, the kernel keeps a dead entry and warns at the next
 * probe on that address. So wait until the code has been restored.
 */
void kpmc_probe_unregister(struct kpmc_probe *probe)
{
	struct kprobe *kprobe = &probe->kretprobe.kp;
	unsigned long deadline = jiffies + OPTIMIZER_TIMEOUT;
	const u32 *code = (const u32 *)kprobe->addr;
	bool may_be_jump;
	u32 armed = 0, now;

	may_be_jump = IS_ENABLED(CONFIG_OPTPROBES) && !kprobe_gone(kprobe) &&
		      !kprobe_ftrace(kprobe) && !list_empty(&kprobe->list) &&
		      !get_kernel_nofault(armed, code);
	unregister_kretprobe(&probe->kretprobe);

	while (may_be_jump && !get_kernel_nofault(now, code) && now == armed &&
	       time_before(jiffies, deadline))
		msleep(OPTIMIZER_POLL_MS);
}

/* The kernel exports neither switch, so look at the code itself. */
bool kpmc_probe_is_armed(const struct kpmc_probe *probe)
{
	const struct kprobe *kprobe = &probe->kretprobe.kp;
	kprobe_opcode_t now;

	if (copy_from_kernel_nofault(&now, kprobe->addr, sizeof(now)))
		return false;
#ifdef CONFIG_X86_64
	/* ftrace's hook is a call, and passes through a breakpoint while it is changed. */
	if (kprobe->flags & KPROBE_FLAG_FTRACE)
		return now == CALL_INSN_OPCODE || now == INT3_INSN_OPCODE;
#endif
	return memcmp(&now, &kprobe->opcode, sizeof(now));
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
