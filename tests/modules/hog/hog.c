// SPDX-License-Identifier: GPL-2.0
/*
 * Another user of the PMU: while loaded, it holds every counter that was free.
 */
#include <linux/module.h>
#include <linux/perf_event.h>

#define MAX_COUNTERS 32

static unsigned int cpu;
module_param(cpu, uint, 0444);

static unsigned int leave;
module_param(leave, uint, 0444);
MODULE_PARM_DESC(leave, "How many counters to give back");

static struct perf_event *events[MAX_COUNTERS];
static unsigned int nr_events;

static int held[MAX_COUNTERS];
module_param_array(held, int, &nr_events, 0444);
MODULE_PARM_DESC(held, "The counters that it got");

static void release(unsigned int count)
{
	while (count-- && nr_events)
		perf_event_release_kernel(events[--nr_events]);
}

static int __init hog_init(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.pinned = true,
	};

	while (nr_events < MAX_COUNTERS) {
		struct perf_event *event = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL,
									    NULL);

		if (IS_ERR(event)) {
			release(nr_events);
			return PTR_ERR(event);
		}
		if (event->state != PERF_EVENT_STATE_ACTIVE) {
			perf_event_release_kernel(event);
			break;
		}
		held[nr_events] = event->hw.idx;
		events[nr_events++] = event;
	}
	release(leave);
	return 0;
}
module_init(hog_init);

static void __exit hog_exit(void)
{
	release(nr_events);
}
module_exit(hog_exit);

MODULE_DESCRIPTION("Holds hardware counters for kpmc's tests");
MODULE_LICENSE("GPL");
