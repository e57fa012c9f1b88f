// SPDX-License-Identifier: GPL-2.0
/*
 * Take the first few counters of CPU 0, so that kpmc gets others.
 */
#include <linux/module.h>
#include <linux/perf_event.h>

static unsigned int counters;
module_param(counters, uint, 0444);

static struct perf_event *held[8];

static void release(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(held) && !IS_ERR_OR_NULL(held[i]); i++)
		perf_event_release_kernel(held[i]);
}

static int __init hog_init(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.pinned = true,
	};
	unsigned int i;

	for (i = 0; i < counters && i < ARRAY_SIZE(held); i++) {
		held[i] = perf_event_create_kernel_counter(&attr, 0, NULL, NULL, NULL);
		if (IS_ERR(held[i])) {
			release();
			return PTR_ERR(held[i]);
		}
	}
	return 0;
}

module_init(hog_init);
module_exit(release);
MODULE_DESCRIPTION("kpmc test: hold counters");
MODULE_LICENSE("GPL");
