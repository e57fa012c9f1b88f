/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The types of probe, and the functions that their costs are measured on.
 */
#ifndef _KPMC_ATTACH_EMPTY_H
#define _KPMC_ATTACH_EMPTY_H

#include "attach/probe.h"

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

extern const struct kpmc_probe_type kpmc_chain_type;

void kpmc_empty_chain(unsigned int passes);
void kpmc_twin_chain(unsigned int passes);

#endif
