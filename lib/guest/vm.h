/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one guest that the "vm" command counts.
 */
#ifndef _KPMC_GUEST_VM_H
#define _KPMC_GUEST_VM_H

#include "guest/guest.h"

struct kpmc_vm {
	struct kpmc_guest *guest;
	pid_t pid;
	u64 epoch;
};

/* Count with the shared list as it is now, in place of any other guest. No lock may be held. */
int kpmc_vm_start(pid_t pid, struct kpmc_error *error);
void kpmc_vm_stop(void);

/* Under kpmc_mutex. NULL if there is none. */
const struct kpmc_vm *kpmc_vm_current(void);

#endif
