// SPDX-License-Identifier: GPL-2.0
/*
 * The commands for attached functions. Their results are those of any region.
 */
#include "attach/probe.h"
#include "feature.h"

static int run_attach(char **argv, struct kpmc_error *error)
{
	return kpmc_probe_attach(argv[0], error);
}

static int run_detach(char **argv, struct kpmc_error *error)
{
	return kpmc_probe_detach(argv[0], error);
}

const struct kpmc_feature kpmc_attach_feature = {
	.name = "attach",
	.init = kpmc_probe_init,
	.exit = kpmc_probe_exit,
	.commands = (const struct kpmc_command[]) {
		{ "attach", "[MODULE:]FUNCTION", 1, 1, .run = run_attach },
		{ "detach", "[MODULE:]FUNCTION", 1, 1, .run = run_detach },
		{}
	},
};
