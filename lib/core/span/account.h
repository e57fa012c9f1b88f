/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A CPU's counters count everything that runs there. A span is to show only its own
 * code. The *account* makes the difference: for each event, it has a running total
 * of what the current task's spans must exclude.
 *
 *	own count = the counter's total - excluded
 *
 * A span notes both when it begins and when it ends. So no span needs to know of
 * another, and it does not matter whether they nest, overlap or interrupt each other.
 * There are two ways to exclude something:
 *
 * Charge	A common step of kpmc's adds its calibrated cost, if a span is open.
 * Rewind	Anything else reads the own counts first, and sets them back afterwards.
 *		The rare path of a span does that around itself. switch.c does it
 *		around the time in which the task is off its CPU.
 *
 * An account is updated with preemption off, but without atomic instructions. An
 * interrupt at the wrong moment only has the cost of its spans counted as its own.
 */
#ifndef _KPMC_SPAN_ACCOUNT_H
#define _KPMC_SPAN_ACCOUNT_H

#include <kpmc/impl.h>
#include <linux/hash.h>
#include <linux/percpu.h>
#include <linux/sched.h>

#include "core/compat.h"
#include "core/pmu/set.h"

/* Each CPU makes IDs in these steps from its own number, so no two are equal. */
#define KPMC_HISTORY_ID_STEP CONFIG_NR_CPUS

struct kpmc_costs;
struct kpmc_parts;

struct kpmc_account {
	/*
	 * These go with the task while it has open spans. If a span finds the same
	 * history.id at its end, it is in the same task, and no switch was missed.
	 */
	struct __kpmc_history history;
	int open;			/* spans that have begun and not ended */
	u32 nr_parts;			/* in the log */
	struct kpmc_parts *parts;	/* the CPU's log, or NULL; see parts.h */
	u64 excluded[KPMC_MAX_EVENTS];
	u64 lost_at;			/* history.switches when counts were last lost */

	/* These stay with the CPU. */
	u64 last_id;
	const struct kpmc_set *set;	/* the shared counters; NULL unless they count */
	unsigned int nr_events;
	s32 switch_cost[KPMC_MAX_EVENTS];
	s32 part_cost[2][KPMC_MAX_EVENTS];	/* of logging a span, and a stage */
};

DECLARE_PER_CPU_ALIGNED(struct kpmc_account, kpmc_accounts);

static __always_inline unsigned long kpmc_task_switches(void)
{
	return current->nvcsw + current->nivcsw;
}

/* This CPU's account. Needs preemption off, as does all that takes one. */
static __always_inline struct kpmc_account *kpmc_account_here(void)
{
	struct kpmc_account *account = raw_cpu_ptr(&kpmc_accounts);

	/* Have the compiler reach all members from one register. */
	OPTIMIZER_HIDE_VAR(account);

	/* With no way to hook a context switch, any switch must start another history. */
	if (!IS_ENABLED(CONFIG_TRACEPOINTS))
		account->history.id = (unsigned long)current +
				      kpmc_task_switches() * GOLDEN_RATIO_64;
	return account;
}

/* Exclude @cost, which has @nr events. */
static __always_inline void kpmc_account_charge(struct kpmc_account *account, const s32 *cost,
						unsigned int nr)
{
	unsigned int i;

	for (i = 0; i < nr; i++)
		account->excluded[i] += cost[i];
}

/* Set @own to the current task's own counts. Returns false if the CPU is not counting. */
bool kpmc_account_read(const struct kpmc_account *account, u64 *own);

/* Exclude all that was counted since the own counts were @own. Returns false as above. */
bool kpmc_account_rewind(struct kpmc_account *account, const u64 *own);

/*
 * Under kpmc_lock(): @set has been opened on @cpu, or will be closed after a grace
 * period. Spans that are open there meanwhile are dropped.
 */
void kpmc_account_start(unsigned int cpu, const struct kpmc_set *set,
			const struct kpmc_costs *costs);
void kpmc_account_stop(unsigned int cpu);

static inline bool kpmc_account_is_started(unsigned int cpu)
{
	return per_cpu(kpmc_accounts, cpu).set;
}

int kpmc_account_init(void);

#endif
