// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel gives each call in progress an instance of its own, and the span
 * lives there. So recursion and sleeping need nothing more than with the macros.
 */
#include <kpmc/kpmc.h>
#include <linux/delay.h>
#include <linux/uaccess.h>

#include "attach/kinds.h"
#include "attach/trap.h"
#include "core/regions/record.h"

/* Preemption is off. A result other than 0 saves the call its second trap. */
static int __kprobes entered(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kretprobe *kretprobe = get_kretprobe(instance);
	struct kpmc_span *span = (void *)instance->data;
	struct __kpmc_slot __percpu *slot;
	struct kpmc_trap *trap;

	/* It is being removed. */
	if (unlikely(!kretprobe))
		return 1;

	trap = container_of(kretprobe, struct kpmc_trap, kretprobe);
	/* Pairs with the enabling of the key, which follows that of the slots. */
	if (!atomic_read_acquire(&trap->descriptor.key.key.enabled))
		return 1;

	slot = trap->descriptor.slots;
	if (unlikely(kpmc_kind_arming(&kretprobe->kp) != trap->arming)) {
		kpmc_record_drop(kpmc_record_here(&slot->record), KPMC_DROP_MISSED);
		return 1;
	}

	__kpmc_clear(span);
	__kpmc_open_slot(slot, span);
	return !span->records;
}

static int __kprobes returned(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	kpmc_end((struct kpmc_span *)instance->data);
	return 0;
}

int kpmc_trap_set(struct kpmc_trap *trap, unsigned int calls)
{
	struct kretprobe *kretprobe = &trap->kretprobe;
	int ret;

	kretprobe->entry_handler = entered;
	kretprobe->handler = returned;
	kretprobe->data_size = sizeof(struct kpmc_span);
	kretprobe->maxactive = calls;

	ret = register_kretprobe(kretprobe);
	if (!ret)
		trap->arming = kpmc_kind_settle(&kretprobe->kp);
	return ret;
}

/*
 * No handler runs after this, not even for a call that has yet to return.
 *
 * A probe that was made a jump is taken out later, by the kernel's optimizer.
 * If its module goes before that, the kernel keeps a dead entry and warns at
 * the next probe on that address. So wait until the code has been restored.
 */
void kpmc_trap_remove(struct kpmc_trap *trap)
{
	struct kprobe *kprobe = &trap->kretprobe.kp;
	unsigned long deadline = jiffies + KPMC_OPTIMIZER_TIMEOUT;
	const u32 *code = (const u32 *)kprobe->addr;
	bool may_be_jump;
	u32 armed = 0, now;

	may_be_jump = IS_ENABLED(CONFIG_OPTPROBES) && !kprobe_gone(kprobe) &&
		      !kprobe_ftrace(kprobe) && !list_empty(&kprobe->list) &&
		      !get_kernel_nofault(armed, code);
	unregister_kretprobe(&trap->kretprobe);

	while (may_be_jump && !get_kernel_nofault(now, code) && now == armed &&
	       time_before(jiffies, deadline))
		msleep(KPMC_OPTIMIZER_POLL_MS);
}

void kpmc_trap_collect(struct kpmc_trap *trap)
{
	/* For want of an instance, and within another kprobe's handler. */
	unsigned long missed = (unsigned int)READ_ONCE(trap->kretprobe.nmissed) +
			       READ_ONCE(trap->kretprobe.kp.nmissed);
	struct kpmc_record *record;

	preempt_disable();
	record = kpmc_record_here(&trap->descriptor.slots->record);
	/* The first count has 32 bits, and both are kept without a lock. */
	if (!kpmc_record_is_stopped(record) && (int)(missed - trap->collected) > 0)
		local64_add((int)(missed - trap->collected), &record->dropped[KPMC_DROP_MISSED]);
	preempt_enable();
	trap->collected = missed;
}
