/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMU_MODEL_TIMER_H
#define _PMU_MODEL_TIMER_H

#include <linux/bits.h>
#include <linux/types.h>

/* Hours away, and nearer than the overflow of an event that only counts. */
#define MODEL_TIMER_NEVER BIT_ULL(44)

void model_timer_set(u64 ns);

#endif /* _PMU_MODEL_TIMER_H */
