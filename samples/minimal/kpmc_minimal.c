// SPDX-License-Identifier: GPL-2.0
/*
 * Load this, then: cat /sys/kernel/debug/kpmc/regions
 */
#include <kpmc/kpmc.h>
#include <linux/module.h>
#include <linux/slab.h>

DEFINE_KPMC_REGION(alloc_free);

static int __init minimal_init(void)
{
	int i;

	for (i = 0; i < 1000; i++) {
		KPMC_SPAN(span);

		kpmc_begin(alloc_free, &span);
		kfree(kmalloc(256, GFP_KERNEL));
		kpmc_end(&span);
	}
	return 0;
}

static void __exit minimal_exit(void)
{
}

module_init(minimal_init);
module_exit(minimal_exit);
MODULE_DESCRIPTION("kpmc sample: one region");
MODULE_LICENSE("GPL");
