// SPDX-License-Identifier: GPL-2.0
/*
 * The hot path. Begin marks the counters and reads them; end reads them first
 * and checks afterwards, so that little more than the reads is in the floor.
 *
 * Each step is written once, for a constant @path, and compiled for each. An
 * entry point is the step for the default list, with no call and no stack frame.
 * A step that does not apply changes nothing, and jumps on to the next that may.
 */
#include <linux/kprobes.h>
#include <linux/preempt.h>
#include <linux/timekeeping.h>

#include "regions/span.h"

static __always_inline unsigned int nr_events(enum kpmc_path path)
{
	switch (path) {
	case KPMC_PATH_RAW2:
		return 2;
	case KPMC_PATH_RAW3:
		return 3;
	case KPMC_PATH_RAW4:
		return 4;
	default:
		return 1;
	}
}

/* What a span on @path makes of its record's @stamp. */
static __always_inline u64 span_stamp(u64 stamp, enum kpmc_path path, bool lapped)
{
	return stamp | (path == KPMC_PATH_RAW2 ? 0 : KPMC_STAMP_DETOUR) |
	       (lapped ? KPMC_STAMP_LAPPED : 0);
}

static __always_inline void open(struct kpmc_record * __percpu *records, struct kpmc_span *span,
				 struct kpmc_record *record, u64 stamp, enum kpmc_path path)
{
	unsigned long switches = kpmc_switches();
	bool counting = false;

	span->records = records;
	span->stamp = span_stamp(stamp, path, false);
	span->switches = switches;
	span->task = current;

	if (path < KPMC_PATH_TOTALS) {
		counting = kpmc_marks_start(span->marks, span->start, record->counter,
					    nr_events(path));
	} else if (path == KPMC_PATH_TOTALS) {
		counting = kpmc_totals_open(span, record);
	} else if (path == KPMC_PATH_CLOCK) {
		span->start[0] = ktime_get_mono_fast_ns();
		counting = true;
	}

	/* No record has such a stamp, so the end will drop the span. */
	if (unlikely(!counting))
		span->stamp |= KPMC_STAMP_PATH | KPMC_STAMP_DETOUR;
}

/*
 * Read into @now, and give what was counted since the last boundary. The stamp
 * has matched, so the marks are of this CPU's counters and safe to read.
 */
static __always_inline bool measure(const struct kpmc_span *span, const struct kpmc_record *record,
				    u64 *now, s64 *delta, enum kpmc_path path)
{
	unsigned int i;

	if (path == KPMC_PATH_CLOCK) {
		now[0] = ktime_get_mono_fast_ns();
		delta[0] = now[0] - span->start[0];
		return kpmc_span_kept_cpu(span);
	}

	if (!kpmc_marks_finish(span->marks, now, record->counter, nr_events(path)) ||
	    !kpmc_span_kept_cpu(span))
		return false;
	kpmc_for_each(i, nr_events(path))
		delta[i] = kpmc_raw_delta(record->counter[i], span->start[i], now[i]);
	return true;
}

static __always_inline bool end_here(struct kpmc_span *span, unsigned long ops,
				     struct kpmc_record *record, enum kpmc_path path, bool lapped)
{
	s64 net[__KPMC_MAX_MARKS] __kpmc_uninitialized;
	u64 now[__KPMC_MAX_MARKS] __kpmc_uninitialized;
	u64 stamp = READ_ONCE(record->stamp);
	unsigned int i, nr = nr_events(path);

	if (unlikely(span->stamp != span_stamp(stamp, path, lapped)) ||
	    !measure(span, record, now, net, path) || (lapped && span->spoiled) ||
	    !kpmc_record_enter(record))
		return false;

	kpmc_for_each(i, nr)
		net[i] -= kpmc_span_floor(span, record, i, lapped);
	kpmc_record_add(record, net, nr, ops, false);

	kpmc_for_each(i, nr)
		span->net[i] = net[i];
	kpmc_span_set_recorded(span, stamp);
	return true;
}

static __always_inline bool end(struct kpmc_span *span, unsigned long ops,
				struct kpmc_record * __percpu *records, enum kpmc_path path,
				bool lapped)
{
	bool done;

	preempt_disable_notrace();
	done = end_here(span, ops, kpmc_record_here(records), path, lapped);
	preempt_enable_notrace();
	return likely(done);
}

/* One reading ends this stage and starts the next; the marks still hold for it. */
static __always_inline bool lap_here(struct kpmc_span *span, unsigned long ops,
				     struct kpmc_record *record, struct __kpmc_slot __percpu *slot,
				     enum kpmc_segment segment, enum kpmc_path path)
{
	s64 net[__KPMC_MAX_MARKS] __kpmc_uninitialized;
	u64 now[__KPMC_MAX_MARKS] __kpmc_uninitialized;
	unsigned int i, nr = nr_events(path);
	struct kpmc_record *stage;

	if (!measure(span, record, now, net, path))
		return false;
	stage = kpmc_record_here(&slot->record);
	if (!kpmc_record_enter(stage))
		return false;

	kpmc_for_each(i, nr)
		net[i] -= record->lap_floor[segment][i];
	kpmc_for_each(i, nr)
		span->net[i] += net[i];
	kpmc_for_each(i, nr)
		span->start[i] = now[i];
	kpmc_record_add(stage, net, nr, ops, true);
	return true;
}

static __always_inline bool lap(struct kpmc_span *span, unsigned long ops,
				struct __kpmc_slot __percpu *slot,
				struct kpmc_record * __percpu *records, u64 stamp,
				enum kpmc_segment segment, enum kpmc_path path)
{
	struct kpmc_record *record;
	bool done;

	preempt_disable_notrace();
	record = kpmc_record_here(records);
	done = likely(stamp == span_stamp(READ_ONCE(record->stamp), path, true)) &&
	       lap_here(span, ops, record, slot, segment, path);
	preempt_enable_notrace();
	return likely(done);
}

/* A function each, so that no path pays for the registers or the calls of another. */
#define DEFINE_PATH(name, path)								\
static noinline void __kprobes open_##name(struct kpmc_record * __percpu *records,	\
					   struct kpmc_span *span,			\
					   struct kpmc_record *record, u64 stamp)	\
{											\
	open(records, span, record, stamp, path);					\
}											\
											\
static noinline void __kprobes end_##name(struct kpmc_span *span, unsigned long ops)	\
{											\
	if (!(span->stamp & KPMC_STAMP_LAPPED ?						\
	      end(span, ops, span->records, path, true) :				\
	      end(span, ops, span->records, path, false)))				\
		kpmc_totals_end(span, ops);						\
}											\
											\
static noinline void __kprobes lap_##name(struct kpmc_span *span, unsigned long ops,	\
					  struct __kpmc_slot __percpu *slot,		\
					  enum kpmc_segment segment)			\
{											\
	if (!lap(span, ops, slot, span->records, span->stamp, segment, path))		\
		kpmc_totals_lap(span, ops, slot, segment);				\
}

DEFINE_PATH(raw1, KPMC_PATH_RAW1)
DEFINE_PATH(raw3, KPMC_PATH_RAW3)
DEFINE_PATH(raw4, KPMC_PATH_RAW4)
DEFINE_PATH(clock, KPMC_PATH_CLOCK)

/* Go to the copy of @step for the path of @stamp, or else to @other. */
#define DISPATCH(stamp, step, other, ...) do {		\
	enum kpmc_path __path = kpmc_stamp_path(stamp);	\
							\
	if (likely(__path == KPMC_PATH_RAW1))		\
		step##_raw1(__VA_ARGS__);		\
	else if (likely(__path == KPMC_PATH_CLOCK))	\
		step##_clock(__VA_ARGS__);		\
	else if (likely(__path == KPMC_PATH_RAW4))	\
		step##_raw4(__VA_ARGS__);		\
	else if (__path == KPMC_PATH_RAW3)		\
		step##_raw3(__VA_ARGS__);		\
	else						\
		other(__VA_ARGS__);			\
} while (0)

static noinline void __kprobes open_other(struct kpmc_record * __percpu *records,
					  struct kpmc_span *span, struct kpmc_record *record,
					  u64 stamp)
{
	if (kpmc_stamp_path(stamp) == KPMC_PATH_RAW2)
		open(records, span, record, stamp, KPMC_PATH_RAW2);
	else if (kpmc_stamp_path(stamp) == KPMC_PATH_TOTALS)
		open(records, span, record, stamp, KPMC_PATH_TOTALS);
	else
		open(records, span, record, stamp, KPMC_PATH_STOPPED);
}

noinline void __kprobes kpmc_span_open(struct kpmc_record * __percpu *records,
				       struct kpmc_span *span, struct kpmc_record *record,
				       u64 stamp)
{
	DISPATCH(stamp, open, open_other, records, span, record, stamp);
}

/*
 * Uniform in [0, 2 * (@sample - 1)]: one call in @sample on average, and in step
 * with no period. An interrupt here at worst makes one gap repeat.
 */
static __always_inline unsigned int next_skip(struct kpmc_record *record, u32 sample)
{
	record->random = record->random * 1664525 + 1013904223;
	return reciprocal_scale(record->random, 2 * sample - 1);
}

void __kprobes __kpmc_begin(struct __kpmc_slot __percpu *slot, struct kpmc_span *span)
{
	struct kpmc_record *record;
	unsigned int skip;
	u64 stamp;

	preempt_disable_notrace();
	skip = kpmc_cpu_read(slot->skip);
	if (skip) {
		kpmc_cpu_write(slot->skip, skip - 1);
		goto out;
	}

	record = kpmc_record_here(&slot->record);
	stamp = kpmc_record_stamp(record);
	if (unlikely(stamp & KPMC_STAMP_UNUSUAL)) {
		u32 sample = READ_ONCE(record->sample);

		if (sample > 1)
			kpmc_cpu_write(slot->skip, next_skip(record, sample));
		if (kpmc_stamp_path(stamp) != KPMC_PATH_RAW2) {
			kpmc_span_open(&slot->record, span, record, stamp);
			/* A bare compiler barrier here would cost every path a frame. */
			if (IS_ENABLED(CONFIG_PREEMPT_COUNT))
				goto out;
			return;
		}
	}
	open(&slot->record, span, record, stamp, KPMC_PATH_RAW2);
out:
	preempt_enable_notrace();
}
EXPORT_SYMBOL_GPL(__kpmc_begin);

static noinline void __kprobes end_other(struct kpmc_span *span, unsigned long ops)
{
	if (!end(span, ops, span->records, KPMC_PATH_RAW2, true))
		kpmc_totals_end(span, ops);
}

void __kprobes __kpmc_end(struct kpmc_span *span, unsigned long ops,
			  struct kpmc_record * __percpu *records)
{
	if (!end(span, ops, records, KPMC_PATH_RAW2, false))
		DISPATCH(span->stamp, end, end_other, span, ops);
}
EXPORT_SYMBOL_GPL(__kpmc_end);

void __kprobes __kpmc_lap(struct kpmc_span *span, unsigned long ops,
			  struct __kpmc_slot __percpu *slot, struct kpmc_record * __percpu *records)
{
	enum kpmc_segment segment = KPMC_LAP_TO_LAP;
	u64 stamp = span->stamp;
	unsigned int i;

	/* Done here so that spans without laps do not pay for it. */
	if (unlikely(!(stamp & KPMC_STAMP_LAPPED))) {
		if (!stamp)
			return;
		stamp |= KPMC_STAMP_LAPPED;
		span->stamp = stamp;
		span->spoiled = KPMC_DROP_NONE;
		/* In two halves, or the compiler calls memset(). */
		kpmc_for_each(i, KPMC_MAX_EVENTS / 2)
			span->net[i] = 0;
		kpmc_for_each(i, KPMC_MAX_EVENTS / 2)
			span->net[KPMC_MAX_EVENTS / 2 + i] = 0;
		segment = KPMC_BEGIN_TO_LAP;
	}

	if (!lap(span, ops, slot, records, stamp, segment, KPMC_PATH_RAW2))
		DISPATCH(stamp, lap, kpmc_totals_lap, span, ops, slot, segment);
}
EXPORT_SYMBOL_GPL(__kpmc_lap);
