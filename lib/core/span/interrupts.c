// SPDX-License-Identifier: GPL-2.0
/*
 * A kept call says whether an interrupt hit it. To note the kernel's counts of interrupts at
 * each begin would slow every call. But a begin copies its task's history anyway, so these
 * hooks count there instead.
 */
#include <linux/interrupt.h>
#include <linux/kprobes.h>
#include <trace/events/irq.h>

#include "core/span/interrupts.h"
#include "core/span/account.h"
#include "core/tracepoint.h"

#ifdef CONFIG_X86_LOCAL_APIC
#include <asm/trace/irq_vectors.h>
#include <trace/events/nmi.h>
#endif

#define HOOK(name, function) { #name, KPMC_HOOK(name, function) }

static __always_inline void kpmc_interrupts_count(void)
{
	raw_cpu_ptr(&kpmc_accounts)->history.interrupts++;
}

static void __kprobes kpmc_interrupts_irq(void *unused, int irq, struct irqaction *action)
{
	kpmc_interrupts_count();
}

static void __kprobes kpmc_interrupts_softirq(void *unused, unsigned int vector)
{
	kpmc_interrupts_count();
}

static void __kprobes __maybe_unused kpmc_interrupts_vector(void *unused, int vector)
{
	kpmc_interrupts_count();
}

static void __kprobes __maybe_unused kpmc_interrupts_nmi(void *unused, void *handler, s64 ns,
							 int handled)
{
	kpmc_interrupts_count();
}

static struct kpmc_interrupt_hook {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;		/* NULL unless it is hooked */
} hooks[] = {
	HOOK(irq_handler_entry, kpmc_interrupts_irq),
	HOOK(softirq_entry, kpmc_interrupts_softirq),
#ifdef CONFIG_X86_LOCAL_APIC
	/* These do not go through a driver's handler. */
	HOOK(local_timer_entry, kpmc_interrupts_vector),
	HOOK(irq_work_entry, kpmc_interrupts_vector),
	HOOK(nmi_handler, kpmc_interrupts_nmi),
#ifdef CONFIG_SMP
	HOOK(reschedule_entry, kpmc_interrupts_vector),
	HOOK(call_function_entry, kpmc_interrupts_vector),
	HOOK(call_function_single_entry, kpmc_interrupts_vector),
#endif
#endif
};

bool kpmc_interrupts_start(void)
{
	struct kpmc_interrupt_hook *hook;

	for (hook = hooks; IS_ENABLED(CONFIG_TRACEPOINTS) && hook < hooks + ARRAY_SIZE(hooks);
	     hook++) {
		struct tracepoint *tracepoint = kpmc_tracepoint_find(hook->name);

		if (tracepoint && !tracepoint_probe_register(tracepoint, hook->function, NULL))
			hook->tracepoint = tracepoint;
	}
	return hooks[0].tracepoint;
}

/* The hooks run with preemption off, so a grace period from now on none is running. */
void kpmc_interrupts_stop(void)
{
	struct kpmc_interrupt_hook *hook;

	for (hook = hooks; IS_ENABLED(CONFIG_TRACEPOINTS) && hook < hooks + ARRAY_SIZE(hooks);
	     hook++) {
		if (hook->tracepoint)
			tracepoint_probe_unregister(hook->tracepoint, hook->function, NULL);
		hook->tracepoint = NULL;
	}
}
