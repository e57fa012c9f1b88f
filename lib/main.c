// SPDX-License-Identifier: GPL-2.0
/*
 * Starting and stopping kpmc. Each part of the core uses only those before it:
 *
 *	core/arch/	one hardware read
 *	core/events/	event lists, from text
 *	core/pmu/	a list counting on a CPU, and the shared one on every CPU
 *	core/record/	what a CPU has recorded for a row
 *	core/span/	spans, and what they exclude
 *	core/calibrate/	what kpmc itself costs
 *	core/region/	regions, their memory, and changing how they are measured
 *	debugfs/	commands and files
 *
 * Each other folder is a feature, and feature_list.c lists them.
 */
#include <kpmc/kpmc.h>
#include <linux/module.h>

#include "core/calibrate/calibrate.h"
#include "core/region/change.h"
#include "core/region/hotplug.h"
#include "core/region/keepers.h"
#include "core/region/memory.h"
#include "core/span/account.h"
#include "debugfs/control.h"
#include "debugfs/files.h"
#include "debugfs/settings.h"
#include "feature_list.h"
#include "modules.h"

static unsigned int nr_started_features;

static void kpmc_features_exit(void)
{
	while (nr_started_features) {
		const struct kpmc_feature *feature = kpmc_features[--nr_started_features];

		if (feature->exit)
			feature->exit();
	}
}

static int kpmc_features_init(void)
{
	const struct kpmc_feature * const *feature;

	kpmc_for_each_feature(feature) {
		int ret = (*feature)->init ? (*feature)->init() : 0;

		if (ret) {
			kpmc_features_exit();
			return ret;
		}
		nr_started_features++;
	}
	return 0;
}

static const struct {
	int (*init)(void);
	void (*exit)(void);
} steps[] = {
	{ kpmc_perf_init, kpmc_perf_exit },
	{ kpmc_counters_init, kpmc_counters_exit },
	{ kpmc_account_init },
	{ kpmc_turns_init, kpmc_turns_exit },
	{ kpmc_calibrate_init, kpmc_calibrate_exit },
	{ kpmc_region_init },
	{ kpmc_memory_init, kpmc_memory_exit },
	{ .exit = kpmc_change_exit },
	{ kpmc_keepers_init, kpmc_keepers_exit },
	{ kpmc_hotplug_init, kpmc_hotplug_exit },
	{ kpmc_settings_init },
	{ kpmc_debugfs_init, kpmc_debugfs_exit },
	{ kpmc_features_init, kpmc_features_exit },
	{ kpmc_modules_init, kpmc_modules_exit },
	/* An open file pins the module, so none is open while the steps above are undone. */
	{ kpmc_debugfs_add_files },
	{ kpmc_control_init, kpmc_control_exit },
};

static unsigned int nr_done_steps;

static void kpmc_stop(void)
{
	while (nr_done_steps)
		if (steps[--nr_done_steps].exit)
			steps[nr_done_steps].exit();
}

static int kpmc_start(void)
{
	kpmc_features = kpmc_built_features;
	for (; nr_done_steps < ARRAY_SIZE(steps); nr_done_steps++) {
		int ret = steps[nr_done_steps].init ? steps[nr_done_steps].init() : 0;

		if (ret) {
			kpmc_stop();
			return ret;
		}
	}
	return 0;
}

#ifdef KPMC_EMBEDDED

void kpmc_copy_init(void)
{
	int ret = kpmc_start();

	if (ret)
		pr_err("cannot start (%pe): the driver runs unmeasured\n", ERR_PTR(ret));
}

void kpmc_copy_exit(void)
{
	kpmc_stop();
}

#else

/* When built in, after the PMU drivers. */
late_initcall(kpmc_start);
module_exit(kpmc_stop);

MODULE_DESCRIPTION("Measure kernel code with hardware counters");
MODULE_LICENSE("GPL");

#endif
