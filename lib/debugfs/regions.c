// SPDX-License-Identifier: GPL-2.0
/*
 * The commands for regions.
 */
#include "core/regions/registry.h"
#include "core/regions/state.h"
#include "feature.h"
#include "debugfs/regions.h"

static int run_enable(char **argv, struct kpmc_error *error)
{
	return kpmc_regions_enable(argv[0], error);
}

static int run_disable(char **argv, struct kpmc_error *error)
{
	return kpmc_regions_disable(argv[0], error);
}

static int run_reset(char **argv, struct kpmc_error *error)
{
	return kpmc_regions_reset(argv[0], error);
}

static void set_sample(struct kpmc_options *options, const void *value)
{
	options->sample = *(const u64 *)value;
}

static int run_sample(char **argv, struct kpmc_error *error)
{
	u64 sample;

	return kpmc_parse_number(argv[1], "the sample period N", 1, KPMC_MAX_SAMPLE, &sample,
				 error) ?:
	       kpmc_regions_configure(argv[0], set_sample, &sample, error);
}

static void set_clean(struct kpmc_options *options, const void *value)
{
	options->clean = *(const bool *)value;
}

static int run_clean(char **argv, struct kpmc_error *error)
{
	bool on;

	return kpmc_parse_switch(argv[1], &on, error) ?:
	       kpmc_regions_configure(argv[0], set_clean, &on, error);
}

static void set_tail(struct kpmc_options *options, const void *value)
{
	options->tail = *(const u64 *)value;
}

static int run_tail(char **argv, struct kpmc_error *error)
{
	u64 threshold = 0;

	if (strcasecmp(argv[1], "off") &&
	    kpmc_parse_number(argv[1], "the threshold", 1, S64_MAX, &threshold, error))
		return -EINVAL;
	return kpmc_regions_configure(argv[0], set_tail, &threshold, error);
}

const struct kpmc_feature kpmc_regions_feature = {
	.commands = (const struct kpmc_command[]) {
		{ "enable", "GLOB", 1, 1, .run = run_enable },
		{ "disable", "GLOB", 1, 1, .run = run_disable },
		{ "reset", "GLOB", 1, 1, .run = run_reset },
		{ "sample", "GLOB N", 2, 2, .run = run_sample },
		{ "clean", "GLOB on|off", 2, 2, .run = run_clean },
		{ "tail", "GLOB THRESHOLD|off", 2, 2, .run = run_tail },
		{}
	},
	.files = (const struct kpmc_file[]) { { "regions", kpmc_show_table }, {} },
	.snapshot = kpmc_snapshot_regions,
	.module_coming = kpmc_registry_add_module,
	.module_going = kpmc_registry_remove_module,
};
