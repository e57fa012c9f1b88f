/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finding out which functions run below the calls of one function, the root.
 */
#ifndef _KPMC_ATTACH_LEARN_H
#define _KPMC_ATTACH_LEARN_H

#include "attach/call.h"

/* The most functions that can be found. */
#define KPMC_MAX_FOUND		2048

/* The most entries of the root that are told from its callees. */
#define KPMC_MAX_ROOT_ENTRIES	4

struct kpmc_found {
	unsigned long address;	/* a few bytes into the function */
	unsigned int depth;	/* the least that it ran at; 1 for a direct callee */
	u64 inside;		/* its calls below the root */
	u64 outside;		/* those by other processes and by interrupts, since it was found */
};

struct kpmc_learning {
	u64 calls;		/* of the root that have begun */
	u64 quiet_calls;	/* that have ended since the last function was found */
	u64 since_ns;		/* when the first began */
	unsigned int found;
};

/*
 * Hook every function of the kernel. The root's probes must then call kpmc_learn_entered().
 * @entries has their addresses, and zeroes after those. The caller serializes this and
 * the next three.
 */
int kpmc_learn_start(const unsigned long *entries, struct kpmc_error *error);

/* Remove the hook, if it is there. The root's calls are still counted. */
void kpmc_learn_stop(void);

/* After that: set @found, which has KPMC_MAX_FOUND entries. Returns how many are used. */
unsigned int kpmc_learn_results(struct kpmc_found *found);

/* Free the results. */
void kpmc_learn_free(void);

/* How far it has got. Any context. */
struct kpmc_learning kpmc_learn_progress(void);

/* For the handlers: a call of the root has begun in @context, or has returned. */
void kpmc_learn_entered(struct pt_regs *regs, u32 context);
void kpmc_learn_returned(struct kpmc_trail *trail);

#endif
