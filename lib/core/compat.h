/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between the supported kernels. Stable trees backport, so
 * test for the feature where that is possible.
 */
#ifndef _KPMC_COMPAT_H
#define _KPMC_COMPAT_H

#include <linux/version.h>

#ifdef __ASSEMBLY__

/*
 * On arm64, hw.idx is the architecture's counter number since the series that
 * put ARMV8_PMU_CYCLE_IDX into <linux/perf/arm_pmuv3.h> (6.12). Before, the
 * cycle counter was 0 and event counter n was n + 1. The Kbuild looks for it.
 */
#ifdef KPMC_HAVE_CYCLE_IDX
#define KPMC_ARM64_CYCLES_FIRST 0
#else
#define KPMC_ARM64_CYCLES_FIRST 1
#endif

#else

#include <linux/export.h>

/* <kunit/visibility.h> is new in 6.2, and the spelling of its namespace changes in 6.13. */
#if IS_ENABLED(CONFIG_KUNIT) && !defined(KPMC_EMBEDDED)
#define EXPORT_SYMBOL_FOR_KUNIT(symbol) EXPORT_SYMBOL_GPL(symbol)
#else
#define EXPORT_SYMBOL_FOR_KUNIT(symbol)
#endif

/* Newer kernels take a snapshot of one clock. The Kbuild looks for that function. */
#ifdef KPMC_HAVE_SNAPSHOT_ID
#define kpmc_time_snapshot(snapshot) ktime_get_snapshot_id(CLOCK_MONOTONIC_RAW, snapshot)
#else
#define kpmc_time_snapshot(snapshot) ktime_get_snapshot(snapshot)
#endif

/* Since 6.7, kretprobes take and free their instances with interrupts off. */
#define KPMC_KRETPROBES_MASK_IRQS (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 7, 0))

#ifdef CONFIG_X86
#include <linux/hardirq.h>

/* x86 counts its own interrupts in an array since 7.2, which also brought this macro. */
#ifdef inc_perf_irq_stat
#define KPMC_FIRST_IRQ_COUNT offsetof(irq_cpustat_t, counts)
#else
#define KPMC_FIRST_IRQ_COUNT offsetof(irq_cpustat_t, __nmi_count)
#endif

/* cpuid_eax() is here by 6.16, and later <asm/processor.h> stops including it. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 16, 0)
#include <asm/cpuid/api.h>
#endif
#endif

/*
 * A loop that is unrolled. With a constant @nr, this leaves straight code and every
 * array in registers. <linux/unroll.h> has the pragma since 6.15.
 */
#if defined(__CHECKER__)
#define kpmc_unrolled
#elif defined(__clang__)
#define kpmc_unrolled _Pragma("clang loop unroll(full)")
#else
#define kpmc_unrolled _Pragma("GCC unroll 16")
#endif
#define kpmc_for_each(i, nr) kpmc_unrolled for ((i) = 0; (i) < (nr); (i)++)

#endif /* __ASSEMBLY__ */

#endif
