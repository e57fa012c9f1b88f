// SPDX-License-Identifier: GPL-2.0
#define KPMC_DISABLE
#include <kpmc/bench.h>
#include <linux/module.h>

static int unwanted_body(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench)
		kpmc_bench_keep(bench->arg);
	return 0;
}

DEFINE_KPMC_BENCH(plain, unwanted_body, KPMC_BENCH_ARGS(1, 2));
DEFINE_KPMC_VARIANT(pair, one, unwanted_body);

MODULE_DESCRIPTION("kpmc test: benchmarks that are compiled out");
MODULE_LICENSE("GPL");
