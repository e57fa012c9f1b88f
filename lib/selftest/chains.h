/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_SELFTEST_CHAINS_H
#define _KPMC_SELFTEST_CHAINS_H

#include "selftest/claim.h"

/* Run the trial of @claim, and add its figures. Fails as kpmc_trial_run() does. */
int kpmc_chains_run(struct kpmc_claim *claim);

#endif
