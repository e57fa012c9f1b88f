/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An architecture whose counters are read through their driver. The functions
 * for direct reads are never reached.
 */
#ifndef _KPMC_ARCH_GENERIC_H
#define _KPMC_ARCH_GENERIC_H

#include <linux/sched/clock.h>
#include <linux/utsname.h>

#define KPMC_ARCH_STALE_INDEX false
#define KPMC_ARCH_LOCAL_INDEX false
#define KPMC_ARCH_NARROW true
#define KPMC_ARCH_CAN_FREEZE false

static inline bool kpmc_arch_can_read(const struct perf_event *event) { return false; }
static inline unsigned long kpmc_arch_freeze(void) { return 0; }
static inline void kpmc_arch_thaw(unsigned long flags) { }
static inline u64 kpmc_arch_mask(const struct perf_event *event) { return 0; }
static inline u64 kpmc_arch_short_delta(u64 from, u64 to) { return 0; }
static inline void kpmc_arch_fence(void) { }
static inline bool kpmc_arch_overflow_pending(void) { return false; }
static inline bool kpmc_arch_pmu_paused(void) { return false; }
static inline u64 kpmc_arch_ticks(void) { return local_clock(); }
static inline u64 kpmc_arch_tick_rate(void) { return NSEC_PER_SEC; }
static inline bool kpmc_arch_ticks_have_erratum(unsigned int cpu) { return false; }
static inline u32 kpmc_arch_core_id(void) { return 0; }
static inline bool kpmc_arch_is_guest(void) { return false; }

static inline unsigned long kpmc_arch_selector(const struct perf_event *event, unsigned int place)
{
	return 0;
}

static inline struct kpmc_reads kpmc_arch_read(struct kpmc_reads reads, unsigned int nr)
{
	return reads;
}

static inline unsigned int kpmc_arch_interrupts(void)
{
	return kpmc_kstat_sum();
}

static inline enum kpmc_vendor kpmc_arch_vendor(void)
{
	return IS_ENABLED(CONFIG_ARM) ? KPMC_VENDOR_ARM : KPMC_VENDOR_OTHER;
}

static inline void kpmc_arch_model(u32 core_id, char *text, size_t size)
{
	strscpy(text, init_utsname()->machine, size);
}

#endif
