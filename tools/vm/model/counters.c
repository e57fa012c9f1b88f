// SPDX-License-Identifier: GPL-2.0
/*
 * Four 48-bit counters behind the MSRs of AMD's first PMU.
 *
 * Under QEMU's -icount shift=0 the TSC advances by one for each instruction.
 * Every use of the model is between enter(), which credits the counters with
 * the instructions since the last leave(), and leave(); so the model's own are
 * not counted. An NMI in between is put off until leave().
 */
#include <linux/export.h>
#include <linux/init.h>
#include <linux/minmax.h>
#include <linux/percpu.h>
#include <asm/apic.h>
#include <asm/hpet.h>
#include <asm/msr.h>
#include <asm/perf_event.h>

#include "counters.h"
#include "entry.h"
#include "pmu_model.h"
#include "timer.h"

/* Rates are in events for this many instructions. */
#define RATE_UNIT 1024
#define BOTH_MODES (ARCH_PERFMON_EVENTSEL_USR | ARCH_PERFMON_EVENTSEL_OS)

struct counter {
	u64 control;
	u64 value;
	unsigned int rate;
	unsigned int fraction;
};

struct model {
	struct counter counters[PMU_MODEL_COUNTERS];
	u64 left_at;
	unsigned long irq_flags;
	int frozen;
	bool busy;
	bool user;
	bool nmi_due;
};

static DEFINE_PER_CPU(struct model, models);

static unsigned int rate_of(u64 control)
{
	u64 sides = control & (AMD64_EVENTSEL_GUESTONLY | AMD64_EVENTSEL_HOSTONLY);

	if (!(control & ARCH_PERFMON_EVENTSEL_ENABLE) || sides == AMD64_EVENTSEL_GUESTONLY)
		return 0;

	switch (control & AMD64_EVENTSEL_EVENT) {
	case 0x76:		/* cycles */
		return 2048;
	case 0xc0:		/* instructions */
		return 1024;
	case 0x1000000c7:	/* event 0x1c7 */
		return 768;
	case 0xd1:		/* stalled-cycles-backend */
		return 512;
	case 0x40:		/* L1-dcache-loads */
		return 384;
	case 0xc2:		/* branches */
		return 256;
	case 0xd0:		/* stalled-cycles-frontend */
		return 128;
	case 0x7d:		/* cache-references, LLC-loads */
		return 64;
	case 0x41:		/* L1-dcache-load-misses */
		return 32;
	case 0x7e:		/* cache-misses, LLC-load-misses */
		return 16;
	case 0xc3:		/* branch-misses */
		return 8;
	default:
		return 0;
	}
}

static bool is_counting(const struct model *model, const struct counter *counter)
{
	u64 mode = model->user ? ARCH_PERFMON_EVENTSEL_USR : ARCH_PERFMON_EVENTSEL_OS;

	return counter->rate && (counter->control & mode);
}

static void add(struct model *model, struct counter *counter, u64 events)
{
	counter->value += events;
	if (counter->value > COUNTER_MASK && (counter->control & ARCH_PERFMON_EVENTSEL_INT))
		model->nmi_due = true;
	counter->value &= COUNTER_MASK;
}

static void retire(struct model *model, u64 instructions)
{
	for (int i = 0; i < PMU_MODEL_COUNTERS; i++) {
		struct counter *counter = &model->counters[i];
		u64 parts = instructions * counter->rate + counter->fraction;

		if (!is_counting(model, counter))
			continue;
		counter->fraction = parts % RATE_UNIT;
		add(model, counter, parts / RATE_UNIT);
	}
}

static u64 instructions_to_overflow(const struct model *model)
{
	u64 soonest = MODEL_TIMER_NEVER;

	for (int i = 0; i < PMU_MODEL_COUNTERS && !model->frozen; i++) {
		const struct counter *counter = &model->counters[i];
		u64 events = COUNTER_MASK + 1 - counter->value;

		if (is_counting(model, counter) && (counter->control & ARCH_PERFMON_EVENTSEL_INT))
			soonest = min(soonest, events * RATE_UNIT / counter->rate);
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

void pmu_model_set_user(bool user)
{
	struct model *model = raw_cpu_ptr(&models);

	for (int i = 0; i < PMU_MODEL_COUNTERS; i++) {
		const struct counter *counter = &model->counters[i];

		if (counter->rate && (counter->control & BOTH_MODES) != BOTH_MODES) {
			enter(0)->user = user;
			leave(model);
			return;
		}
	}
	model->user = user;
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

static bool is_ours(unsigned int msr)
{
	return msr >= MSR_K7_EVNTSEL0 && msr <= MSR_K7_PERFCTR3;
}

static u64 read_msr(unsigned int msr)
{
	if (!is_ours(msr))
		return native_read_msr(msr);
	if (msr >= MSR_K7_PERFCTR0)
		return model_counters_read(msr - MSR_K7_PERFCTR0);
	return raw_cpu_ptr(&models)->counters[msr - MSR_K7_EVNTSEL0].control;
}

static void write_control(unsigned int index, u64 control)
{
	struct model *model = enter(0);

	model->counters[index].control = control;
	model->counters[index].rate = rate_of(control);
	leave(model);
}

static void write_msr(unsigned int msr, u32 low, u32 high)
{
	if (!is_ours(msr))
		native_write_msr(msr, low, high);
	else if (msr >= MSR_K7_PERFCTR0)
		model_counters_write(msr - MSR_K7_PERFCTR0, (u64)high << 32 | low);
	else
		write_control(msr - MSR_K7_EVNTSEL0, (u64)high << 32 | low);
}

static u64 read_msr_safe(unsigned int msr, int *err)
{
	if (!is_ours(msr))
		return native_read_msr_safe(msr, err);
	*err = 0;
	return read_msr(msr);
}

static int write_msr_safe(unsigned int msr, u32 low, u32 high)
{
	if (!is_ours(msr))
		return native_write_msr_safe(msr, low, high);
	write_msr(msr, low, high);
	return 0;
}

/* Early enough for the calls through pv_ops to be patched with these. */
static int __init pmu_model_setup(char *unused)
{
	pv_ops.cpu.read_msr = read_msr;
	pv_ops.cpu.write_msr = write_msr;
	pv_ops.cpu.read_msr_safe = read_msr_safe;
	pv_ops.cpu.write_msr_safe = write_msr_safe;
	boot_hpet_disable = true;	/* timer.c needs it */
	return 0;
}
early_param("pmu_model", pmu_model_setup);
