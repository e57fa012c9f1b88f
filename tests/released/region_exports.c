// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for the first release's kpmc.ko when regions.c is linked. It sees the
 * same headers of the kernel, so the descriptors' symbol gets the same version.
 */
#include <kpmc/kpmc.h>
#include <linux/module.h>
#include <linux/perf_event.h>

const struct kernel_param_ops __kpmc_region_ops = {};
EXPORT_SYMBOL_GPL(__kpmc_region_ops);

void __kpmc_begin(struct __kpmc_slot __percpu *slot, struct kpmc_span *span)
{
}
EXPORT_SYMBOL_GPL(__kpmc_begin);

void __kpmc_end(struct kpmc_span *span, unsigned long ops, struct kpmc_record *__percpu *records)
{
}
EXPORT_SYMBOL_GPL(__kpmc_end);

MODULE_DESCRIPTION("kpmc test: the first release's exports for regions");
MODULE_LICENSE("GPL");
