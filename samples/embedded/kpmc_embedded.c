// SPDX-License-Identifier: GPL-2.0
/*
 * A driver that carries kpmc inside it, and so needs no kpmc.ko. Load this, then:
 * cat /sys/kernel/debug/kpmc.kpmc_embedded/regions
 */
#include <kpmc/kpmc.h>
#include <linux/module.h>
#include <linux/slab.h>

DEFINE_KPMC_REGION(buffer);
DEFINE_KPMC_STAGE(buffer, alloc);
DEFINE_KPMC_STAGE(buffer, free);

static void use_buffer(void)
{
	KPMC_SPAN(span);
	void *buffer;

	kpmc_begin(buffer, &span);
	buffer = kmalloc(256, GFP_KERNEL);
	kpmc_lap(&span, alloc);
	kfree(buffer);
	kpmc_lap(&span, free);
	kpmc_end(&span);
}

static int __init embedded_init(void)
{
	int i;

	kpmc_copy_init();
	for (i = 0; i < 1000; i++)
		use_buffer();
	return 0;
}

static void __exit embedded_exit(void)
{
	kpmc_copy_exit();
}

module_init(embedded_init);
module_exit(embedded_exit);
MODULE_DESCRIPTION("kpmc sample: a private copy");
MODULE_LICENSE("GPL");
