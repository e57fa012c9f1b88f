/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What kpmc knows about a processor. Each architecture's header has:
 *
 * KPMC_ARCH_STALE_INDEX	whether events move often, and keep their
 *				index when they lose their counter
 * KPMC_ARCH_LOCAL_INDEX	whether a read can fault on another CPU than the
 *				one whose counter it is
 * KPMC_ARCH_NARROW		whether counters can wrap unseen while interrupts
 *				are off
 * KPMC_ARCH_CHAINS_TESTS	whether several comparisons can share a branch
 * KPMC_ARCH_CAN_FREEZE		whether kpmc_arch_freeze() keeps perf from
 * kpmc_arch_freeze(), _thaw()	touching this CPU's events
 * kpmc_arch_can_read()		whether an event can be read directly
 * kpmc_arch_mask()		the bits of its readings that count
 * kpmc_arch_short_delta()	the difference of two readings: right if it is
 *				below 2^32, unless the counter is narrow
 * kpmc_arch_selector()		the argument that reads an event's counter, in
 *				this place among those that are read together
 * kpmc_arch_read()		one to four counters, with no fence
 * kpmc_arch_fence()		lets nothing start before all earlier
 *				instructions have finished
 * kpmc_arch_overflow_pending()	whether a counter's interrupt is waiting
 * kpmc_arch_pmu_paused()	whether the driver has stopped all counters, as
 *				it does for its overflow handler
 * kpmc_arch_ticks()		the processor's own clock, with no fence
 * kpmc_arch_tick_rate()	its ticks in a second
 * kpmc_arch_ticks_have_erratum()	whether only its driver can read it reliably
 * kpmc_arch_cpu()		differs between CPUs, and touches no memory
 * kpmc_arch_interrupts()	changes whenever this CPU takes an interrupt or
 *				runs a softirq
 * kpmc_arch_core_id()		differs between core types; for this CPU
 * kpmc_arch_vendor()		how raw events are encoded
 * kpmc_arch_model()		the name of the processor with that core
 * kpmc_arch_is_guest()		whether a hypervisor is known to be present
 */
#ifndef _KPMC_ARCH_H
#define _KPMC_ARCH_H

#include <linux/kernel_stat.h>
#include <linux/perf_event.h>

#include "core/arch/vendor.h"
#include "core/compat.h"

/* kpmc_arch_read() takes selectors in this structure, and returns readings in it. */
#define KPMC_ARCH_MAX_READS 4
struct kpmc_reads { u64 a, b, c, d; };

/* A softirq needs no interrupt: it can also run from local_bh_enable(). */
static __always_inline unsigned int kpmc_kstat_sum(void)
{
	const struct kernel_stat *stat = raw_cpu_ptr(&kstat);
	unsigned int i, sum = stat->irqs_sum;

	kpmc_for_each(i, NR_SOFTIRQS)
		sum += stat->softirqs[i];
	return sum;
}

#if defined(CONFIG_X86_64)
#include "core/arch/x86.h"
#elif defined(CONFIG_ARM64) && defined(CONFIG_ARM_PMU)
#include "core/arch/arm64.h"
#else
#include "core/arch/generic.h"
#endif

/* @any |= @test, for a test that is seldom true, in the form that is cheaper here. */
#define kpmc_or(any, test) do {					\
	if (KPMC_ARCH_CHAINS_TESTS)				\
		(any) |= (test);				\
	else if (likely(!(any)) && unlikely(test))		\
		(any) = ({ barrier(); true; });			\
} while (0)

/* Make the compiler load two neighbouring values with one instruction. */
#ifndef kpmc_load_pair
#define kpmc_load_pair(first, second) do { } while (0)
#endif

/* This CPU's copy of a per-CPU variable, with preemption off. @cpu is kpmc_arch_cpu(). */
#ifndef kpmc_cpu_read
#define kpmc_cpu_read(cpu, var)		((void)(cpu), raw_cpu_read(var))
#define kpmc_cpu_write(cpu, var, value)	raw_cpu_write(var, value)
#endif

#endif
