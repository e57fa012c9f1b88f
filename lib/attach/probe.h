/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The probes on an attached function. commands.c has the overview.
 */
#ifndef _KPMC_ATTACH_PROBE_H
#define _KPMC_ATTACH_PROBE_H

#include "attach/call.h"
#include "core/compat.h"

/* What the handlers charge. The core charges for an ordinary call, measured or not. */
enum kpmc_probe_cost {
	KPMC_PROBE_IGNORED,		/* a whole call, whose return is not hooked */
	KPMC_PROBE_FILTERED,		/* the same, if it took the row's filter to decide */
	KPMC_PROBE_HOP,			/* each hop of the kernel's lookup */
	KPMC_PROBE_UNUSUAL,		/* kpmc_probe_enter_unusual(), which charges for those */
	KPMC_PROBE_SEARCH,		/* what the search for a path cannot measure */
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

/* On arm64, a function with ftrace's hook starts with this instruction: mov x9, x30. */
#define KPMC_ARM64_SAVE_LR	0xaa1e03e9

struct kpmc_probe_costs {
	s32 of[KPMC_NR_PROBE_COSTS][KPMC_MAX_EVENTS];
};

/* All 0: for reference probes, and for others until they have a reference. */
DECLARE_PER_CPU(struct kpmc_probe_costs, kpmc_probe_no_costs);

/* What has a row. Each of the compiler's copies of it has a probe of its own. */
struct kpmc_function {
	struct __kpmc_region descriptor;	/* no call is measured while its key is off */
	struct kpmc_paths *paths;
	u32 context_mask;	/* KPMC_CONTEXT_MASK, or KPMC_CONTEXT_REFERENCE */
	int levels;		/* of callees that are measured below it, if it is the root */
	bool is_callee;		/* it is measured only within those levels */
	bool is_syscall;	/* its arguments are in the registers of user space */
	bool rejects;		/* for calibration: as if its filter passed no call */
	bool has_missed;	/* since its row restarted */
};

struct kpmc_probe {
	struct kprobe kprobe;
	struct kpmc_function *function;
	struct kpmc_probe_costs __percpu *costs;	/* those of its type */
	/* If any of these is set, a call takes the longer way in. */
	union {
		struct {
			u16 hops;		/* kpmc_lookup_hops() */
			bool is_part;		/* of a function that the compiler has split */
			bool learns;		/* its function's callees are being learned */
		};
		u32 unusual;
	};
	u8 opcode;				/* kpmc_probe_opcode() when it was registered */
	unsigned long missed;			/* hits that the region has been told of */
	unsigned int ahead;			/* kpmc's newer probes in the kernel's list */
	struct hlist_node lookup_node;
};

/* What the exception in which @probe's handler begins a span adds to preempt_count(). */
u32 kpmc_probe_trap(const struct kpmc_probe *probe);

/* The handlers: of each probe's kprobe, and of the pool. */
int kpmc_probe_entered(struct kprobe *kprobe, struct pt_regs *regs);
int kpmc_probe_returned(struct kretprobe_instance *instance, struct pt_regs *regs);

/* Add its arguments and its return value to a slow call, and take the probe out of its stack. */
kpmc_describe_fn kpmc_probe_describe;

/* Count as dropped the hits that the kernel has missed since the last call. Needs kpmc_mutex. */
void kpmc_probe_collect_missed(struct kpmc_probe *probe);

#endif
