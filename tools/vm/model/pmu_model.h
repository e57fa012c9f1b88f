/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The modelled PMUs of x86-model, x86-intel, x86-hybrid and x86-zen4, as tests see them.
 *
 * Modules that kpmc-vm builds can include <pmu_model.h> on any target. The
 * functions exist only where kpmc-vm defines PMU_MODEL as 1; where it is 0,
 * calls under "if (PMU_MODEL)" compile to nothing.
 *
 * Every function acts on the calling CPU, so preemption must be off.
 *
 * A hook runs as an NMI handler does: in_nmi() is true, and @regs are those of
 * the interrupted code. The counters stand still meanwhile, also in any NMI
 * that the hook raises, so known work reads exactly whatever the hook does.
 */
#ifndef _PMU_MODEL_H
#define _PMU_MODEL_H

#include <linux/types.h>

#define PMU_MODEL_ALL_COUNTERS	(~0UL)

struct pt_regs;

typedef void (*pmu_model_hook_t)(struct pt_regs *regs, void *data);

enum pmu_model_when {
	PMU_MODEL_BEFORE,
	PMU_MODEL_AFTER,
};

/**
 * pmu_model_on_rdpmc() - run a hook once, beside a coming RDPMC
 * @nth: 1 for the next RDPMC. perf's own count; those in hooks do not
 * @when: on which side of the instruction
 * @hook: replaces any that has not run yet; NULL for none
 * @data: for @hook
 */
void pmu_model_on_rdpmc(unsigned int nth, enum pmu_model_when when, pmu_model_hook_t hook,
			void *data);

/**
 * pmu_model_step() - run a function one instruction at a time
 * @code: must not sleep
 * @nth: run @hook after this instruction, from 1; or 0 for after each
 * @hook: may be NULL
 * @data: for @code and @hook
 *
 * Only @code's instructions are counted meanwhile: no interrupt's, and no
 * other CPU's. Counters overflow at the exact instruction.
 *
 * Return: the number of instructions, with the few that call @code.
 */
unsigned long pmu_model_step(void (*code)(void *data), unsigned long nth, pmu_model_hook_t hook,
			     void *data);

/**
 * pmu_model_nmi() - take a real NMI
 * @handler: runs in it, as perf's handler does; may be NULL
 * @data: for @handler
 *
 * The NMI comes before this returns or, in a real NMI, when that one ends.
 */
void pmu_model_nmi(pmu_model_hook_t handler, void *data);

/**
 * pmu_model_overflow() - bring counters to their overflow
 * @counters: a mask of perf's hw.idx. Those that are stopped are left alone,
 *	and so are those that sample, or the watchdog would see a lockup
 * @after: the number of events that they still count first; 0 overflows now
 *
 * perf's period is shortened to match, so its totals stay right. Not for use
 * while perf itself is interrupted in reprogramming the PMU.
 */
void pmu_model_overflow(unsigned long counters, u64 after);

/**
 * pmu_model_move() - have perf move every event to the next counter that can count it
 *
 * perf does so only with interrupts off, so a faithful hook calls this only
 * when the interrupted code has them on.
 *
 * Return: false if there is no event or no such counter, or perf has the PMU disabled.
 */
bool pmu_model_move(void);

/**
 * pmu_model_advance() - count instructions that did not run
 * @instructions: how many. In a hook, this is how to do known work
 */
void pmu_model_advance(u64 instructions);

#endif /* _PMU_MODEL_H */
