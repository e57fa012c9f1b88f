// SPDX-License-Identifier: GPL-2.0
/*
 * This file and the other each define the region "same" and the stage "shared.step".
 */
#include <linux/module.h>

#include "twins.h"

static DEFINE_KPMC_REGION(same);
DEFINE_KPMC_REGION(shared);
DEFINE_KPMC_STAGE(shared, step);

static int __init twins_init(void)
{
	KPMC_SPAN(span);

	kpmc_begin(same, &span);
	kpmc_end(&span);

	kpmc_begin(shared, &span);
	kpmc_lap(&span, step);
	kpmc_end(&span);

	twins_second();
	return 0;
}
module_init(twins_init);

static void __exit twins_exit(void)
{
}
module_exit(twins_exit);

MODULE_DESCRIPTION("Duplicate names for kpmc's tests");
MODULE_LICENSE("GPL");
