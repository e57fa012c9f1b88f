/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMU_MODEL_COUNTERS_H
#define _PMU_MODEL_COUNTERS_H

#include <linux/bits.h>
#include <linux/types.h>

#define COUNTER_MASK GENMASK_ULL(47, 0)

/* A counter's index is its bit in the global registers, where the fixed ones start at 32. */
#define FIRST_FIXED	32
#define NR_INDEXES	(FIRST_FIXED + 4)

/* Rates are in events for 1,024 instructions. No other event has that of instructions. */
#define RATE_INSTRUCTIONS	1024
#define RATE_CYCLES		2048
#define RATE_REF_CYCLES		1536

/* All for the calling CPU, in any context. */
u64 model_counters_read(unsigned int index);
void model_counters_write(unsigned int index, u64 value);
u64 model_counters_control(unsigned int index);
void model_counters_program(unsigned int index, u64 control, unsigned int rate);
u64 model_counters_enabled(void);
void model_counters_enable(u64 counters);
u64 model_counters_overflowed(void);
void model_counters_acknowledge(u64 counters);
void model_counters_overflow(unsigned int index, u64 after);
void model_counters_freeze(int depth, unsigned int overhead);
bool model_counters_frozen(void);
bool model_counters_busy(void);
void model_counters_raise_nmi(void);

#endif /* _PMU_MODEL_COUNTERS_H */
