/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_SELFTEST_PROBES_H
#define _KPMC_SELFTEST_PROBES_H

#include "selftest/claim.h"

/* Run the trial of @claim, and add its figures. Fails as kpmc_trial_run() does. */
int kpmc_probes_run(struct kpmc_claim *claim);

#endif
