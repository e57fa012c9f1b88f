/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shared by the two halves of a span's code. span.c has the fast paths. slow.c
 * has the other paths, and takes over every span that is in any way unusual.
 *
 * Each step turns preemption off, which keeps the CPU and, as an RCU read
 * section, the record and its counters.
 */
#ifndef _KPMC_REGIONS_SPAN_H
#define _KPMC_REGIONS_SPAN_H

#include <linux/sched.h>

#include "core/counters/clock.h"
#include "core/regions/record.h"

/* As a span's net value: the event is not counted on the core type that ran the span. */
#define KPMC_ABSENT S64_MIN

/* Where a fast path leaves its readings for the slow one: in the room of events that it lacks. */
#define kpmc_span_handover(span, i) kpmc_mark(&(span)->marks, start, KPMC_MAX_FAST_EVENTS + (i))

static __always_inline unsigned long kpmc_switches(void)
{
	return current->nvcsw + current->nivcsw;
}

static __always_inline bool kpmc_span_kept_cpu(const struct kpmc_span *span)
{
	const struct task_struct *task = span->task;
	u64 switches = span->switches;
	bool kept;

	kpmc_load_pair(task, switches);
	kept = task == current;
	kept &= switches == kpmc_switches();
	return kept;
}

/* Its slot stays, for kpmc_span_value(). No open span has the stamp 0. */
static __always_inline void kpmc_span_set_recorded(struct kpmc_span *span, u64 stamp)
{
	span->stamp = 0;
	span->recorded = stamp;
}

/* Make the end drop the span, and read no counter for it. */
static __always_inline void kpmc_span_set_unread(struct kpmc_span *span)
{
	span->stamp = (span->stamp & ~KPMC_STAMP_PATHS) | KPMC_STAMP_UNREAD;
}

/* Whether counters that were marked on one CPU can be read on another without a fault. */
static __always_inline bool kpmc_can_read_here(unsigned long marked_on, unsigned long cpu)
{
	return !KPMC_ARCH_LOCAL_INDEX || likely(marked_on == cpu);
}

/* What every path notes before its first readings. */
static __always_inline void kpmc_span_note(struct kpmc_record * __percpu *records,
					   struct kpmc_span *span, u64 stamp, unsigned long cpu,
					   u64 *cpu_overhead)
{
	unsigned long switches = kpmc_switches();

	span->records = records;
	span->task = current;
	span->stamp = stamp;
	if (KPMC_ARCH_LOCAL_INDEX)
		span->cpu = cpu;
	span->switches = switches;
	span->cpu_overhead = cpu_overhead;
}

static __always_inline enum kpmc_cost kpmc_end_cost(bool lapped)
{
	return lapped ? KPMC_COST_LAPPED_END : KPMC_COST_END;
}

/* Find the slot of the stage that a lap names. Returns false if the region has no such stage. */
static __always_inline bool kpmc_find_stage(const struct __kpmc_stage *stage,
					    const struct kpmc_record *record,
					    struct kpmc_record * __percpu *records,
					    struct __kpmc_slot __percpu **slot)
{
	while (unlikely(stage->parent != record->descriptor)) {
		stage = stage->next;
		if (!stage)
			return false;
	}
	*slot = (void __percpu *)kpmc_slot_of(records) + stage->offset;
	return true;
}

/* Count a finished stage towards the span's total. */
static __always_inline void kpmc_span_add_stage(struct kpmc_span *span, u64 stamp, const s64 *net,
						unsigned int nr)
{
	unsigned int i;

	if (stamp & KPMC_STAMP_LAPPED)
		kpmc_for_each(i, nr)
			kpmc_mark(&span->marks, net, i) += net[i];
	else
		kpmc_for_each(i, nr)
			kpmc_mark(&span->marks, net, i) = net[i];
}

/*
 * Take the first readings of a span or of its next stage, where @stamp names no
 * fast path. This is called with preemption off, and turns it on.
 */
void kpmc_slow_start(struct kpmc_span *span, struct kpmc_record *record,
		     struct kpmc_record * __percpu *records, u64 stamp);

/* Add a call with any number of events to @row. Returns false if that is busy. */
bool kpmc_slow_add_call(struct kpmc_record *row, const s64 *net, unsigned long ops,
			enum kpmc_cost floor);

/*
 * End a span of any path and in any state, with preemption off. A fast path has
 * handed its readings over, and put the overhead within them into the span's
 * @overhead; any other span is read here.
 *
 * With a @stage, this is the first half of a lap instead, and returns the flags
 * for the span's next stamp.
 */
u64 kpmc_slow_stop(struct kpmc_span *span, unsigned long ops, const struct __kpmc_stage *stage);

/* End a span that is open only because a gate watches it. */
void kpmc_slow_end_unmeasured(struct kpmc_span *span);

#endif
