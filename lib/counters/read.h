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
#include "compat.h"

/* Each retry needs an interrupt of perf's within a few instructions. */
#define KPMC_READ_TRIES 16

DECLARE_STATIC_KEY_FALSE(kpmc_read_relaxed);

/* local64_read() is volatile, which keeps the compiler from combining the comparisons. */
static __always_inline u64 kpmc_peek(const local64_t *value)
{
	return *(const u64 *)value;
}

/* Marks come in pairs, as the hardware reads do. */
#define kpmc_mark(marks, field, i) ((marks)[(i) / 2].field[(i) % 2])

/* Returns false unless every event is on a counter and counting. */
static __always_inline bool kpmc_marks_take(struct __kpmc_marks *marks,
					    struct perf_event * const *event, unsigned int nr)
{
	struct __kpmc_marks new[KPMC_MAX_EVENTS / 2] __kpmc_uninitialized;
	unsigned int i, stopped = 0;

	/* All loads before any store, which the compiler would have to assume changes them. */
	kpmc_for_each(i, nr) {
		stopped |= event[i]->hw.state;
		kpmc_mark(new, index, i) = kpmc_arch_index(event[i]);
		kpmc_mark(new, count, i) = kpmc_peek(&event[i]->count);
		kpmc_mark(new, prev, i) = kpmc_peek(&event[i]->hw.prev_count);
	}
	kpmc_for_each(i, nr) {
		kpmc_mark(marks, selector, i) = kpmc_arch_selector(kpmc_mark(new, index, i), i % 2);
		kpmc_mark(marks, index, i) = kpmc_mark(new, index, i);
		kpmc_mark(marks, count, i) = kpmc_mark(new, count, i);
		kpmc_mark(marks, prev, i) = kpmc_mark(new, prev, i);
	}
	return !stopped;
}

/* Whether @field of any mark is not @now, an expression in @i. One branch for them all. */
#define kpmc_marks_differ(marks, field, now, i, nr) ({			\
	bool __differ = false;						\
									\
	kpmc_for_each(i, nr)						\
		__differ |= (now) != kpmc_mark(marks, field, i);	\
	unlikely(__differ);						\
})

static __always_inline bool kpmc_marks_in_place(const struct __kpmc_marks *marks,
						struct perf_event * const *event, unsigned int nr)
{
	unsigned int i, stopped = 0;

	if (KPMC_ARCH_STALE_INDEX)
		kpmc_for_each(i, nr)
			stopped |= event[i]->hw.state;
	return likely(!stopped) &&
	       !kpmc_marks_differ(marks, index, kpmc_arch_index(event[i]), i, nr);
}

/*
 * No field is enough alone: a reload can restore prev_count, and an event that
 * counted nothing keeps its count, also while it is moved or taken out.
 */
static __always_inline bool kpmc_marks_hold(const struct __kpmc_marks *marks,
					    struct perf_event * const *event, unsigned int nr)
{
	unsigned int i;

	return !kpmc_marks_differ(marks, count, kpmc_peek(&event[i]->count), i, nr) &&
	       !kpmc_marks_differ(marks, prev, kpmc_peek(&event[i]->hw.prev_count), i, nr) &&
	       kpmc_marks_in_place(marks, event, nr);
}

static __always_inline void __kpmc_marks_read(const unsigned long *selector, u64 *raw,
					      unsigned int nr)
{
	unsigned int i;

	kpmc_for_each(i, nr / 2)
		kpmc_arch_read_pair(selector[2 * i], selector[2 * i + 1], &raw[2 * i]);
	if (nr % 2)
		raw[nr - 1] = kpmc_arch_read(selector[nr - 1]);
}

/* One read of each marked counter, and one fence on either side of them all. */
static __always_inline void kpmc_marks_read(const struct __kpmc_marks *marks, u64 *raw,
					    unsigned int nr)
{
	unsigned long selector[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	unsigned int i;

	kpmc_for_each(i, nr)
		selector[i] = kpmc_mark(marks, selector, i);

	if (static_branch_unlikely(&kpmc_read_relaxed)) {
		__kpmc_marks_read(selector, raw, nr);
	} else {
		kpmc_arch_fence();
		__kpmc_marks_read(selector, raw, nr);
		kpmc_arch_fence();
	}
}

/* Take marks and the raw readings that belong to them. Returns false if an event is stopped. */
static __always_inline bool kpmc_marks_start(struct __kpmc_marks *marks, u64 *start,
					     struct perf_event * const *event, unsigned int nr)
{
	u64 raw[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	unsigned int i, tries = KPMC_READ_TRIES;

	do {
		unsigned long flags = kpmc_arch_freeze();

		if (unlikely(!kpmc_marks_take(marks, event, nr))) {
			kpmc_arch_thaw(flags);
			break;
		}
		kpmc_marks_read(marks, raw, nr);
		kpmc_arch_thaw(flags);

		kpmc_for_each(i, nr)
			start[i] = raw[i];
		if (KPMC_ARCH_CAN_FREEZE || kpmc_marks_hold(marks, event, nr))
			return true;
	} while (--tries);
	return false;
}

/*
 * Read the marked counters again. Returns false if the marks no longer hold,
 * and then @raw may be anybody's.
 */
static __always_inline bool kpmc_marks_finish(const struct __kpmc_marks *marks, u64 *raw,
					      struct perf_event * const *event, unsigned int nr)
{
	/* An idle event that is away now could be back, unchanged, by the check below. */
	if (KPMC_ARCH_STALE_INDEX && unlikely(!kpmc_marks_in_place(marks, event, nr)))
		return false;
	kpmc_marks_read(marks, raw, nr);
	return kpmc_marks_hold(marks, event, nr);
}

/* What @event counted between two raw readings of one mark. */
static __always_inline u64 kpmc_raw_delta(const struct perf_event *event, u64 from, u64 to)
{
	return (to - from) & kpmc_arch_mask(event);
}

/* The total of the @i-th marked event at the reading @raw. */
static __always_inline u64 kpmc_marks_total(const struct __kpmc_marks *marks,
					    struct perf_event * const *event, unsigned int i,
					    u64 raw)
{
	return kpmc_mark(marks, count, i) +
	       kpmc_raw_delta(event[i], kpmc_mark(marks, prev, i), raw);
}

#endif
