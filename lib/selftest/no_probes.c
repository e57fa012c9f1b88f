// SPDX-License-Identifier: GPL-2.0
/*
 * This stands in for probes.c in a build that cannot attach to functions.
 */
#include "selftest/probes.h"

int kpmc_probes_run(struct kpmc_claim *claim)
{
	kpmc_fail(&claim->trial.cause, 0, "%s",
		  IS_ENABLED(CONFIG_KRETPROBES) ? "kpmc was built without the feature 'attach'" :
						  "this kernel has no CONFIG_KRETPROBES");
	claim->trial.state = KPMC_TRIAL_UNSUPPORTED;
	return 0;
}
