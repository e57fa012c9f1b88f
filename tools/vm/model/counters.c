// SPDX-License-Identifier: GPL-2.0
/*
 * The 48-bit counters that amd.c and intel.c put behind each vendor's registers.
 *
 * Under QEMU's -icount shift=0 the TSC advances by one for each instruction.
 * Every use of the model is between enter(), which credits the counters with
 * the instructions since the last leave(), and leave(); so the model's own are
 * not counted. An NMI in between is put off until leave().
 */
#include <linux/export.h>
#include <linux/kstrtox.h>
#include <linux/minmax.h>
#include <linux/moduleparam.h>
#include <linux/percpu.h>
#include <asm/apic.h>
#include <asm/msr.h>
#include <asm/perf_event.h>

#include "counters.h"
#include "entry.h"
#include "pmu_model.h"
#include "timer.h"

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX "pmu_model."

/* An event has this many parts, so that a rate with a lie in it is still a whole number. */
#define PARTS (RATE_INSTRUCTIONS * 100)
#define BOTH_MODES (ARCH_PERFMON_EVENTSEL_USR | ARCH_PERFMON_EVENTSEL_OS)

struct counter {
	u64 control;		/* in the layout of an event selector */
	u64 value;
	unsigned int rate;
	unsigned int fraction;
};

struct model {
	struct counter counters[NR_INDEXES];
	/* Masks of counters. */
	u64 in_user, in_kernel;	/* their own control lets them count there */
	u64 disabled;		/* by the global control */
	u64 overflowed;
	u64 left_at;
	unsigned long irq_flags;
	int frozen;
	bool busy;
	bool user;
	bool nmi_due;
};

static DEFINE_PER_CPU(struct model, models);

static int lie;

static int set_lie(const char *text, const struct kernel_param *param)
{
	int percent, ret = kstrtoint(text, 0, &percent);

	if (ret)
		return ret;
	if (percent < -100 || percent > 100)
		return -ERANGE;
	WRITE_ONCE(lie, percent);
	return 0;
}

/* The instructions event counts this many percent too many. */
module_param_call(lie, set_lie, param_get_int, &lie, 0644);

static unsigned int parts_per_instruction(const struct counter *counter)
{
	return counter->rate * (100 + (counter->rate == RATE_INSTRUCTIONS ? READ_ONCE(lie) : 0));
}

static u64 counting(const struct model *model)
{
	return (model->user ? model->in_user : model->in_kernel) & ~model->disabled;
}

static void note_overflow(struct model *model, unsigned int index)
{
	model->overflowed |= BIT_ULL(index);
	if (model->counters[index].control & ARCH_PERFMON_EVENTSEL_INT)
		model->nmi_due = true;
}

static void retire(struct model *model, u64 instructions)
{
	for (u64 left = counting(model); left; left &= left - 1) {
		struct counter *counter = &model->counters[__ffs(left)];
		u64 parts = instructions * parts_per_instruction(counter) + counter->fraction;

		counter->fraction = parts % PARTS;
		counter->value += parts / PARTS;
		if (counter->value > COUNTER_MASK)
			note_overflow(model, __ffs(left));
		counter->value &= COUNTER_MASK;
	}
}

static u64 instructions_to_overflow(const struct model *model)
{
	u64 soonest = MODEL_TIMER_NEVER;

	for (u64 left = model->frozen ? 0 : counting(model); left; left &= left - 1) {
		const struct counter *counter = &model->counters[__ffs(left)];
		unsigned int parts = parts_per_instruction(counter);
		u64 events = COUNTER_MASK + 1 - counter->value;

		/* More events than this are hours away, and their parts would not fit. */
		if (parts && events < BIT_ULL(46) && (counter->control & ARCH_PERFMON_EVENTSEL_INT))
			soonest = min(soonest, events * PARTS / parts);
	}
	return soonest;
}

void model_counters_raise_nmi(void)
{
	/* The shorthand leaves ICR2 alone, which the interrupted code may just have set. */
	native_apic_mem_write(APIC_ICR, APIC_DEST_SELF | APIC_DM_NMI);
}

/* @overhead is how many of the instructions since leave() were the model's own. */
static struct model *enter(unsigned int overhead)
{
	unsigned long flags = native_save_fl();
	struct model *model;
	s64 elapsed;

	native_irq_disable();
	model = raw_cpu_ptr(&models);
	model->busy = true;
	barrier();	/* an NMI must see busy before anything changes */
	model->irq_flags = flags;
	elapsed = rdtsc() - model->left_at - overhead;
	if (!model->frozen && elapsed > 0)
		retire(model, elapsed);
	return model;
}

static void leave(struct model *model)
{
	unsigned long flags = model->irq_flags;

	model_timer_set(instructions_to_overflow(model));
	model->left_at = rdtsc();
	barrier();	/* an NMI must not see busy clear before all has changed */
	WRITE_ONCE(model->busy, false);
	if (READ_ONCE(model->nmi_due))
		model_counters_raise_nmi();
	if (flags & X86_EFLAGS_IF)
		native_irq_enable();
}

bool model_counters_busy(void)
{
	return raw_cpu_read(models.busy);
}

bool model_counters_frozen(void)
{
	return raw_cpu_read(models.frozen);
}

/* Stop counting the instructions that run (@depth 1), or undo that (-1). */
void model_counters_freeze(int depth, unsigned int overhead)
{
	struct model *model = enter(overhead);

	model->frozen += depth;
	leave(model);
}

void pmu_model_advance(u64 instructions)
{
	struct model *model = enter(0);

	retire(model, instructions);
	leave(model);
}
EXPORT_SYMBOL_GPL(pmu_model_advance);

u64 model_counters_read(unsigned int index)
{
	struct model *model = enter(0);
	u64 value = model->counters[index].value;

	leave(model);
	return value;
}

void model_counters_write(unsigned int index, u64 value)
{
	struct model *model = enter(0);

	model->counters[index].value = value & COUNTER_MASK;
	leave(model);
}

u64 model_counters_control(unsigned int index)
{
	return raw_cpu_ptr(&models)->counters[index].control;
}

void model_counters_program(unsigned int index, u64 control, unsigned int rate)
{
	u64 modes = rate && (control & ARCH_PERFMON_EVENTSEL_ENABLE) ? control & BOTH_MODES : 0;
	struct model *model = enter(0);
	u64 bit = BIT_ULL(index);

	model->counters[index].control = control;
	model->counters[index].rate = rate;
	model->in_user = (model->in_user & ~bit) | (modes & ARCH_PERFMON_EVENTSEL_USR ? bit : 0);
	model->in_kernel = (model->in_kernel & ~bit) | (modes & ARCH_PERFMON_EVENTSEL_OS ? bit : 0);
	leave(model);
}

u64 model_counters_enabled(void)
{
	return ~raw_cpu_read(models.disabled);
}

/* The global control: only these counters count, if their own control lets them. */
void model_counters_enable(u64 counters)
{
	struct model *model = enter(0);

	model->disabled = ~counters;
	leave(model);
}

/* The global status: the counters that have overflowed since they were acknowledged. */
u64 model_counters_overflowed(void)
{
	struct model *model = enter(0);
	u64 counters = model->overflowed;

	leave(model);
	return counters;
}

void model_counters_acknowledge(u64 counters)
{
	struct model *model = enter(0);

	model->overflowed &= ~counters;
	leave(model);
}

/* Put a counter @after events short of its overflow; with 0, it overflows now. */
void model_counters_overflow(unsigned int index, u64 after)
{
	struct model *model = enter(0);

	model->counters[index].value = -after & COUNTER_MASK;
	if (!after)
		note_overflow(model, index);
	leave(model);
}

void pmu_model_set_user(bool user)
{
	struct model *model = raw_cpu_ptr(&models);

	if (model->in_user == model->in_kernel) {
		model->user = user;
		return;
	}
	enter(0)->user = user;
	leave(model);
}

void pmu_model_do_nmi(struct pt_regs *regs, void (*handle)(struct pt_regs *regs))
{
	struct model *model = raw_cpu_ptr(&models);
	bool user = model->user;

	if (model->busy) {
		model->nmi_due = true;
		return;
	}
	enter(0);
	model->nmi_due = false;
	model->user = false;
	leave(model);
	handle(regs);
	pmu_model_set_user(user);
}
