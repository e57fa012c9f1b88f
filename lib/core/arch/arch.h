/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What kpmc knows about a processor. Each architecture's header has:
 *
 * KPMC_ARCH_STALE_INDEX	whether events move often, and keep their
 *				index when they lose their counter
 * KPMC_ARCH_LOCAL_INDEX	whether a read can fault on another core type than
 *				the one whose counter it is
 * KPMC_ARCH_NARROW		whether counters can wrap unseen while interrupts
 *				are off
 * KPMC_ARCH_CAN_FREEZE		whether kpmc_arch_freeze() keeps perf from
 * kpmc_arch_freeze(), _thaw()	touching this CPU's events
 * kpmc_arch_can_read()		whether an event can be read directly
 * kpmc_arch_mask()		the bits of its readings that count
 * kpmc_arch_short_delta()	the difference of two readings: right unless it
 *				is negative, or the counter is narrow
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

struct kpmc_two_counts {
	u64 both;
} __packed __aligned(4);

/*
 * A number that changes whenever one of the 32-bit counts in @size bytes does.
 * It adds them two at a time.
 */
static __always_inline unsigned int kpmc_sum_counts(const void *start, unsigned int size)
{
	u64 sum = size % sizeof(u64) ? *(const u32 *)(start + size - sizeof(u32)) : 0;
	unsigned int i;

	kpmc_for_each(i, size / sizeof(u64))
		sum += ((const struct kpmc_two_counts *)start)[i].both;
	return lower_32_bits(sum) + upper_32_bits(sum);
}

/* A softirq needs no interrupt: it can also run from local_bh_enable(). */
static __always_inline unsigned int kpmc_kstat_sum(void)
{
	const struct kernel_stat *stat = raw_cpu_ptr(&kstat);

	return stat->irqs_sum + kpmc_sum_counts(stat->softirqs, sizeof(stat->softirqs));
}

#if defined(CONFIG_X86_64)
#include "core/arch/x86.h"
#elif defined(CONFIG_ARM64) && defined(CONFIG_ARM_PMU)
#include "core/arch/arm64.h"
#else
#include "core/arch/generic.h"
#endif

/*
 * @all &= @test, for a test that seldom fails. arm64 makes several such tests with one
 * branch. Elsewhere a branch for each is quicker, which the barrier forces.
 */
#define kpmc_require(all, test) do {				\
	if (IS_ENABLED(CONFIG_ARM64))				\
		(all) &= (test);				\
	else if (likely(all) && unlikely(!(test)))		\
		(all) = ({ barrier(); false; });		\
} while (0)

#endif
