/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The shared counters: the one event list that regions and tasks use, with a set for
 * each CPU. region/change.c decides when they count.
 */
#ifndef _KPMC_PMU_COUNTERS_H
#define _KPMC_PMU_COUNTERS_H

#include "core/lock.h"
#include "core/pmu/set.h"

enum kpmc_method {
	KPMC_METHOD_SERIALIZED,
	KPMC_METHOD_RELAXED,
	KPMC_METHOD_PERF,
	KPMC_NR_METHODS
};

extern const char * const kpmc_method_names[KPMC_NR_METHODS];

struct kpmc_cpu {
	bool counting;
	bool checked;			/* has passed the self-check with this list */
	int failure;			/* why it is not counting though it should, or 0 */
	struct kpmc_error cause;
	unsigned int read_ns;
	struct kpmc_set set;		/* keeps its description once closed */
};

/* Under kpmc_mutex. The list is also stable for whoever may read a set. */
const struct kpmc_events *kpmc_counters_events(void);
enum kpmc_method kpmc_counters_method(void);
const struct kpmc_cpu *kpmc_counters_cpu(unsigned int cpu);
/* Whether the system is on its way into or out of sleep, when no CPU's event may be open. */
bool kpmc_counters_suspended(void);

/* The rest needs kpmc_lock(). */

void kpmc_counters_set_suspended(bool suspended);

/* Open the set of @cpu, unless it is open or has failed since it was last closed. */
void kpmc_counters_open(unsigned int cpu);

/* Close the set of @cpu, which nothing is reading any more. */
void kpmc_counters_close(unsigned int cpu);

/* Whether closing and opening the set of @cpu may make it count again, or count better. */
bool kpmc_counters_need_repair(unsigned int cpu);

/* Whether each event of @list can be counted. This does not disturb the present list. */
int kpmc_counters_try(const struct kpmc_events *list, enum kpmc_method method,
		      struct kpmc_error *error);

/* Open @list on every online CPU and make it the shared one, or fail. No set may be open. */
int kpmc_counters_replace(const struct kpmc_events *list, enum kpmc_method method,
			  struct kpmc_error *error);

/* Make @list the first shared list without opening it. */
void kpmc_counters_assume(const struct kpmc_events *list);

int kpmc_counters_init(void);
void kpmc_counters_exit(void);

#endif
