// SPDX-License-Identifier: GPL-2.0
#include <kpmc/kpmc.h>
#include <linux/module.h>

DEFINE_KPMC_REGION(work);

static int __init regions_init(void)
{
	KPMC_SPAN(span);

	kpmc_begin(work, &span);
	kpmc_end(&span);
	return 0;
}

static void __exit regions_exit(void)
{
}

module_init(regions_init);
module_exit(regions_exit);
MODULE_DESCRIPTION("kpmc test: a driver with a region");
MODULE_LICENSE("GPL");
