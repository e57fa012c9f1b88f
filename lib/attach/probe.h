/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The probe on an attached function. commands.c has the overview.
 */
#ifndef _KPMC_ATTACH_PROBE_H
#define _KPMC_ATTACH_PROBE_H

#include <kpmc/impl.h>
#include <linux/kprobes.h>

#include "attach/tree.h"

/* What the handlers charge. The core charges for an ordinary call, measured or not. */
enum kpmc_probe_cost {
	KPMC_PROBE_DISABLED,		/* a whole call, whose return is not hooked */
	KPMC_PROBE_HOP,			/* each hop of the kernel's lookup */
	KPMC_PROBE_LOOKUP,		/* charging for those */
	KPMC_PROBE_SEARCH,		/* what the search for a caller's entry cannot measure */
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

struct kpmc_probe_costs {
	s32 of[KPMC_NR_PROBE_COSTS][KPMC_MAX_EVENTS];
};

/* All 0: for reference probes, and for others until they have a reference. */
DECLARE_PER_CPU(struct kpmc_probe_costs, kpmc_probe_no_costs);

/* A kretprobe that measures each call of its function as a span. */
struct kpmc_probe {
	struct kretprobe kretprobe;
	struct __kpmc_region descriptor;	/* no call is measured while its key is off */
	u8 opcode;				/* kpmc_probe_opcode() when it was registered */
	unsigned long missed;			/* hits that the region has been told of */
	bool has_missed;			/* since its row restarted */
	struct kpmc_probe_costs __percpu *costs;	/* those of its type */
	unsigned int hops;			/* kpmc_lookup_hops(), for the entry handler */
	u32 bucket;				/* in the kernel's table */
	unsigned int ahead;			/* kpmc's newer probes in that bucket */
	struct list_head lookup_node;
	struct kpmc_tree tree;
};

/* What the exception in which @probe's handlers begin a span adds to preempt_count(). */
u32 kpmc_probe_trap(const struct kpmc_probe *probe);

void kpmc_probe_set_handlers(struct kretprobe *kretprobe);

/* Count as dropped the hits that the kernel has missed since the last call. Needs kpmc_mutex. */
void kpmc_probe_collect_missed(struct kpmc_probe *probe);

bool kpmc_probe_has_missed(const struct kpmc_probe *probe);

#endif
