/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a probe costs the spans around it, and the functions that this is measured on.
 */
#ifndef _KPMC_ATTACH_COSTS_H
#define _KPMC_ATTACH_COSTS_H

#include "core/regions/calibrate.h"

struct kpmc_probe;

/* costs.c */

/* What the handlers charge. The end of a span charges for an ordinary call. */
enum kpmc_probe_cost {
	KPMC_PROBE_DISABLED,		/* a whole call, whose return is not hooked */
	KPMC_PROBE_PASSED,		/* a whole call that is hooked, but gets no span */
	KPMC_PROBE_HOP,			/* each hop of the kernel's lookup */
	KPMC_PROBE_LOOKUP,		/* charging for those */
	KPMC_PROBE_TAIL,		/* a tail call, less an ordinary one: negative */
	KPMC_PROBE_TAIL_STEP,		/* more for each tail call that led to it */
	KPMC_PROBE_TAIL_LATE,		/* the part that comes after its callers' readings */
	KPMC_PROBE_TAIL_FLOOR,		/* a tail call's floor, less an ordinary one's */
	KPMC_PROBE_TAIL_FLOOR_STEP,	/* more for each tail call that led to it */
	KPMC_PROBE_IRQ_ENABLE,		/* each time that the kernel enables interrupts again */
	KPMC_NR_PROBE_COSTS
};

/*
 * x86 restores the interrupt flag with a branch to an STI and a jump back. So a probe costs
 * more with interrupts on than in calibration, which has to keep them off.
 */
#define KPMC_IRQS_COST_MORE	(IS_ENABLED(CONFIG_X86_64) && KPMC_KRETPROBES_MASK_IRQS)

/* All 0: for reference probes, and for others until they have a reference. */
DECLARE_PER_CPU(struct kpmc_site_costs, kpmc_no_costs);

/* @calibrator must be that of a kpmc_reference. */
void kpmc_costs_set_trials(struct kpmc_calibrator *calibrator);

/* empty.c */

enum kpmc_empty_call {
	KPMC_CALL_EMPTY,
	KPMC_CALL_TWIN,
	KPMC_CALL_TWICE,		/* the twin */
	KPMC_CALL_AND_JUMP,		/* the same, with a jump in place of the second call */
	/* The chain has these instead, each for a number of passes: */
	KPMC_CALL_CHAIN_1,
	KPMC_CALL_CHAIN_2,
	KPMC_CALL_CHAIN_3,
	KPMC_CALL_TWIN_CHAIN_1,
	KPMC_CALL_TWIN_CHAIN_2,
	KPMC_NR_EMPTY_CALLS
};

typedef void (*kpmc_caller_t)(void);

struct kpmc_probe_type {
	void *empty;			/* a function that gets a probe of this type */
	void *twin;			/* with its address taken, it gets the same BTI or ENDBR */
	kpmc_caller_t call[KPMC_NR_EMPTY_CALLS];
};

const struct kpmc_probe_type *kpmc_probe_type_of(const struct kpmc_probe *probe);

/* The second has two instructions more, which stand in for that STI and that jump. */
void kpmc_do_nothing(void);
void kpmc_mimic_irq_enable(void);

/* For the functions in empty_arm64.S and empty_x86.S. */
#define KPMC_DECLARE_EMPTY(name)		\
	void kpmc_empty_##name(void);		\
	void kpmc_twin_##name(void)

/* The chain is a function that jumps to its own start, until it has made its @passes. */
#define KPMC_HAS_CHAIN		(IS_ENABLED(CONFIG_ARM64) || IS_ENABLED(CONFIG_X86_64))
#define KPMC_LONGEST_CHAIN	3

extern const struct kpmc_probe_type kpmc_chain_type;

void kpmc_empty_chain(unsigned int passes);
void kpmc_twin_chain(unsigned int passes);

#endif
