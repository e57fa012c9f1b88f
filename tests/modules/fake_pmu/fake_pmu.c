// SPDX-License-Identifier: GPL-2.0
/*
 * A poor PMU, for a machine that has no other. It has no filters and no
 * registers to read; its cycles and instructions are the time stamp counter.
 */
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/timex.h>

static bool stuck;
module_param(stuck, bool, 0644);
MODULE_PARM_DESC(stuck, "Look healthy and count nothing, as some hypervisors' counters do");

static int fake_event_init(struct perf_event *event)
{
	if (event->attr.type != PERF_TYPE_HARDWARE ||
	    event->attr.config > PERF_COUNT_HW_INSTRUCTIONS)
		return -ENOENT;
	return 0;
}

static void fake_read(struct perf_event *event)
{
	local64_set(&event->count, stuck ? 0 : get_cycles());
}

static int fake_add(struct perf_event *event, int flags)
{
	return 0;
}

static void fake_nothing(struct perf_event *event, int flags)
{
}

static struct pmu fake_pmu = {
	.module = THIS_MODULE,
	.capabilities = PERF_PMU_CAP_NO_EXCLUDE | PERF_PMU_CAP_NO_INTERRUPT,
	.task_ctx_nr = perf_invalid_context,
	.event_init = fake_event_init,
	.add = fake_add,
	.del = fake_nothing,
	.start = fake_nothing,
	.stop = fake_nothing,
	.read = fake_read,
};

static int __init fake_pmu_init(void)
{
	return perf_pmu_register(&fake_pmu, "fake", -1);
}
module_init(fake_pmu_init);

static void __exit fake_pmu_exit(void)
{
	perf_pmu_unregister(&fake_pmu);
}
module_exit(fake_pmu_exit);

MODULE_DESCRIPTION("A PMU with faults for kpmc's tests");
MODULE_LICENSE("GPL");
