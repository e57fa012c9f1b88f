// SPDX-License-Identifier: GPL-2.0
/* RDPMC, which faults under QEMU, and the hooks of pmu_model.h. */
#include <linux/entry-common.h>
#include <linux/export.h>
#include <linux/kdebug.h>
#include <linux/perf_event.h>
#include <asm/debugreg.h>
#include <asm/nmi.h>

#include "../events/perf_event.h"
#include "counters.h"
#include "pmu_model.h"
#include "processor.h"

#define RDPMC_OPCODE 0x330f
#define RDPMC_LENGTH 2
#define RDPMC_FIXED BIT(30)

struct hook {
	pmu_model_hook_t run;
	void *data;
	unsigned long nth;
};

struct hooks {
	struct hook rdpmc, step, nmi;
	enum pmu_model_when when;
	unsigned long steps;
	bool running;
};

static DEFINE_PER_CPU(struct hooks, cpu_hooks);

/* The instructions that a fault takes outside the model's sight. */
static unsigned int fault_cost;

static void run_hook(struct hooks *hooks, struct hook hook, struct pt_regs *regs)
{
	irqentry_state_t state = irqentry_nmi_enter(regs);

	hooks->running = true;
	hook.run(regs, hook.data);
	hooks->running = false;
	irqentry_nmi_exit(regs, state);
}

static void finish_step(struct hooks *hooks, struct pt_regs *regs)
{
	hooks->steps++;
	if (hooks->step.run && (!hooks->step.nth || hooks->step.nth == hooks->steps))
		run_hook(hooks, hooks->step, regs);
}

/* The counter that RDPMC reads for this ECX, or -1 if this CPU has none such. */
static int selected_counter(u32 ecx)
{
	u32 number = ecx & ~RDPMC_FIXED, index = number + (ecx & RDPMC_FIXED ? FIRST_FIXED : 0);

	return number < FIRST_FIXED && (model_processor->counters() & BIT_ULL(index)) ? index : -1;
}

static noinline bool emulate_rdpmc(struct pt_regs *regs, bool counts)
{
	struct hooks *hooks = raw_cpu_ptr(&cpu_hooks);
	enum pmu_model_when when = hooks->when;
	bool stepping = regs->flags & X86_EFLAGS_TF;
	int index = selected_counter(regs->cx);
	struct hook hook = {};
	u64 value;

	if (index < 0)
		return false;
	if (hooks->rdpmc.run && !hooks->running && !--hooks->rdpmc.nth)
		swap(hook, hooks->rdpmc);

	if (hook.run && when == PMU_MODEL_BEFORE)
		run_hook(hooks, hook, regs);
	value = model_counters_read(index);
	regs->ax = lower_32_bits(value);
	regs->dx = upper_32_bits(value);
	regs->ip += RDPMC_LENGTH;
	if (counts || stepping)
		pmu_model_advance(1);
	if (hook.run && when == PMU_MODEL_AFTER)
		run_hook(hooks, hook, regs);

	/* An instruction that faults raises no single-step trap. */
	if (stepping)
		finish_step(hooks, regs);
	return true;
}

/* The way into the first freeze and out of the last must not vary in length. */
bool pmu_model_invalid_op(struct pt_regs *regs)
{
	bool counts, done;

	if (user_mode(regs) || *(u16 *)regs->ip != RDPMC_OPCODE)
		return false;

	counts = !model_counters_frozen();
	model_counters_freeze(1, fault_cost);
	done = emulate_rdpmc(regs, counts);
	model_counters_freeze(-1, 0);
	return done;
}

void pmu_model_on_rdpmc(unsigned int nth, enum pmu_model_when when, pmu_model_hook_t hook,
			void *data)
{
	struct hooks *hooks = this_cpu_ptr(&cpu_hooks);

	WRITE_ONCE(hooks->rdpmc.run, NULL);
	WRITE_ONCE(hooks->rdpmc.nth, nth);
	WRITE_ONCE(hooks->rdpmc.data, data);
	WRITE_ONCE(hooks->when, when);
	WRITE_ONCE(hooks->rdpmc.run, hook);
}
EXPORT_SYMBOL_GPL(pmu_model_on_rdpmc);

static int on_debug_trap(struct notifier_block *block, unsigned long event, void *data)
{
	struct die_args *args = data;

	if (event != DIE_DEBUG || user_mode(args->regs) || !(*(unsigned long *)args->err & DR_STEP))
		return NOTIFY_DONE;

	if (!model_counters_busy()) {
		pmu_model_advance(1);
		finish_step(raw_cpu_ptr(&cpu_hooks), args->regs);
	}
	return NOTIFY_STOP;
}

unsigned long pmu_model_step(void (*code)(void *data), unsigned long nth, pmu_model_hook_t hook,
			     void *data)
{
	struct hooks *hooks = this_cpu_ptr(&cpu_hooks);

	hooks->step = (struct hook){ hook, data, nth };
	hooks->steps = 0;
	model_counters_freeze(1, 0);
	asm volatile("pushf; orq %0, (%%rsp); popf" : : "i" (X86_EFLAGS_TF) : "memory", "cc");
	code(data);
	asm volatile("pushf; andq %0, (%%rsp); popf" : : "i" (~X86_EFLAGS_TF) : "memory", "cc");
	model_counters_freeze(-1, 0);
	return hooks->steps;
}
EXPORT_SYMBOL_GPL(pmu_model_step);

static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct hook hook = {};

	swap(hook, raw_cpu_ptr(&cpu_hooks)->nmi);
	if (hook.run)
		hook.run(regs, hook.data);
	return NMI_DONE;
}

/* The timer may be early, and perf claims only the NMIs that find an overflow. */
static int on_unclaimed_nmi(unsigned int type, struct pt_regs *regs)
{
	return NMI_HANDLED;
}

void pmu_model_nmi(pmu_model_hook_t handler, void *data)
{
	struct hooks *hooks = this_cpu_ptr(&cpu_hooks);

	/* While the counters are frozen, the timer sends no NMI that could find half a hook. */
	model_counters_freeze(1, 0);
	hooks->nmi = (struct hook){ handler, data };
	model_counters_freeze(-1, 0);
	model_counters_raise_nmi();
}
EXPORT_SYMBOL_GPL(pmu_model_nmi);

/* As when perf sets a period: the count is brought up to date, and then the counter is loaded. */
static void shorten_period(struct perf_event *event, u64 after)
{
	struct hw_perf_event *hw = &event->hw;
	u64 unread = (model_counters_read(hw->idx) - local64_read(&hw->prev_count)) & COUNTER_MASK;

	local64_add(unread, &event->count);
	local64_set(&hw->prev_count, -after);
	local64_set(&hw->period_left, after);
	model_counters_overflow(hw->idx, after);
}

void pmu_model_overflow(unsigned long counters, u64 after)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);
	unsigned long flags;
	unsigned int index;

	raw_local_irq_save(flags);
	model_counters_freeze(1, 0);
	counters &= cpuc->active_mask[0];
	for_each_set_bit(index, &counters, NR_INDEXES)
		if (!is_sampling_event(cpuc->events[index]))
			shorten_period(cpuc->events[index], after);
	model_counters_freeze(-1, 0);
	raw_local_irq_restore(flags);
}
EXPORT_SYMBOL_GPL(pmu_model_overflow);

/* Give each event the next counter that can count it, and that no earlier event has taken. */
static bool choose_counters(const struct cpu_hw_events *cpuc, int *assign)
{
	u64 unused = model_processor->counters();

	for (int i = 0; i < cpuc->n_events; i++) {
		u64 usable = unused & cpuc->event_constraint[i]->idxmsk64;

		if (!usable)
			return false;
		assign[i] = __ffs((usable & GENMASK_ULL(63, cpuc->assign[i] + 1)) ?: usable);
		unused &= ~BIT_ULL(assign[i]);
	}
	return true;
}

/* x86_pmu_enable() moves the running events only when it has a new one to start. */
static void reassign(struct cpu_hw_events *cpuc, const int *assign)
{
	struct perf_event *last = cpuc->event_list[cpuc->n_events - 1];

	perf_pmu_disable(last->pmu);
	if (last->hw.state & PERF_HES_STOPPED)
		last->hw.state |= PERF_HES_ARCH;
	x86_pmu_stop(last, PERF_EF_UPDATE);
	cpuc->n_added = 1;
	memcpy(cpuc->assign, assign, cpuc->n_events * sizeof(*assign));
	perf_pmu_enable(last->pmu);
}

bool pmu_model_move(void)
{
	struct cpu_hw_events *cpuc = this_cpu_ptr(&cpu_hw_events);
	int assign[NR_INDEXES];
	unsigned long flags;
	bool possible;

	local_irq_save(flags);
	possible = cpuc->enabled && cpuc->n_events && choose_counters(cpuc, assign);
	if (possible)
		reassign(cpuc, assign);
	local_irq_restore(flags);
	return possible;
}
EXPORT_SYMBOL_GPL(pmu_model_move);

/*
 * From one RDPMC to the next are two instructions here; the rest is the fault.
 * This counts cycles, which never lie, and runs before perf's driver starts.
 */
static void __init calibrate(void)
{
	u32 first, second;

	local_irq_disable();
	model_counters_program(0, ARCH_PERFMON_EVENTSEL_OS | ARCH_PERFMON_EVENTSEL_ENABLE,
			       RATE_CYCLES);
	asm volatile("rdpmc; mov %%eax, %0; rdpmc"
		     : "=&r" (first), "=&a" (second) : "c" (0) : "edx");
	model_counters_program(0, 0, 0);
	local_irq_enable();
	fault_cost = (second - first) / (RATE_CYCLES / RATE_INSTRUCTIONS) - 2;
}

static int __init model_hooks_init(void)
{
	static struct notifier_block debug_trap = { .notifier_call = on_debug_trap };

	calibrate();
	register_nmi_handler(NMI_LOCAL, on_nmi, 0, "pmu_model");
	register_nmi_handler(NMI_UNKNOWN, on_unclaimed_nmi, 0, "pmu_model");
	return register_die_notifier(&debug_trap);
}
early_initcall(model_hooks_init);
