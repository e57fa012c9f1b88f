// SPDX-License-Identifier: GPL-2.0
/*
 * The claim that short work reads right to a few cycles. There is a figure for each chain
 * of multiplications, named by its length: what it reads as, in sixteenths of a cycle.
 */
#include "selftest/chains.h"

static_assert(KPMC_MEAN_SCALE == 16);

static bool kpmc_chains_run_one(struct kpmc_turns *turns, unsigned int number, unsigned int batch,
				s64 *values)
{
	struct kpmc_trial_setup *setup = container_of(turns, struct kpmc_trial_setup, turns);
	struct kpmc_record *record = setup->records[KPMC_WORK_REGION];

	kpmc_trial_zero(record);
	kpmc_chains[number].run();
	values[0] = record->event[KPMC_CLAIM_CYCLES].sum;
	return record->ops == 1;
}

static int kpmc_chains_measure(struct kpmc_trial_setup *setup)
{
	unsigned int i;

	setup->turns.batch = KPMC_MEAN_SCALE;
	setup->turns.nr_experiments = KPMC_NR_CHAINS;
	setup->turns.nr_values = 1;
	setup->turns.run = kpmc_chains_run_one;
	if (!kpmc_turns_run(&setup->turns))
		return -EAGAIN;

	for (i = 0; i < KPMC_NR_CHAINS; i++)
		kpmc_claim_add(setup, kpmc_chains[i].length, kpmc_turns_mean(i, 0));
	return 0;
}

int kpmc_chains_run(struct kpmc_claim *claim)
{
	return kpmc_trial_run(&claim->trial, kpmc_chains_measure);
}
