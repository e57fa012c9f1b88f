/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A kretprobe that makes each call of its function a span.
 */
#ifndef _KPMC_ATTACH_TRAP_H
#define _KPMC_ATTACH_TRAP_H

#include <kpmc/impl.h>
#include <linux/kprobes.h>

struct kpmc_trap {
	struct kretprobe kretprobe;
	struct __kpmc_region descriptor;	/* calls pass while its key is off */
	u8 arming;				/* the kpmc_kind_arming() that has a floor */
	unsigned long collected;		/* of the kernel's counts of missed hits */
};

/*
 * @trap is zeroed but for its kprobe's address or symbol. @calls can be in
 * progress at once. Both sleep, and take the hotplug lock.
 */
int kpmc_trap_set(struct kpmc_trap *trap, unsigned int calls);
void kpmc_trap_remove(struct kpmc_trap *trap);

/* Count as dropped the hits that the kernel has missed since the last time. Under kpmc_mutex. */
void kpmc_trap_collect(struct kpmc_trap *trap);

#endif
