// SPDX-License-Identifier: GPL-2.0
/*
 * Setting and removing probes.
 *
 * On x86, the kernel's optimizer replaces a probe's breakpoint with a jump some time
 * after it is registered, and can be told to undo that. The two differ in cost, so
 * registering waits for the optimizer.
 */
#include <linux/delay.h>
#include <linux/uaccess.h>

#include "attach/ftrace.h"
#include "attach/lookup.h"
#include "attach/register.h"

/* The optimizer can be slow: it waits for a grace period of RCU Tasks first. */
#define OPTIMIZER_TIMEOUT	(3 * HZ)
#define OPTIMIZER_POLL_MS	10

#ifdef CONFIG_X86_64

#include <asm/text-patching.h>

/* Wait until the optimizer is done with a new @kprobe, and return its kpmc_probe_opcode(). */
static u8 kpmc_probe_final_opcode(const struct kprobe *kprobe, unsigned long deadline)
{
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

static u8 kpmc_probe_final_opcode(const struct kprobe *kprobe, unsigned long deadline)
{
	return 0;
}

#endif

/*
 * The kernel holds the probed module while it registers a probe, and rmmod fails
 * meanwhile. Patching the code is what takes time, so that is left for later.
 */
int kpmc_probe_prepare(struct kpmc_probe *probe)
{
	struct kprobe *kprobe = &probe->kprobe;
	int ret;

	probe->costs = &kpmc_probe_no_costs;
	kprobe->flags = KPROBE_FLAG_DISABLED;
	ret = register_kprobe(kprobe);
	if (ret)
		return ret;

	/* A probe that was never armed has not touched ftrace, so it is safe to remove. */
	if (kprobe_ftrace(kprobe)) {
		ret = kpmc_ftrace_get();
		if (ret) {
			unregister_kprobe(kprobe);
			return ret;
		}
	}
	kpmc_lookup_add(probe);
	return 0;
}

int kpmc_probe_arm(struct kpmc_probe *probe)
{
	return enable_kprobe(&probe->kprobe);
}

void kpmc_probe_settle(struct kpmc_probe *probe, unsigned long since)
{
	probe->opcode = kpmc_probe_final_opcode(&probe->kprobe, since + OPTIMIZER_TIMEOUT);
	WRITE_ONCE(probe->hops, kpmc_lookup_hops(probe));
}

int kpmc_probe_register(struct kpmc_probe *probe)
{
	int ret = kpmc_probe_prepare(probe);

	if (ret)
		return ret;

	ret = kpmc_probe_arm(probe);
	if (ret)
		kpmc_probe_unregister(probe);
	else
		kpmc_probe_settle(probe, jiffies);
	return ret;
}

/* Whether the optimizer has put a jump at @code, and has not taken it out again. */
static bool kpmc_probe_has_jump(const u32 *code, u32 armed)
{
	u32 now;

	return code && !get_kernel_nofault(now, code) && now == armed;
}

/*
 * No call enters the handler after this. Those in progress still return to the pool's.
 *
 * A probe that was made a jump is taken out later, by the optimizer. If its
 * module goes before that, the kernel keeps a dead entry and warns at the next
 * probe on that address. So wait until the code has been restored.
 */
void kpmc_probes_unregister(struct kpmc_probe **probes, unsigned int nr)
{
	struct kprobe *kprobes[KPMC_PROBES_AT_ONCE];
	u32 armed[KPMC_PROBES_AT_ONCE];
	unsigned long deadline;
	unsigned int i;

	for (i = 0; i < nr; i++) {
		struct kprobe *kprobe = &probes[i]->kprobe;

		kprobes[i] = kprobe;
		if (!IS_ENABLED(CONFIG_OPTPROBES) || kprobe_disabled(kprobe) ||
		    kprobe_ftrace(kprobe) || list_empty(&kprobe->list) ||
		    get_kernel_nofault(armed[i], (const u32 *)kprobe->addr))
			armed[i] = 0;
	}
	unregister_kprobes(kprobes, nr);
	for (i = 0; i < nr; i++) {
		kpmc_lookup_remove(probes[i]);
		if (kprobe_ftrace(kprobes[i]))
			kpmc_ftrace_put();
	}

	deadline = jiffies + OPTIMIZER_TIMEOUT;
	for (i = 0; i < nr; i++)
		while (armed[i] && time_before(jiffies, deadline) &&
		       kpmc_probe_has_jump((const u32 *)kprobes[i]->addr, armed[i]))
			msleep(OPTIMIZER_POLL_MS);
}

void kpmc_probe_unregister(struct kpmc_probe *probe)
{
	kpmc_probes_unregister(&probe, 1);
}

/* The kernel does not export whether kprobes are disarmed, so look at the code itself. */
bool kpmc_probe_is_armed(const struct kpmc_probe *probe)
{
	const struct kprobe *kprobe = &probe->kprobe;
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
