// SPDX-License-Identifier: GPL-2.0
/*
 * kpmc's table of contents. Each layer uses only those before it:
 *
 *	arch/		one hardware read
 *	events/		event lists, from text
 *	counters/	a list counting on a CPU; the shared one on every CPU
 *	regions/	spans, records, floors
 *	plain/		counters that users open themselves, overflows, guests
 *	tasks/		counts at each context switch
 *	probe/		regions attached to functions
 *	bench/		microbenchmarks
 *	ui/		commands and files
 */
#include <linux/module.h>

#include "attach/probe.h"
#include "bench/bench.h"
#include "core/counters/counters.h"
#include "core/counters/perf.h"
#include "core/regions/floor.h"
#include "core/regions/registry.h"
#include "core/regions/state.h"
#include "counter/plain.h"
#include "debugfs/control.h"
#include "debugfs/debugfs.h"
#include "debugfs/feature.h"
#include "tasks/tasks.h"

static char *events;
module_param(events, charp, 0444);
MODULE_PARM_DESC(events, "The first event list (default cycles,instructions, or time without a PMU)");

const struct kpmc_feature * const kpmc_features[] = {
	&kpmc_counters_feature,
	&kpmc_regions_feature,
	&kpmc_tasks_feature,
	&kpmc_guest_feature,
	&kpmc_probe_feature,
	&kpmc_bench_feature,
	&kpmc_control_feature,
	&kpmc_snapshot_feature,
	NULL
};

static int choose_events(void)
{
	struct kpmc_error error = {};
	int ret = kpmc_counters_choose(events, &error);

	if (ret)
		pr_err("%s\n", error.text);
	else if (kpmc_counters_fallback())
		pr_notice("measuring time only: %s\n", kpmc_counters_fallback());
	return ret;
}

static const struct {
	int (*init)(void);
	void (*exit)(void);
} steps[] = {
	{ kpmc_perf_init, kpmc_perf_exit },
	{ kpmc_counters_init, kpmc_counters_exit },
	{ kpmc_floor_init, kpmc_floor_exit },
	{ kpmc_state_init, kpmc_state_exit },
	{ choose_events },
	{ kpmc_plain_init, kpmc_plain_exit },
	{ kpmc_tasks_init, kpmc_tasks_exit },
	{ kpmc_bench_init, kpmc_bench_exit },
	{ kpmc_debugfs_init, kpmc_debugfs_exit },
	/* These two have files in that folder. An open control file pins the module. */
	{ kpmc_probe_init, kpmc_probe_exit },
	{ kpmc_registry_init, kpmc_registry_exit },
	{ kpmc_control_init, kpmc_control_exit },
};

static void undo_steps(unsigned int n)
{
	while (n--)
		if (steps[n].exit)
			steps[n].exit();
}

static int __init kpmc_init(void)
{
	unsigned int n;
	int ret;

	for (n = 0; n < ARRAY_SIZE(steps); n++) {
		ret = steps[n].init();
		if (ret) {
			undo_steps(n);
			return ret;
		}
	}
	return 0;
}

static void __exit kpmc_exit(void)
{
	undo_steps(ARRAY_SIZE(steps));
}

/* When built in, after the PMU drivers. */
late_initcall(kpmc_init);
module_exit(kpmc_exit);

MODULE_DESCRIPTION("Measure kernel code with hardware counters");
MODULE_LICENSE("GPL");
