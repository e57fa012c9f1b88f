/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_GUEST_GUEST_H
#define _KPMC_GUEST_GUEST_H

#include <kpmc/guest.h>

#include "core/events/events.h"

/* kpmc_guest_open(), with the cause of a failure for the caller instead of the log. */
struct kpmc_guest *kpmc_guest_create(const char *events, pid_t pid, struct kpmc_error *error);

const struct kpmc_events *kpmc_guest_events(const struct kpmc_guest *guest);

/* The one guest that the "vm" command counts. */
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
