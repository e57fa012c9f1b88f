// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/uaccess.h>
#include <asm/text-patching.h>

#include "attach/kinds.h"

KPMC_DEFINE_C_KIND(ftrace);
KPMC_DEFINE_ASM_KIND(optimized);
KPMC_DEFINE_ASM_KIND(stepped);
KPMC_DEFINE_ASM_KIND(emulated);

const struct kpmc_kind *kpmc_kind_of(const struct kprobe *kprobe, u8 arming)
{
	if (kprobe->flags & KPROBE_FLAG_FTRACE)
		return &ftrace_kind;
	if (arming == JMP32_INSN_OPCODE)
		return &optimized_kind;
	return kprobe->ainsn.emulate_op ? &emulated_kind : &stepped_kind;
}

u8 kpmc_kind_settle(const struct kprobe *kprobe)
{
	unsigned long deadline = jiffies + KPMC_OPTIMIZER_TIMEOUT;
	u8 arming = 0;

	if (kprobe->flags & KPROBE_FLAG_FTRACE)
		return 0;

	/* One that can be optimized is put on an aggregate's list. Its module may go meanwhile. */
	while (!get_kernel_nofault(arming, (const u8 *)kprobe->addr) &&
	       arming == INT3_INSN_OPCODE && !list_empty(&kprobe->list) &&
	       time_before(jiffies, deadline))
		msleep(KPMC_OPTIMIZER_POLL_MS);
	return arming;
}
