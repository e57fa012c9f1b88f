/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Regions around work of known size.
 */
#ifndef _KPMC_SELFTEST_WORK_H
#define _KPMC_SELFTEST_WORK_H

#include <kpmc/impl.h>

/* The rows that the work records in: one region, and its two stages. */
enum kpmc_work_row {
	KPMC_WORK_REGION,
	KPMC_WORK_FIRST_STAGE,
	KPMC_WORK_SECOND_STAGE,
	KPMC_NR_WORK_ROWS
};

struct kpmc_work {
	const char *name;
	void (*run)(void);		/* makes one span */
	unsigned int size;		/* in instructions, or in a chain's multiplications */
	enum kpmc_work_row row;		/* where that size should show */
	bool is_chain;
};

#define KPMC_NR_WORKS 11

/*
 * The first is an empty region, and the last is the longest chain. On an
 * architecture that lacks some, entries without a @run follow.
 */
extern const struct kpmc_work kpmc_works[KPMC_NR_WORKS];

/* A region around multiplications that each wait for the last, with no loop. */
struct kpmc_chain {
	const char *length;		/* in multiplications, as a decimal number */
	void (*run)(void);
};

#define KPMC_NR_CHAINS 13

/* From the shortest to the longest. */
extern const struct kpmc_chain kpmc_chains[KPMC_NR_CHAINS];

/* Do @count multiplications, which is a multiple of 4. This makes no span. */
void kpmc_work_multiply(unsigned int count);

/* Make one span around a call of @function. */
void kpmc_work_call(void (*function)(void *data), void *data);

/* Make the work on @cpu use @records, one for each row. Needs kpmc_mutex until it has run. */
void kpmc_work_use(struct kpmc_record * const *records, unsigned int cpu);

int kpmc_work_init(void);

#endif
