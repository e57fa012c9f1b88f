// SPDX-License-Identifier: GPL-2.0
/*
 * As region_exports.c, for benches.c.
 */
#include <kpmc/bench.h>
#include <linux/module.h>

const struct kernel_param_ops __kpmc_bench_ops = {};
EXPORT_SYMBOL_GPL(__kpmc_bench_ops);

unsigned long __kpmc_bench_start(struct kpmc_bench *bench)
{
	return 0;
}
EXPORT_SYMBOL_GPL(__kpmc_bench_start);

void __kpmc_bench_stop(struct kpmc_bench *bench, unsigned long left)
{
}
EXPORT_SYMBOL_GPL(__kpmc_bench_stop);

MODULE_DESCRIPTION("kpmc test: the first release's exports for benchmarks");
MODULE_LICENSE("GPL");
