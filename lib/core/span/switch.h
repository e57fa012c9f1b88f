/* SPDX-License-Identifier: GPL-2.0 */
/*
 * kpmc's one hook on the context switch.
 */
#ifndef _KPMC_SPAN_SWITCH_H
#define _KPMC_SPAN_SWITCH_H

#include <linux/list.h>

#include "core/error.h"

struct task_struct;
struct tracepoint;

/* A feature that needs to see each context switch. No span includes what it does then. */
struct kpmc_switch_client {
	/* Runs inside the scheduler, with interrupts off. A @dead task never runs again. */
	void (*switched)(struct task_struct *prev, struct task_struct *next, bool dead);
	struct list_head node;
};

/*
 * The hook is in place from the first get to the last put. @client may be NULL. It is
 * not called once the put has returned. Both sleep, and take the CPU hotplug lock.
 */
int kpmc_switch_get(struct kpmc_switch_client *client, struct kpmc_error *error);
void kpmc_switch_put(struct kpmc_switch_client *client);

/* The tracepoint that the hook is on. Call this between a get and its put. */
struct tracepoint *kpmc_switch_tracepoint(void);

#endif
