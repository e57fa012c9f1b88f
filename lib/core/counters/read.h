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

#include "core/arch/arch.h"
#include "core/compat.h"

/* Each retry needs an interrupt of perf's within a few instructions. */
#define KPMC_READ_TRIES 16

/* Callers that never run under "read relaxed" pass false, which saves testing the key. */
static __always_inline void kpmc_fence_unless_relaxed(bool may_be_relaxed)
{
	if (!may_be_relaxed || !static_branch_unlikely(&__kpmc_read_relaxed))
		kpmc_arch_fence();
}

static __always_inline void kpmc_fence(void)
{
	kpmc_fence_unless_relaxed(true);
}

/* local64_read() is volatile, which keeps the compiler from combining the comparisons. */
static __always_inline u64 kpmc_peek(const local64_t *value)
{
	return *(const u64 *)value;
}

/* Marks come in pairs, since most lists have two events. */
static __always_inline unsigned int kpmc_nr_pairs(unsigned int nr_events)
{
	return (nr_events + 1) / 2;
}

#define kpmc_mark(marks, field, i) \
	((marks)->pair[ARRAY_SIZE((marks)->pair) - 1 - (i) / 2].field[(i) % 2])

static __always_inline unsigned long kpmc_selector(struct perf_event * const *event, unsigned int i)
{
	return kpmc_arch_selector(event[i], i % KPMC_ARCH_MAX_READS);
}

/* Copy perf's fields to @marks, and fill in @selector. Returns false if an event is stopped. */
static __always_inline bool kpmc_marks_take(struct __kpmc_marks *marks, u64 *selector,
					    struct perf_event * const *event, unsigned int nr)
{
	unsigned int first, i, stopped = 0;

	kpmc_for_each_pair(first, nr) {
		u64 count[2] __kpmc_uninitialized;
		u64 prev[2] __kpmc_uninitialized;

		/* All loads before any store, which the compiler must assume changes them. */
		kpmc_for_each_in_pair(i, first, nr) {
			stopped |= event[i]->hw.state;
			selector[i] = kpmc_selector(event, i);
			count[i % 2] = kpmc_peek(&event[i]->count);
			prev[i % 2] = kpmc_peek(&event[i]->hw.prev_count);
		}
		kpmc_for_each_in_pair(i, first, nr) {
			kpmc_mark(marks, count, i) = count[i % 2];
			kpmc_mark(marks, prev, i) = prev[i % 2];
		}
	}
	kpmc_for_each(i, nr)
		kpmc_mark(marks, selector, i) = selector[i];
	return !stopped;
}

/*
 * Whether perf's fields still equal the marks. All are compared: a reload can
 * restore prev_count, and an event that counted nothing keeps its count, even
 * when it is moved or taken out.
 */
static __always_inline bool kpmc_marks_hold(const struct __kpmc_marks *marks,
					    struct perf_event * const *event, unsigned int nr)
{
	unsigned int i;

	kpmc_for_each(i, nr)
		if (unlikely(kpmc_peek(&event[i]->count) != kpmc_mark(marks, count, i) ||
			     kpmc_peek(&event[i]->hw.prev_count) != kpmc_mark(marks, prev, i) ||
			     kpmc_selector(event, i) != kpmc_mark(marks, selector, i) ||
			     (KPMC_ARCH_STALE_INDEX && event[i]->hw.state)))
			return false;
	return true;
}

/* Whether the @i-th event was idle: its counter had not moved from the mark when it started. */
static __always_inline bool kpmc_mark_is_idle(const struct __kpmc_marks *marks, unsigned int i)
{
	return (u32)kpmc_mark(marks, start, i) == (u32)kpmc_mark(marks, prev, i);
}

/*
 * A cheaper test that the marks have held since the start. perf adds a counter
 * to its event's count before it stops, moves or reloads it. So unless an event
 * was idle, comparing the counts is enough.
 */
static __always_inline bool kpmc_marks_untouched(const struct __kpmc_marks *marks,
						 struct perf_event * const *event, unsigned int nr)
{
	bool touched = false;
	unsigned int i;

	kpmc_for_each(i, nr)
		kpmc_or(touched, kpmc_peek(&event[i]->count) != kpmc_mark(marks, count, i));
	/* One test for all would take too many registers. */
	if (nr > 2 && unlikely(touched))
		return false;
	kpmc_for_each(i, nr)
		kpmc_or(touched, kpmc_mark_is_idle(marks, i));
	return likely(!touched);
}

/*
 * The full test, for lists with an idle event. On x86, perf can move such an
 * event away and back without changing its marks, and a read in between sees
 * another event. So its reading in @stop is trusted only if it has not moved.
 */
static __always_inline bool kpmc_marks_held(const struct __kpmc_marks *marks, const u64 *stop,
					    struct perf_event * const *event, unsigned int nr)
{
	unsigned int i;

	kpmc_for_each(i, nr)
		if (KPMC_ARCH_STALE_INDEX && kpmc_mark_is_idle(marks, i) &&
		    stop[i] != kpmc_mark(marks, start, i))
			return false;
	return kpmc_marks_hold(marks, event, nr);
}

/* Replace each selector with a reading. There is no fence. */
static __always_inline void kpmc_read_selected(u64 *raw, unsigned int nr)
{
	unsigned int i;

	kpmc_for_each(i, DIV_ROUND_UP(nr, KPMC_ARCH_MAX_READS)) {
		unsigned int left = nr - i * KPMC_ARCH_MAX_READS;
		u64 *part = raw + i * KPMC_ARCH_MAX_READS;
		struct kpmc_reads reads = {
			part[0], left > 1 ? part[1] : 0, left > 2 ? part[2] : 0,
			left > 3 ? part[3] : 0,
		};

		reads = kpmc_arch_read(reads, left);
		part[0] = reads.a;
		part[1] = reads.b;
		part[2] = reads.c;
		part[3] = reads.d;
	}
}

/*
 * Take marks, and the raw readings that belong to them as their @start. Returns
 * false if an event is stopped. The fence waits for all earlier cache misses.
 * Call between kpmc_arch_freeze() and kpmc_arch_thaw().
 *
 * @recent says that @marks were taken a moment ago. An architecture that checks
 * them after the read then tries those first.
 */
static __always_inline bool kpmc_marks_start_frozen(struct __kpmc_marks *marks,
						    struct perf_event * const *event,
						    unsigned int nr, bool recent,
						    bool may_be_relaxed)
{
	u64 raw[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	unsigned int i, tries = KPMC_READ_TRIES;

	do {
		if (!KPMC_ARCH_CAN_FREEZE && recent)
			kpmc_for_each(i, nr)
				raw[i] = kpmc_mark(marks, selector, i);
		else if (unlikely(!kpmc_marks_take(marks, raw, event, nr)))
			break;
		recent = false;

		kpmc_fence_unless_relaxed(may_be_relaxed);
		kpmc_read_selected(raw, nr);
		kpmc_for_each(i, nr)
			kpmc_mark(marks, start, i) = raw[i];
		if (KPMC_ARCH_CAN_FREEZE || kpmc_marks_hold(marks, event, nr))
			return true;
	} while (--tries);
	return false;
}

static __always_inline bool kpmc_marks_start(struct __kpmc_marks *marks,
					     struct perf_event * const *event, unsigned int nr)
{
	unsigned long flags = kpmc_arch_freeze();
	bool counting = kpmc_marks_start_frozen(marks, event, nr, false, true);

	kpmc_arch_thaw(flags);
	return counting;
}

/* Read the marked counters again. This has no fence, and looks at nothing but the marks. */
static __always_inline void kpmc_marks_read(const struct __kpmc_marks *marks, u64 *raw,
					    unsigned int nr)
{
	unsigned int i;

	kpmc_for_each(i, nr)
		raw[i] = kpmc_mark(marks, selector, i);
	kpmc_read_selected(raw, nr);
}

/* kpmc_marks_start() and _read() for a variable @nr. Unrolled, so no loop is mispredicted. */
bool kpmc_marks_start_any(struct __kpmc_marks *marks, struct perf_event * const *event,
			  unsigned int nr);
void kpmc_marks_read_any(const struct __kpmc_marks *marks, u64 *raw, unsigned int nr);

/* What @event counted between two raw readings of one mark. */
static __always_inline u64 kpmc_raw_delta(const struct perf_event *event, u64 from, u64 to)
{
	return (to - from) & kpmc_arch_mask(event);
}

/* The total of the @i-th marked event at its @start. */
static __always_inline u64 kpmc_marks_total(const struct __kpmc_marks *marks,
					    struct perf_event * const *event, unsigned int i)
{
	return kpmc_mark(marks, count, i) +
	       kpmc_raw_delta(event[i], kpmc_mark(marks, prev, i), kpmc_mark(marks, start, i));
}

#endif
