// SPDX-License-Identifier: GPL-2.0
/*
 * What benchmarks export. As in core/exports.c, no private structure may be
 * visible here, or a change to it could change the symbols' versions.
 */
#include <kpmc/bench.h>
#include <linux/module.h>

#include "core/compat.h"

EXPORT_SYMBOL_GPL(kpmc_bench_run);
EXPORT_SYMBOL_GPL(__kpmc_bench_start);
EXPORT_SYMBOL_GPL(__kpmc_bench_stop);

/*
 * A driver of the first release does not import this namespace, so the kernel
 * refuses it and prints the name, which says to rebuild it. The kernel checks the
 * symbol's version first, so that must stay the first release's. It depends on
 * which of the kernel's structures the headers above define: add none.
 */
KPMC_EXPORT_SYMBOL_NS(__kpmc_bench_ops, __KPMC_NAMESPACE);
