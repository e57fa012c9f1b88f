/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counting the interrupts that hit each task, in its account's history.
 */
#ifndef _KPMC_SPAN_INTERRUPTS_H
#define _KPMC_SPAN_INTERRUPTS_H

#include <linux/types.h>

/* Both sleep, and take the CPU hotplug lock. The first returns whether interrupts are seen. */
bool kpmc_interrupts_start(void);
void kpmc_interrupts_stop(void);

#endif
