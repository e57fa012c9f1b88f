/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_LOCK_H
#define _KPMC_LOCK_H

#include <linux/mutex.h>

/*
 * kpmc_mutex guards the shared counters and all that is built on them. Readers need
 * only the mutex. Writers use kpmc_lock(), which takes the CPU hotplug lock first.
 * Under either, call nothing that takes the hotplug lock itself.
 */
extern struct mutex kpmc_mutex;
void kpmc_lock(void);
void kpmc_unlock(void);

#endif
