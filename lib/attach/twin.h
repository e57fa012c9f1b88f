/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trap's *twin* is a trap of the same kind on an empty function: what it
 * reads is the floor. It stays set, because floors are calibrated again at
 * times when no kprobe can be registered.
 */
#ifndef _KPMC_ATTACH_TWIN_H
#define _KPMC_ATTACH_TWIN_H

#include "attach/trap.h"

struct kpmc_twin;

/* The caller keeps these two from running at once. Returns an ERR_PTR() on failure. */
struct kpmc_twin *kpmc_twin_get(const struct kpmc_trap *trap);
void kpmc_twin_put(struct kpmc_twin *twin);

/* As run_empty() of struct kpmc_site, for a holder of kpmc_mutex. */
void kpmc_twin_run(struct kpmc_twin *twin, struct __kpmc_slot __percpu *slot);

#endif
