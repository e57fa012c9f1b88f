/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reading a counter without its driver.
 *
 * perf keeps an event's total as @count, and the counter's value at that total
 * as @prev_count, so now
 *
 *	total = count + ((raw - prev_count) & mask)
 *
 * User space gets those from a page with a sequence lock. A kernel counter has
 * no such page, so the fields themselves are the lock: a *mark* is a copy of
 * them, and while they still equal it, a raw reading belongs to it. They change
 * when perf reads, reloads or moves the counter, which it does on this CPU,
 * from an interrupt or NMI. Compiler barriers are therefore all the ordering
 * needed, and each hardware read is one.
 *
 * Everything here runs on the events' CPU with preemption off. Each event must
 * have been on a counter once: only from then on does hw.state tell.
 */
#ifndef _KPMC_COUNTERS_READ_H
#define _KPMC_COUNTERS_READ_H

#include <kpmc/impl.h>
#include <linux/jump_label.h>

#include "arch/arch.h"

/* With a constant @nr, this leaves straight code and every array in registers. */
#ifdef __CHECKER__
#define kpmc_unrolled
#else
#define kpmc_unrolled _Pragma("GCC unroll 4")
#endif
#define kpmc_for_each(i, nr) kpmc_unrolled for ((i) = 0; (i) < (nr); (i)++)

/* Each retry needs an interrupt of perf's within a few instructions. */
#define KPMC_READ_TRIES 4

DECLARE_STATIC_KEY_FALSE(kpmc_read_relaxed);

/* local64_read() is volatile, which keeps the compiler from combining the comparisons. */
static __always_inline u64 kpmc_peek(const local64_t *value)
{
	return *(const u64 *)value;
}

/* Returns false unless every event is on a counter and counting. */
static __always_inline bool kpmc_marks_take(struct __kpmc_mark *mark,
					    struct perf_event * const *event, unsigned int nr)
{
	unsigned int i, stopped = 0;

	kpmc_for_each(i, nr) {
		const struct perf_event *e = event[i];
		unsigned int index = kpmc_arch_index(e);

		stopped |= e->hw.state;
		mark[i] = (struct __kpmc_mark) {
			.selector = kpmc_arch_selector(index, i & 1),
			.index = index,
			.count = kpmc_peek(&e->count),
			.prev = kpmc_peek(&e->hw.prev_count),
		};
	}
	return !stopped;
}

/*
 * No field is enough alone: a reload can restore prev_count, an event that
 * counted nothing keeps its count, and it can also be moved or stopped.
 */
static __always_inline bool kpmc_marks_hold(const struct __kpmc_mark *mark,
					    struct perf_event * const *event, unsigned int nr)
{
	bool same = true;
	unsigned int i;

	kpmc_for_each(i, nr) {
		const struct perf_event *e = event[i];

		same &= mark[i].count == kpmc_peek(&e->count);
		same &= mark[i].prev == kpmc_peek(&e->hw.prev_count);
		same &= (unsigned int)mark[i].index == kpmc_arch_index(e);
		same &= !e->hw.state;
	}
	return same;
}

static __always_inline void __kpmc_marks_read(const unsigned long *selector, u64 *raw,
					      unsigned int nr)
{
	unsigned int i;

	kpmc_for_each(i, nr / 2)
		kpmc_arch_read_pair(selector[2 * i], selector[2 * i + 1], &raw[2 * i]);
	if (nr & 1)
		raw[nr - 1] = kpmc_arch_read(selector[nr - 1]);
}

/* One read of each marked counter, and one fence on either side of them all. */
static __always_inline void kpmc_marks_read(const struct __kpmc_mark *mark, u64 *raw,
					    unsigned int nr)
{
	unsigned long selector[KPMC_MAX_EVENTS];
	unsigned int i;

	kpmc_for_each(i, nr)
		selector[i] = mark[i].selector;

	if (static_branch_unlikely(&kpmc_read_relaxed)) {
		__kpmc_marks_read(selector, raw, nr);
	} else {
		kpmc_arch_fence();
		__kpmc_marks_read(selector, raw, nr);
		kpmc_arch_fence();
	}
}

/* Take marks and the raw readings that belong to them. Returns false if an event is stopped. */
static __always_inline bool kpmc_marks_start(struct __kpmc_mark *mark, u64 *start,
					     struct perf_event * const *event, unsigned int nr)
{
	unsigned int i, tries = KPMC_READ_TRIES;
	u64 raw[KPMC_MAX_EVENTS];

	do {
		unsigned long flags = kpmc_arch_freeze();

		if (unlikely(!kpmc_marks_take(mark, event, nr))) {
			kpmc_arch_thaw(flags);
			break;
		}
		kpmc_marks_read(mark, raw, nr);
		kpmc_arch_thaw(flags);

		kpmc_for_each(i, nr)
			start[i] = raw[i];
		if (KPMC_ARCH_CAN_FREEZE || likely(kpmc_marks_hold(mark, event, nr)))
			return true;
	} while (--tries);
	return false;
}

/*
 * Read the marked counters again. Returns false if the marks no longer hold,
 * and then @raw may be anybody's.
 */
static __always_inline bool kpmc_marks_finish(const struct __kpmc_mark *mark, u64 *raw,
					      struct perf_event * const *event, unsigned int nr)
{
	unsigned int i;

	/* An idle event that is away now could be back, unchanged, by the check below. */
	if (KPMC_ARCH_SHUFFLES) {
		kpmc_for_each(i, nr)
			if (unlikely((unsigned int)mark[i].index != kpmc_arch_index(event[i])))
				return false;
	}
	kpmc_marks_read(mark, raw, nr);
	return kpmc_marks_hold(mark, event, nr);
}

/* What @event counted between two raw readings of one mark. */
static __always_inline u64 kpmc_raw_delta(const struct perf_event *event, u64 from, u64 to)
{
	return (to - from) & kpmc_arch_mask(event);
}

static __always_inline u64 kpmc_mark_total(const struct __kpmc_mark *mark,
					   const struct perf_event *event, u64 raw)
{
	return mark->count + kpmc_raw_delta(event, mark->prev, raw);
}

#endif
