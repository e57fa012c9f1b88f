// SPDX-License-Identifier: GPL-2.0
/*
 * The slow path. It measures what span.c has no fast path for, and finishes the
 * spans that perf has disturbed. This is also where a span is dropped, and gets
 * its reason.
 *
 * A span that is read directly keeps its readings in the order of the counters,
 * and the clock's after those. One that is read as totals keeps the list's order.
 */
#define KPMC_NO_UNROLL

#include <linux/bitfield.h>
#include <linux/kprobes.h>
#include <linux/timekeeping.h>

#include "core/regions/span.h"

#define CREATE_TRACE_POINTS
#include <kpmc/trace/tail.h>

static __always_inline unsigned int nr_counters(u64 stamp)
{
	return FIELD_GET(KPMC_STAMP_COUNTERS, stamp);
}

static __always_inline void note_overhead(u64 *overhead)
{
	memcpy(overhead, raw_cpu_ptr(kpmc_overhead), sizeof(kpmc_overhead));
}

static __always_inline void charge(const struct kpmc_record *record, enum kpmc_cost cost)
{
	unsigned int i;

	for (i = 0; i < kpmc_nr_pairs(record->nr_events); i++)
		record->cpu_overhead[i] += record->pair[i].cost[cost];
}

/* Only the low half counts: kpmc_set_instance() may have left a note in the other. */
static __always_inline bool has_switches(const struct kpmc_span *span, u64 switches)
{
	return (u32)span->switches == (u32)switches;
}

static __always_inline bool start_marks(struct kpmc_span *span, const struct kpmc_set *set)
{
	bool counting = true;

	if (set->clocks) {
		/* Once to bring the clock's data into the cache. */
		ktime_get_mono_fast_ns();
		kpmc_fence();
		kpmc_mark(&span->marks, start, set->nr_counters) = ktime_get_mono_fast_ns();
	}
	if (set->nr_counters)
		counting = kpmc_marks_start_any(&span->marks, set->counter, set->nr_counters);
	note_overhead(span->overhead);
	return counting;
}

static __always_inline bool start_totals(struct kpmc_span *span, const struct kpmc_record *record)
{
	u64 totals[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	unsigned int i;

	if (record->options.source) {
		/* Such a span does not mind a switch, so its token takes that place. */
		span->switches = record->options.source->token();
		kpmc_fence();
		if (!record->options.source->read(totals, span->overhead))
			return false;
	} else {
		kpmc_fence();
		if (!kpmc_set_read(record->set, totals))
			return false;
		note_overhead(span->overhead);
	}
	for (i = 0; i < record->nr_events; i++)
		kpmc_mark(&span->marks, start, i) = totals[i];
	return true;
}

void __kprobes kpmc_slow_start(struct kpmc_span *span, struct kpmc_record *record,
			       struct kpmc_record * __percpu *records, u64 stamp)
{
	bool counting = false;

	kpmc_span_note(records, span, stamp, kpmc_arch_cpu(), record->cpu_overhead);
	if (stamp & KPMC_STAMP_PATHS) {
		span->interrupts = kpmc_arch_interrupts();
		kpmc_stopwatch_start(&span->stopwatch, current->stime);
		charge(record, KPMC_COST_START);
		counting = kpmc_stamp_is(stamp, KPMC_PATH_MARKS) ? start_marks(span, record->set) :
								   start_totals(span, record);
	}
	if (!counting)
		kpmc_span_set_unread(span);
	preempt_enable_notrace();
	if (!__KPMC_CALLER_FENCES)
		kpmc_fence();
}

/*
 * perf has read, reloaded or moved a counter, so compare 64-bit totals. That takes
 * new marks and a second reading. The first reading is nearer to the measured
 * code, and is still used if it lies between the new marks and the second.
 */
static noinline bool __kprobes count_disturbed(const struct kpmc_span *span, const u64 *stop,
					       const struct kpmc_set *set, s64 *delta)
{
	struct __kpmc_marks now __kpmc_uninitialized;
	unsigned int n;

	if (!kpmc_marks_start_any(&now, set->counter, set->nr_counters))
		return false;

	for (n = 0; n < set->nr_counters; n++) {
		const struct perf_event *event = set->counter[n];
		u64 second = kpmc_mark(&now, start, n);
		u64 since_first = kpmc_raw_delta(event, stop[n], second);
		s64 counted = kpmc_marks_total(&now, set->counter, n) -
			      kpmc_marks_total(&span->marks, set->counter, n);

		if (kpmc_mark(&now, selector, n) == kpmc_mark(&span->marks, selector, n) &&
		    since_first <= kpmc_raw_delta(event, kpmc_mark(&now, prev, n), second) &&
		    (s64)since_first <= counted)
			counted -= since_first;
		delta[set->position[n]] = counted;
	}
	return true;
}

static __always_inline enum kpmc_drop count_marks(const struct kpmc_span *span, const u64 *stop,
						  const struct kpmc_set *set, s64 *delta)
{
	unsigned int n, nr = set->nr_counters;
	bool maybe_wrapped = nr && kpmc_stopwatch_allows_wrap(&span->stopwatch, current->stime);
	/* Before the marks: a handler that clears this changes them. */
	bool overflowed = maybe_wrapped && kpmc_arch_overflow_pending();
	bool undisturbed;

	barrier();
	undisturbed = kpmc_marks_held(&span->marks, stop, set->counter, nr);
	if (maybe_wrapped && (overflowed || !undisturbed))
		return KPMC_DROP_TOO_LONG;

	for (n = 0; n < nr; n++)
		delta[set->position[n]] = kpmc_raw_delta(set->counter[n],
							 kpmc_mark(&span->marks, start, n),
							 stop[n]);
	if (!undisturbed && !count_disturbed(span, stop, set, delta))
		return KPMC_DROP_COUNTER_LOST;

	if (set->clocks) {
		u64 time = stop[nr] - kpmc_mark(&span->marks, start, nr);

		if (kpmc_stamp_is(span->stamp, KPMC_PATH_TICKS))
			time = kpmc_clock_ns(time, set->tick_scale);
		delta[__ffs(set->clocks)] = time;
	}
	return KPMC_DROP_NONE;
}

static __always_inline enum kpmc_drop count_totals(struct kpmc_span *span,
						   const struct kpmc_record *record, s64 *delta)
{
	u64 overhead[KPMC_OVERHEAD_WORDS] __kpmc_uninitialized;
	u64 now[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	unsigned int i;

	if (record->options.source) {
		if (!record->options.source->read(now, overhead) ||
		    !has_switches(span, record->options.source->token()))
			return KPMC_DROP_COUNTER_LOST;
	} else {
		note_overhead(overhead);
		if (!kpmc_set_read(record->set, now))
			return KPMC_DROP_COUNTER_LOST;
		if (kpmc_stopwatch_allows_wrap(&span->stopwatch, current->stime))
			return KPMC_DROP_TOO_LONG;
	}

	for (i = 0; i < kpmc_nr_pairs(record->nr_events); i++)
		span->overhead[i] = overhead[i] - span->overhead[i];
	for (i = 0; i < record->nr_events; i++)
		delta[i] = now[i] - kpmc_mark(&span->marks, start, i);
	return KPMC_DROP_NONE;
}

/* Why the span's readings cannot be compared at all. */
static __always_inline enum kpmc_drop check_span(const struct kpmc_span *span,
						 const struct kpmc_record *record, u64 stamp)
{
	if (stamp & KPMC_STAMP_LATENCY)
		return KPMC_DROP_MISUSED;
	if (span->stamp < READ_ONCE(record->since))
		return KPMC_DROP_RESTARTED;

	/* One that follows its task may be on another CPU, whose record has another stamp. */
	if (record->options.source) {
		if (span->task != current)
			return KPMC_DROP_SWITCHED;
		return kpmc_stamp_is(span->stamp & stamp, KPMC_PATH_TOTALS) ?
		       KPMC_DROP_NONE : KPMC_DROP_COUNTER_LOST;
	}

	if (span->task != current || !has_switches(span, kpmc_switches()))
		return KPMC_DROP_SWITCHED;
	return (span->stamp & ~KPMC_STAMP_LAPS) == stamp ? KPMC_DROP_NONE : KPMC_DROP_COUNTER_LOST;
}

/* Set @net to what was counted since the last boundary, less @floor and the overhead inside. */
static __always_inline enum kpmc_drop measure(struct kpmc_span *span, const u64 *stop,
					      const struct kpmc_record *record, u64 stamp,
					      enum kpmc_cost floor, s64 *net)
{
	enum kpmc_drop reason = check_span(span, record, stamp);
	unsigned int i;

	if (reason)
		return reason;
	if (kpmc_stamp_is(stamp, KPMC_PATH_TOTALS))
		reason = count_totals(span, record, net);
	else
		reason = count_marks(span, stop, record->set, net);
	if (reason)
		return reason;
	if (record->options.clean && span->interrupts != kpmc_arch_interrupts())
		return KPMC_DROP_INTERRUPTED;
	if (kpmc_set_stood_still(record->set, net))
		return KPMC_DROP_COUNTER_LOST;

	for (i = 0; i < record->nr_events; i++) {
		u64 inside = span->overhead[i / 2];

		/* A total only goes back if its counter has wrapped unseen. */
		if (net[i] < 0 || (inside && net[i] >= KPMC_OVERHEAD_LIMIT))
			return KPMC_DROP_TOO_LONG;
		net[i] -= kpmc_overhead_of(inside + record->pair[i / 2].cost[floor], i);
	}
	return KPMC_DROP_NONE;
}

noinline bool __kprobes kpmc_slow_add_call(struct kpmc_record *row, const s64 *net,
					   unsigned long ops, enum kpmc_cost floor)
{
	unsigned int i;

	if (!kpmc_record_enter(row))
		return false;
	/* No shortcut for a reading above the floor: every call must cost what was calibrated. */
	for (i = 0; i < row->nr_events; i++)
		kpmc_record_widen(row, i, max(net[i], kpmc_record_least(row, floor, i)));
	kpmc_record_add(row, net, row->nr_events, ops);
	kpmc_record_leave(row);
	return true;
}

static __always_inline enum kpmc_drop end(struct kpmc_span *span, struct kpmc_record *record,
					  u64 stamp, unsigned long ops, s64 *net)
{
	unsigned int i, nr = record->nr_events;

	if (span->stamp & KPMC_STAMP_LAPPED)
		for (i = 0; i < nr; i++)
			net[i] += kpmc_mark(&span->marks, net, i);
	if (!kpmc_slow_add_call(record, net, ops, KPMC_FLOOR_END))
		return KPMC_DROP_NESTED;

	for (i = 0; i < nr; i++) {
		kpmc_mark(&span->marks, net, i) = record->set->absent & BIT(i) ? KPMC_ABSENT :
										 net[i];
		net[i] = max_t(s64, net[i], 0);
	}
	kpmc_span_set_recorded(span, stamp);
	if (record->options.tail && net[0] > record->options.tail)
		trace_kpmc_tail(record->name, ops, (u64 *)net, nr);
	return KPMC_DROP_NONE;
}

/* Returns the flags for the span's next stamp. */
static __always_inline u64 lap(struct kpmc_span *span, struct kpmc_record *record,
			       const struct __kpmc_stage *stage, unsigned long ops,
			       const s64 *net, enum kpmc_drop reason)
{
	u64 flags = (span->stamp & KPMC_STAMP_LAPS) | KPMC_STAMP_LAPPED;
	struct __kpmc_slot __percpu *slot;
	bool found = record->descriptor && kpmc_find_stage(stage, record, span->records, &slot);

	if (!found)
		reason = reason ?: KPMC_DROP_MISUSED;
	if (reason) {
		/* This stage and the span's total are lost, but the later stages need not be. */
		span->spoiled = reason;
		flags |= KPMC_STAMP_SPOILED;
	} else {
		kpmc_span_add_stage(span, span->stamp, net, record->nr_events);
		if (!kpmc_slow_add_call(kpmc_record_here(&slot->record), net, ops, KPMC_FLOOR_LAP))
			reason = KPMC_DROP_NESTED;
	}
	if (reason && found)
		kpmc_slot_drop(slot, reason);
	return flags;
}

/* Move the span to the instance that kpmc_set_instance() has noted, and return its record. */
static __always_inline struct kpmc_record *follow_note(struct kpmc_span *span,
						       const struct kpmc_record *record)
{
	u32 index = span->halves[__KPMC_NOTE_HALF] & ~__KPMC_NOTE_FLAG;

	charge(record, KPMC_COST_CHOICE);
	span->records = &__kpmc_slot_at(record->descriptor, index)->record;
	return kpmc_record_here(span->records);
}

static __always_inline void tell_gate(const struct kpmc_span *span,
				      const struct kpmc_record *record)
{
	const struct kpmc_gate *gate = READ_ONCE(record->options.gate);

	if (gate)
		gate->end(gate, span);
}

void __kprobes kpmc_slow_end_unmeasured(struct kpmc_span *span)
{
	preempt_disable_notrace();
	tell_gate(span, kpmc_record_here(span->records));
	span->records = NULL;
	preempt_enable_notrace();
}

/* Whether the span has been through a fast path's code for this step, which has charged for it. */
static __always_inline bool is_charged(const struct kpmc_span *span, u64 stamp, bool is_lap)
{
	if (kpmc_stamp_is(stamp, KPMC_PATH_MARKS) || kpmc_stamp_is(stamp, KPMC_PATH_TOTALS))
		return false;
	if (is_lap)
		return true;
	return !(span->stamp & KPMC_STAMP_WATCHED) &&
	       (span->stamp != (stamp | KPMC_STAMP_LAPPED) || (stamp & KPMC_STAMP_TUNED));
}

static __always_inline u64 end_or_lap(struct kpmc_span *span, unsigned long ops,
				      const struct __kpmc_stage *stage, const u64 *stop)
{
	struct kpmc_record *record = kpmc_record_here(span->records);
	u64 stamp = kpmc_record_stamp(record);
	s64 net[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	enum kpmc_drop reason;
	unsigned int i;

	/* An initializer would call memset(), which may have a probe on it. */
	kpmc_for_each(i, KPMC_MAX_EVENTS)
		net[i] = 0;

	reason = measure(span, stop, record, stamp, stage ? KPMC_FLOOR_LAP : KPMC_FLOOR_END, net);
	if (!is_charged(span, stamp, stage))
		charge(record, stage ? KPMC_COST_LAP :
				       kpmc_end_cost(span->stamp & KPMC_STAMP_LAPPED));
	if (unlikely(span->stamp & KPMC_STAMP_WATCHED) && !stage)
		tell_gate(span, record);

	if ((span->halves[__KPMC_NOTE_HALF] & __KPMC_NOTE_FLAG) && record->descriptor) {
		record = follow_note(span, record);
		stamp = kpmc_record_stamp(record);
		if (!(stamp & KPMC_STAMP_PATHS))
			reason = reason ?: KPMC_DROP_RESTARTED;
	}
	if (stage)
		return lap(span, record, stage, ops, net, reason);

	if (span->stamp & KPMC_STAMP_SPOILED)
		reason = span->spoiled;
	reason = reason ?: end(span, record, stamp, ops, net);
	if (reason) {
		kpmc_slot_drop(kpmc_slot_of(span->records), reason);
		span->records = NULL;
	}
	return 0;
}

/* As on the fast paths, this looks at nothing but the span and the overhead. */
static __always_inline void read_marks(struct kpmc_span *span, u64 *stop)
{
	unsigned int i, nr = nr_counters(span->stamp);
	u64 overhead[KPMC_OVERHEAD_WORDS] __kpmc_uninitialized;

	note_overhead(overhead);
	kpmc_marks_read_any(&span->marks, stop, nr);
	kpmc_fence();
	if (span->stamp & KPMC_STAMP_TIMED)
		stop[nr] = ktime_get_mono_fast_ns();
	kpmc_for_each(i, KPMC_OVERHEAD_WORDS)
		span->overhead[i] = overhead[i] - span->overhead[i];
}

u64 __kprobes kpmc_slow_stop(struct kpmc_span *span, unsigned long ops,
			     const struct __kpmc_stage *stage)
{
	u64 stop[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	unsigned int i;

	if (!kpmc_stamp_is(span->stamp, KPMC_PATH_MARKS))
		for (i = 0; i < KPMC_MAX_FAST_EVENTS; i++)
			stop[i] = kpmc_span_handover(span, i);
	else if (kpmc_can_read_here(span->cpu, kpmc_arch_cpu()))
		read_marks(span, stop);
	return end_or_lap(span, ops, stage, stop);
}

/* This follows an end, so that the end need not know of bytes. */
void __kprobes __kpmc_add_bytes(struct kpmc_span *span, long bytes)
{
	struct kpmc_record *record;

	/* The span was dropped, or is being ended for a second time. */
	if (!span->records || (span->recorded & KPMC_STAMP_HAS_BYTES))
		return;
	span->recorded |= KPMC_STAMP_HAS_BYTES;

	/* The task may have moved, but any CPU's record will do unless it has been emptied. */
	preempt_disable_notrace();
	record = kpmc_record_here(span->records);
	if (!kpmc_record_is_stopped(record) && span->recorded >= record->since) {
		local64_add(max(bytes, 0L), &record->bytes);
		charge(record, KPMC_COST_BYTES);
	}
	preempt_enable_notrace();
}
