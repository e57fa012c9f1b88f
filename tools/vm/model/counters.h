/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMU_MODEL_COUNTERS_H
#define _PMU_MODEL_COUNTERS_H

#include <linux/bits.h>
#include <linux/types.h>

#define COUNTER_MASK GENMASK_ULL(47, 0)

/* All for the calling CPU, in any context. */
u64 model_counters_read(unsigned int index);
void model_counters_write(unsigned int index, u64 value);
void model_counters_freeze(int depth, unsigned int overhead);
bool model_counters_frozen(void);
bool model_counters_busy(void);
void model_counters_raise_nmi(void);

#endif /* _PMU_MODEL_COUNTERS_H */
