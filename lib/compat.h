/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between the supported kernels. Stable trees backport, so
 * test for the feature where that is possible.
 */
#ifndef _KPMC_COMPAT_H
#define _KPMC_COMPAT_H

#ifdef CONFIG_ARM64
/*
 * hw.idx is the architecture's counter number since "perf: arm_pmuv3: Prepare
 * for more than 32 counters" and its series (6.12). Before, the cycle counter
 * was 0 and event counter n was n + 1.
 */
#include <linux/version.h>
#define KPMC_ARM64_CYCLES_FIRST (LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0))
#endif

#ifndef __ASSEMBLY__

#include <linux/export.h>

/* <kunit/visibility.h> is new in 6.2, and the spelling of its namespace changes in 6.13. */
#if IS_ENABLED(CONFIG_KUNIT)
#define EXPORT_SYMBOL_FOR_KUNIT(symbol) EXPORT_SYMBOL_GPL(symbol)
#else
#define EXPORT_SYMBOL_FOR_KUNIT(symbol)
#endif

/*
 * With a constant @nr, this leaves straight code and every array in registers.
 * <linux/unroll.h> has the pragma since 6.15.
 */
#ifdef __CHECKER__
#define kpmc_unrolled
#else
#define kpmc_unrolled _Pragma("GCC unroll 4")
#endif
#define kpmc_for_each(i, nr) kpmc_unrolled for ((i) = 0; (i) < (nr); (i)++)

#endif /* __ASSEMBLY__ */

#endif
