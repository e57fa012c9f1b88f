// SPDX-License-Identifier: GPL-2.0
#include <kpmc/bench.h>
#include <linux/module.h>

static int empty(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench)
		barrier();
	return 0;
}

DEFINE_KPMC_BENCH(empty, empty);

MODULE_DESCRIPTION("kpmc test: a driver with a benchmark");
MODULE_LICENSE("GPL");
