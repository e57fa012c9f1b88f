/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between the supported kernels. The versions here only say when something
 * came upstream. What a kernel has is decided by its headers, mostly through ../compat.mk.
 */
#ifndef _KPMC_COMPAT_H
#define _KPMC_COMPAT_H

#ifdef __ASSEMBLY__

/*
 * On arm64, hw.idx is the architecture's counter number since the series that
 * put ARMV8_PMU_CYCLE_IDX into <linux/perf/arm_pmuv3.h> (6.12). Before, the
 * cycle counter was 0 and event counter n was n + 1.
 */
#ifdef KPMC_HAVE_CYCLE_IDX
#define KPMC_ARM64_CYCLES_FIRST 0
#else
#define KPMC_ARM64_CYCLES_FIRST 1
#endif

#else

#include <linux/bitops.h>
#include <linux/export.h>
#include <linux/log2.h>
/* Until 5.16, kvmalloc() is declared here. */
#include <linux/mm.h>
#include <linux/preempt.h>
#include <linux/uio.h>

/* These are new names in 5.11 and 6.2. */
#ifndef in_hardirq
#define in_hardirq()	in_irq()
#endif
#ifndef ITER_DEST
#define ITER_DEST	READ
#endif

/* arch_test_bit(), which older kernels have on some architectures only. It calls nothing. */
static __always_inline bool kpmc_test_bit(unsigned int nr, const unsigned long *bits)
{
	return (READ_ONCE(bits[BIT_WORD(nr)]) >> (nr % BITS_PER_LONG)) & 1;
}

/* Before 5.13, an event that threads inherit goes to child processes too. */
#ifdef KPMC_HAVE_INHERIT_THREAD
#define kpmc_inherit_to_threads_only(attr)	((attr)->inherit_thread = (attr)->inherit)
#else
#define kpmc_inherit_to_threads_only(attr)	do {} while (0)
#endif

/* Before 6.1. It is only asked about sizes for which kmalloc() has powers of two. */
#ifndef KPMC_HAVE_SIZE_ROUNDUP
#define kmalloc_size_roundup(size) roundup_pow_of_two(size)
#endif

/* The parameters of a hook on sched_switch, which has the last since 5.18. */
#ifdef KPMC_HAVE_PREV_STATE
#define KPMC_SWITCH_PARAMETERS \
	bool preempt, struct task_struct *prev, struct task_struct *next, unsigned int prev_state
#else
#define KPMC_SWITCH_PARAMETERS bool preempt, struct task_struct *prev, struct task_struct *next
#endif

/* The member has its underscores since 5.14. */
#ifdef KPMC_HAVE_TASK_STATE
#define kpmc_task_state(task)	READ_ONCE((task)->__state)
#else
#define kpmc_task_state(task)	READ_ONCE((task)->state)
#endif

/* <kunit/visibility.h> is new in 6.2, and the spelling of its namespace changes in 6.13. */
#if IS_ENABLED(CONFIG_KUNIT) && !defined(KPMC_EMBEDDED)
#define EXPORT_SYMBOL_FOR_KUNIT(symbol) EXPORT_SYMBOL_GPL(symbol)
#else
#define EXPORT_SYMBOL_FOR_KUNIT(symbol)
#endif

/* Newer kernels take a snapshot of one clock. */
#ifdef KPMC_HAVE_SNAPSHOT_ID
#define kpmc_time_snapshot(snapshot) ktime_get_snapshot_id(CLOCK_MONOTONIC_RAW, snapshot)
#else
#define kpmc_time_snapshot(snapshot) ktime_get_snapshot(snapshot)
#endif

/* On some architectures, kretprobes are built on rethook since 5.18. */
#ifdef CONFIG_KRETPROBE_ON_RETHOOK
#define kpmc_task_instances()	(current->rethooks.first)
#define KPMC_INSTANCE_LINK	node.llist
#define KPMC_INSTANCE_POOL	node.rethook
#define KPMC_KRETPROBE_POOL	rh
#define kpmc_return_address(instance, regs)	instruction_pointer(regs)
#else
#define kpmc_task_instances()	(current->kretprobe_instances.first)
#define KPMC_INSTANCE_LINK	llist
#define KPMC_INSTANCE_POOL	rph
#define KPMC_KRETPROBE_POOL	rph
#define kpmc_return_address(instance, regs)	((unsigned long)(instance)->ret_addr)
#endif

/* Since 6.7, kretprobes take and free their instances with interrupts off. */
#define KPMC_KRETPROBES_MASK_IRQS __is_defined(KPMC_HAVE_OBJPOOL)

#ifdef CONFIG_X86
#include <asm/cpufeature.h>
#include <asm/msr-index.h>
#include <linux/hardirq.h>

/* x86 counts its own interrupts in an array since 7.2, which also brought this macro. */
#ifdef inc_perf_irq_stat
#define KPMC_FIRST_IRQ_COUNT offsetof(irq_cpustat_t, counts)
#else
#define KPMC_FIRST_IRQ_COUNT offsetof(irq_cpustat_t, __nmi_count)
#endif

/* Before 5.19, perf's driver for AMD uses no global control. */
#ifdef X86_FEATURE_PERFMON_V2
#define kpmc_has_perfmon_v2()		cpu_feature_enabled(X86_FEATURE_PERFMON_V2)
#else
#define kpmc_has_perfmon_v2()		false
#endif
#ifndef MSR_AMD64_PERF_CNTR_GLOBAL_CTL
#define MSR_AMD64_PERF_CNTR_GLOBAL_CTL	0xc0000301
#endif

/* Before 5.13 the kernel has no name for this bit of CPUID, but it has the word. */
#ifndef X86_FEATURE_HYBRID_CPU
#define X86_FEATURE_HYBRID_CPU		(18 * 32 + 15)
#endif

/* cpuid_eax() is here by 6.16, and later <asm/processor.h> stops including it. */
#ifdef KPMC_HAVE_CPUID_API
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
