/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a span leaves out the cost of the spans inside it.
 *
 * Each begin, lap and end adds its calibrated cost to a running total on its
 * CPU. A span notes that total when it starts, and subtracts what has been added
 * by the time it stops. So no span needs to know of another, and it does not
 * matter whether they nest, overlap, interrupt each other or never end.
 *
 * The total is updated without atomic instructions. An interrupt at the wrong
 * moment only has the cost of its spans counted as a part of itself.
 */
#ifndef _KPMC_REGIONS_OVERHEAD_H
#define _KPMC_REGIONS_OVERHEAD_H

#include <kpmc/impl.h>
#include <linux/percpu.h>

/*
 * A word holds the costs in two events, 32 bits each, so that one instruction
 * adds or subtracts both. A difference of two totals is right below this limit.
 */
#define KPMC_OVERHEAD_LIMIT	BIT_ULL(31)
#define KPMC_OVERHEAD_WORDS	(KPMC_MAX_EVENTS / 2)

DECLARE_PER_CPU(u64, kpmc_overhead[KPMC_OVERHEAD_WORDS]);

static inline u64 kpmc_overhead_pack(const u32 *two_costs)
{
	return two_costs[0] | (u64)two_costs[1] << 32;
}

/* One event's cost, to be added to its word. It may be negative, if no span's total is. */
static inline u64 kpmc_overhead_place(s64 cost, unsigned int event)
{
	return (u64)cost << event % 2 * 32;
}

/* The @event-th cost, of the word that has it. */
static __always_inline s64 kpmc_overhead_of(u64 word, unsigned int event)
{
	return event % 2 ? (s64)word >> 32 : (s32)word;
}

#endif
