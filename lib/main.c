// SPDX-License-Identifier: GPL-2.0
/*
 * Starting and stopping kpmc. Each part of the core uses only those before it:
 *
 *	core/arch/	one hardware read
 *	core/events/	event lists, from text
 *	core/counters/	a list counting on a CPU, and the shared one on every CPU
 *	core/regions/	spans, records and calibration
 *	debugfs/	commands and files
 *
 * Each other folder is a feature, and features.c lists them.
 */
#include <kpmc/kpmc.h>
#include <linux/module.h>

#include "core/counters/counters.h"
#include "core/param.h"
#include "core/regions/calibrate.h"
#include "core/regions/state.h"
#include "debugfs/debugfs.h"
#include "feature.h"

static char *events;
kpmc_param(events, charp, 0444,
	   "The first event list (default cycles,instructions, or time without a PMU)");

static int kpmc_choose_events(void)
{
	struct kpmc_error error = {};
	int ret = kpmc_counters_choose(events, &error);

	if (ret)
		pr_err("%s\n", error.text);
	else if (kpmc_counters_fallback())
		pr_notice("measuring time only: %s\n", kpmc_counters_fallback());
	return ret;
}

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
	{ kpmc_calibration_init, kpmc_calibration_exit },
	{ kpmc_state_init, kpmc_state_exit },
	{ kpmc_choose_events },
	{ kpmc_debugfs_init, kpmc_debugfs_exit },
	{ kpmc_features_init, kpmc_features_exit },
	{ kpmc_module_init, kpmc_module_exit },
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
	for (; nr_done_steps < ARRAY_SIZE(steps); nr_done_steps++) {
		int ret = steps[nr_done_steps].init();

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
