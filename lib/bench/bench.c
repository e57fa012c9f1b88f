// SPDX-License-Identifier: GPL-2.0
#include "bench/bench.h"

int kpmc_bench_init(void)
{
	return 0;
}

void kpmc_bench_exit(void)
{
}
