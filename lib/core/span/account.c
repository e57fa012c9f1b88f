// SPDX-License-Identifier: GPL-2.0
/*
 * Reading and rewinding a task's own counts. account.h has the overview.
 */
#include <linux/kprobes.h>
#include <linux/smp.h>

#include "core/pmu/cores.h"
#include "core/pmu/read.h"
#include "core/record/record.h"
#include "core/span/account.h"

DEFINE_PER_CPU_ALIGNED(struct kpmc_account, kpmc_accounts);

bool __kprobes kpmc_account_read(const struct kpmc_account *account, u64 *own)
{
	const struct kpmc_set *set = READ_ONCE(account->set);
	u64 totals[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	unsigned int i;

	if (!set)
		return false;

	/* Spans in an interrupt after the read are not in the totals, so must not come off. */
	for (i = 0; i < set->nr; i++)
		own[i] = -account->excluded[i];
	if (!kpmc_set_read(set, totals))
		return false;
	for (i = 0; i < set->nr; i++)
		own[i] += totals[i];
	return true;
}

bool __kprobes kpmc_account_rewind(struct kpmc_account *account, const u64 *own)
{
	const struct kpmc_set *set = READ_ONCE(account->set);
	u64 totals[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	unsigned int i;

	if (!set || !kpmc_set_read(set, totals))
		return false;
	for (i = 0; i < set->nr; i++)
		account->excluded[i] = totals[i] - own[i];
	return true;
}

static void kpmc_account_start_here(void *set)
{
	struct kpmc_account *account = kpmc_account_here();

	/* The totals of the new set have nothing to do with those of the last. */
	account->lost_at = ++account->history.switches;
	account->history.core_type = kpmc_cores_type_of(smp_processor_id());
	WRITE_ONCE(account->set, set);
}

void kpmc_account_start(unsigned int cpu, const struct kpmc_set *set,
			const struct kpmc_costs *costs)
{
	struct kpmc_account *account = per_cpu_ptr(&kpmc_accounts, cpu);

	WRITE_ONCE(account->nr_events, set->nr);
	memcpy(account->switch_cost, costs->of[KPMC_COST_SWITCH], sizeof(account->switch_cost));
	memcpy(account->part_cost, costs->of + KPMC_COST_SPAN_PART, sizeof(account->part_cost));
	smp_call_function_single(cpu, kpmc_account_start_here, (void *)set, true);
}

void kpmc_account_stop(unsigned int cpu)
{
	WRITE_ONCE(per_cpu(kpmc_accounts, cpu).set, NULL);
}

int kpmc_account_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		per_cpu(kpmc_accounts, cpu).history.id = cpu;
		per_cpu(kpmc_accounts, cpu).last_id = cpu;
	}
	return 0;
}
