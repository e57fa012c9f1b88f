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
#ifndef _KPMC_PMU_READ_H
#define _KPMC_PMU_READ_H

#include <kpmc/impl.h>
#include <linux/jump_label.h>

#include "core/arch/arch.h"
#include "core/pmu/set.h"

/* Each retry needs an interrupt of perf's within a few instructions. */
#define KPMC_READ_TRIES 16

/*
 * Let nothing start before all earlier instructions have finished, unless reads are
 * relaxed. A caller that never runs with those passes true for @always.
 */
static __always_inline void kpmc_fence(bool always)
{
	if (always || !static_branch_unlikely(&__kpmc_read_relaxed))
		kpmc_arch_fence();
}

/* local64_read() is volatile, which keeps the compiler from combining the comparisons. */
static __always_inline u64 kpmc_peek(const local64_t *value)
{
	return *(const u64 *)value;
}

static __always_inline unsigned long kpmc_selector(struct perf_event * const *event, unsigned int n)
{
	return kpmc_arch_selector(event[n], n % KPMC_ARCH_MAX_READS);
}

/*
 * Whether perf's fields still equal the marks. All are compared: a reload can
 * restore prev_count, and an event that counted nothing keeps its count, even
 * when it is moved or taken out.
 */
static __always_inline bool kpmc_marks_equal(const struct __kpmc_mark *mark,
					     struct perf_event * const *event, unsigned int nr)
{
	unsigned int n;

	kpmc_for_each(n, nr)
		if (unlikely(kpmc_peek(&event[n]->count) != mark[n].count ||
			     kpmc_peek(&event[n]->hw.prev_count) != mark[n].prev ||
			     kpmc_selector(event, n) != mark[n].selector ||
			     (KPMC_ARCH_STALE_INDEX && event[n]->hw.state)))
			return false;
	return true;
}

/* Whether the counter had not advanced since perf last touched it, when it was marked. */
static __always_inline bool kpmc_mark_is_idle(const struct __kpmc_mark *mark)
{
	return (u32)mark->raw == (u32)mark->prev;
}

/*
 * Whether the later readings @raw belong to the marks too. On x86, perf can move an
 * idle event away and back without changing its fields, and a read in between sees
 * another event. So such a reading is trusted only if it has not advanced.
 */
static __always_inline bool kpmc_marks_cover(const struct __kpmc_mark *mark, const u64 *raw,
					     struct perf_event * const *event, unsigned int nr)
{
	unsigned int n;

	kpmc_for_each(n, nr) {
		bool moved = raw[n] != mark[n].raw;

		if (KPMC_ARCH_STALE_INDEX && unlikely(kpmc_mark_is_idle(&mark[n]) & moved))
			return false;
	}
	return kpmc_marks_equal(mark, event, nr);
}

/*
 * A cheaper form of kpmc_marks_cover(), for marks that are not idle. perf adds a counter
 * to its event's count before it stops, moves or reloads it. So for a counter that had
 * advanced, comparing the counts is enough.
 */
static __always_inline bool kpmc_marks_untouched(const struct __kpmc_mark *mark,
						 struct perf_event * const *event, unsigned int nr)
{
	bool untouched = true;
	unsigned int n;

	kpmc_for_each(n, nr)
		kpmc_require(untouched, kpmc_peek(&event[n]->count) == mark[n].count);
	return untouched;
}

/* Replace each of the selectors in @raw with a reading. There is no fence. */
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
 * Mark @nr events and read their counters. The fence before the read waits for all
 * earlier cache misses. Call this between kpmc_arch_freeze() and kpmc_arch_thaw().
 * Returns false if an event is stopped.
 *
 * @idle is NULL unless reads are fenced and every event counts in any kernel code. Such
 * events advance between two interrupts, so their counts alone show one of perf's.
 * *@idle is then set if a mark is idle, as it can be while the PMU is paused.
 */
static __always_inline bool kpmc_marks_take(struct __kpmc_mark *mark,
					    struct perf_event * const *events, unsigned int nr,
					    bool *idle)
{
	struct perf_event *event[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	struct __kpmc_mark new[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	u64 raw[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	unsigned int n, tries = KPMC_READ_TRIES;

	kpmc_for_each(n, nr)
		event[n] = events[n];
	do {
		unsigned int stopped = 0;

		kpmc_for_each(n, nr) {
			new[n].count = kpmc_peek(&event[n]->count);
			/* An interrupt after this load shows in the count. */
			if (!KPMC_ARCH_CAN_FREEZE)
				barrier();
			new[n].prev = kpmc_peek(&event[n]->hw.prev_count);
			stopped |= event[n]->hw.state;
			raw[n] = kpmc_selector(event, n);
			mark[n].count = new[n].count;
			mark[n].prev = new[n].prev;
			mark[n].selector = raw[n];
		}
		if (unlikely(stopped))
			break;

		kpmc_fence(idle);
		kpmc_read_selected(raw, nr);
		kpmc_for_each(n, nr) {
			new[n].raw = raw[n];
			mark[n].raw = raw[n];
			if (idle)
				*idle |= kpmc_mark_is_idle(&new[n]);
		}
		if (KPMC_ARCH_CAN_FREEZE || likely(idle ? kpmc_marks_untouched(mark, event, nr) :
							  kpmc_marks_equal(mark, event, nr)))
			return true;
	} while (--tries);
	return false;
}

/* Read the marked counters again. This has no fence, and looks at nothing but the marks. */
static __always_inline void kpmc_marks_read(const struct __kpmc_mark *mark, u64 *raw,
					    unsigned int nr)
{
	unsigned int n;

	kpmc_for_each(n, nr)
		raw[n] = mark[n].selector;
	kpmc_read_selected(raw, nr);
}

/* The total of @event at a reading @raw that belongs to @mark. */
static __always_inline u64 kpmc_mark_total(const struct __kpmc_mark *mark,
					   const struct perf_event *event, u64 raw)
{
	return mark->count + ((raw - mark->prev) & kpmc_arch_mask(event));
}

/* Freeze, and take a mark for each counter of @set. Returns false if one is stopped. */
bool kpmc_set_mark(const struct kpmc_set *set, struct __kpmc_mark *mark);

/*
 * The 64-bit total of each event, in the list's order; 0 for absent ones.
 * Returns false if a counter is not counting. Call on the set's CPU with
 * preemption off, in any context.
 *
 * An NMI that interrupts perf's update of an event sees its total too low by a
 * constant, so there only differences within that NMI are right.
 */
bool kpmc_set_read(const struct kpmc_set *set, u64 *totals);

/* Like kpmc_set_read(), but through the PMU's driver, whatever @set->direct says. */
bool kpmc_set_read_driver(const struct kpmc_set *set, u64 *totals);

/* Whether @delta, what the events have just counted, shows that a counter was not running. */
bool kpmc_set_stood_still(const struct kpmc_set *set, const s64 *delta);

#endif
