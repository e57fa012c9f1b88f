// SPDX-License-Identifier: GPL-2.0
/*
 * What benchmarks export. As in core/exports.c, no private structure may be
 * visible here, or a change to it could change the symbols' versions.
 */
#include <kpmc/bench.h>
#include <linux/module.h>

EXPORT_SYMBOL_GPL(kpmc_bench_run);
EXPORT_SYMBOL_GPL(__kpmc_bench_start);
EXPORT_SYMBOL_GPL(__kpmc_bench_stop);
EXPORT_SYMBOL_GPL(__kpmc_bench_ops);
