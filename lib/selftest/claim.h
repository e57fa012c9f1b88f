/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What has been measured to check one of the manual's claims. Each claim has a trial of
 * its own, with the default read method, and looks at cycles alone.
 */
#ifndef _KPMC_SELFTEST_CLAIM_H
#define _KPMC_SELFTEST_CLAIM_H

#include "selftest/trial.h"

/* The position of cycles in a trial's event list. */
#define KPMC_CLAIM_CYCLES	0

struct kpmc_claim {
	struct kpmc_trial trial;
	unsigned int nr_figures;
	struct kpmc_claim_figure {
		const char *name;
		u64 value;
	} figures[KPMC_NR_CHAINS];	/* no claim has more than that of the chains */
};

/* Add a figure to the claim whose trial is running with @setup. */
static inline void kpmc_claim_add(struct kpmc_trial_setup *setup, const char *name, u64 value)
{
	struct kpmc_claim *claim = container_of(setup->trial, struct kpmc_claim, trial);

	claim->figures[claim->nr_figures++] = (struct kpmc_claim_figure) { name, value };
}

/* Note that the trial of @claim cannot run, for the cause that is in it. @error is its code. */
static inline void kpmc_claim_give_up(struct kpmc_claim *claim, int error)
{
	bool is_shortage = error == -ENOMEM || error == -ENOSPC;

	claim->trial.state = is_shortage ? KPMC_TRIAL_SKIPPED : KPMC_TRIAL_UNSUPPORTED;
}

#endif
