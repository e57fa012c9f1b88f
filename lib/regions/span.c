// SPDX-License-Identifier: GPL-2.0
/*
 * The hot path. Begin marks the counters and reads them; end reads them first
 * and checks afterwards, so that little more than the reads is in the floor.
 *
 * The default list has the straight way through each entry point, with no call
 * and no stack frame. Anything else leaves it before changing anything, and
 * starts over in a function that has copies of the same inline code.
 */
#include <linux/kprobes.h>
#include <linux/preempt.h>

#include "regions/span.h"

static __always_inline void claim(struct kpmc_span *span, struct kpmc_record * __percpu *records,
				  u64 stamp)
{
	unsigned long switches = kpmc_switches();

	span->records = records;
	span->stamp = stamp;
	span->switches = switches;
	span->task = current;
}

/* No record has such a stamp, so the end will drop the span. */
static __always_inline void lose(struct kpmc_span *span)
{
	span->stamp |= KPMC_STAMP_PATH | KPMC_STAMP_DETOUR;
}

static __always_inline void open_raw(struct kpmc_span *span, struct kpmc_record *record,
				     unsigned int nr)
{
	if (unlikely(!kpmc_marks_start(span->marks, span->start, record->counter, nr)))
		lose(span);
}

noinline void kpmc_span_open(struct kpmc_span *span, struct kpmc_record *record, u64 stamp)
{
	claim(span, span->records, stamp | KPMC_STAMP_DETOUR);

	switch (kpmc_stamp_path(stamp)) {
	case KPMC_PATH_RAW1:
		return open_raw(span, record, 1);
	case KPMC_PATH_RAW2:
		span->stamp = stamp;
		return open_raw(span, record, 2);
	case KPMC_PATH_RAW3:
		return open_raw(span, record, 3);
	case KPMC_PATH_RAW4:
		return open_raw(span, record, 4);
	case KPMC_PATH_TOTALS:
		if (kpmc_totals_open(span, record))
			return;
		fallthrough;
	default:
		lose(span);
	}
}
NOKPROBE_SYMBOL(kpmc_span_open);

/*
 * Uniform in [0, 2 * (@sample - 1)]: one call in @sample on average, and in step
 * with no period. An interrupt here at worst makes one gap repeat.
 */
static __always_inline unsigned int next_skip(struct kpmc_record *record, u32 sample)
{
	record->random = record->random * 1664525 + 1013904223;
	return reciprocal_scale(record->random, 2 * sample - 1);
}

static noinline void begin_other(struct __kpmc_slot __percpu *slot, struct kpmc_span *span)
{
	struct kpmc_record *record;

	span->records = &slot->record;
	preempt_disable_notrace();
	record = kpmc_record_here(span->records);
	kpmc_span_open(span, record, kpmc_record_stamp(record));
	preempt_enable_notrace();
}
NOKPROBE_SYMBOL(begin_other);

/* Returns false if the span is to be opened on another path. */
static __always_inline bool begin(struct __kpmc_slot __percpu *slot, struct kpmc_span *span)
{
	unsigned int skip = kpmc_cpu_read(slot->skip);
	struct kpmc_record *record;
	u64 stamp;

	if (skip) {
		kpmc_cpu_write(slot->skip, skip - 1);
		return true;
	}

	record = kpmc_record_here(&slot->record);
	stamp = kpmc_record_stamp(record);
	if (unlikely(stamp & KPMC_STAMP_UNUSUAL)) {
		u32 sample = READ_ONCE(record->sample);

		if (sample > 1)
			kpmc_cpu_write(slot->skip, next_skip(record, sample));
		if (kpmc_stamp_path(stamp) != KPMC_PATH_RAW2)
			return false;
	}
	claim(span, &slot->record, stamp);
	open_raw(span, record, 2);
	return true;
}

void __kpmc_begin(struct __kpmc_slot __percpu *slot, struct kpmc_span *span)
{
	bool done;

	preempt_disable_notrace();
	done = begin(slot, span);
	preempt_enable_notrace();

	if (unlikely(!done))
		begin_other(slot, span);
}
EXPORT_SYMBOL_GPL(__kpmc_begin);
NOKPROBE_SYMBOL(__kpmc_begin);

/*
 * Read the counters, and give what they counted since the last boundary. The
 * stamp has matched, so the marks are of this CPU's counters and safe to read.
 */
static __always_inline bool measure_raw(const struct kpmc_span *span,
					const struct kpmc_record *record, u64 *raw, s64 *delta,
					unsigned int nr)
{
	unsigned int i;

	if (!kpmc_marks_finish(span->marks, raw, record->counter, nr) || !kpmc_span_kept_cpu(span))
		return false;

	kpmc_for_each(i, nr)
		delta[i] = kpmc_raw_delta(record->counter[i], span->start[i], raw[i]);
	return true;
}

static __always_inline bool end_raw(struct kpmc_span *span, struct kpmc_record *record,
				    unsigned long ops, u64 stamp, unsigned int nr, bool lapped)
{
	s64 net[__KPMC_MAX_MARKS] __kpmc_uninitialized;
	u64 raw[__KPMC_MAX_MARKS] __kpmc_uninitialized;
	unsigned int i;

	if (!measure_raw(span, record, raw, net, nr) || (lapped && span->spoiled) ||
	    !kpmc_record_enter(record))
		return false;

	kpmc_for_each(i, nr) {
		if (lapped)
			net[i] += span->net[i] - record->lap_floor[KPMC_LAP_TO_END][i];
		else
			net[i] -= record->stat[i].floor;
	}
	kpmc_record_add(record, net, nr, ops, false);

	kpmc_for_each(i, nr)
		span->net[i] = net[i];
	kpmc_span_set_recorded(span, stamp);
	return true;
}

static __always_inline bool end_other_raw(struct kpmc_span *span, struct kpmc_record *record,
					  unsigned long ops)
{
	bool lapped = span->stamp & KPMC_STAMP_LAPPED;
	u64 stamp = READ_ONCE(record->stamp);

	if (span->stamp == (stamp | KPMC_STAMP_LAPPED))
		return end_raw(span, record, ops, stamp, 2, true);
	if ((span->stamp & ~KPMC_STAMP_LAPPED) != (stamp | KPMC_STAMP_DETOUR))
		return false;

	switch (kpmc_stamp_path(stamp)) {
	case KPMC_PATH_RAW1:
		return end_raw(span, record, ops, stamp, 1, lapped);
	case KPMC_PATH_RAW3:
		return end_raw(span, record, ops, stamp, 3, lapped);
	case KPMC_PATH_RAW4:
		return end_raw(span, record, ops, stamp, 4, lapped);
	default:
		return false;
	}
}

static noinline void end_other(struct kpmc_span *span, unsigned long ops)
{
	struct kpmc_record *record;

	preempt_disable_notrace();
	record = kpmc_record_here(span->records);
	if (!end_other_raw(span, record, ops))
		kpmc_totals_end(span, record, ops);
	preempt_enable_notrace();
}
NOKPROBE_SYMBOL(end_other);

void __kpmc_end(struct kpmc_span *span, unsigned long ops, struct kpmc_record * __percpu *records)
{
	struct kpmc_record *record;
	u64 stamp;
	bool done;

	preempt_disable_notrace();
	record = kpmc_record_here(records);
	stamp = READ_ONCE(record->stamp);
	done = likely(stamp == span->stamp) && end_raw(span, record, ops, stamp, 2, false);
	preempt_enable_notrace();

	if (unlikely(!done))
		end_other(span, ops);
}
EXPORT_SYMBOL_GPL(__kpmc_end);
NOKPROBE_SYMBOL(__kpmc_end);

/* One reading ends this stage and starts the next; the marks still hold for it. */
static __always_inline bool lap_raw(struct kpmc_span *span, struct kpmc_record *record,
				    unsigned long ops, struct kpmc_record *stage,
				    enum kpmc_segment segment, unsigned int nr)
{
	s64 net[__KPMC_MAX_MARKS] __kpmc_uninitialized;
	u64 raw[__KPMC_MAX_MARKS] __kpmc_uninitialized;
	unsigned int i;

	if (!measure_raw(span, record, raw, net, nr) || !kpmc_record_enter(stage))
		return false;

	kpmc_for_each(i, nr)
		net[i] -= record->lap_floor[segment][i];
	kpmc_for_each(i, nr)
		span->net[i] += net[i];
	kpmc_for_each(i, nr)
		span->start[i] = raw[i];
	kpmc_record_add(stage, net, nr, ops, true);
	return true;
}

static __always_inline bool lap_other_raw(struct kpmc_span *span, struct kpmc_record *record,
					  unsigned long ops, struct kpmc_record *stage,
					  enum kpmc_segment segment)
{
	u64 stamp = READ_ONCE(record->stamp);

	if (span->stamp != (stamp | KPMC_STAMP_DETOUR | KPMC_STAMP_LAPPED))
		return false;

	switch (kpmc_stamp_path(stamp)) {
	case KPMC_PATH_RAW1:
		return lap_raw(span, record, ops, stage, segment, 1);
	case KPMC_PATH_RAW3:
		return lap_raw(span, record, ops, stage, segment, 3);
	case KPMC_PATH_RAW4:
		return lap_raw(span, record, ops, stage, segment, 4);
	default:
		return false;
	}
}

static noinline void lap_other(struct kpmc_span *span, unsigned long ops,
			       struct __kpmc_slot __percpu *slot, enum kpmc_segment segment)
{
	struct kpmc_record *record, *stage;

	preempt_disable_notrace();
	record = kpmc_record_here(span->records);
	stage = kpmc_record_here(&slot->record);
	if (!lap_other_raw(span, record, ops, stage, segment))
		kpmc_totals_lap(span, record, ops, stage, segment);
	preempt_enable_notrace();
}
NOKPROBE_SYMBOL(lap_other);

void __kpmc_lap(struct kpmc_span *span, unsigned long ops, struct __kpmc_slot __percpu *slot,
		struct kpmc_record * __percpu *records)
{
	enum kpmc_segment segment = KPMC_LAP_TO_LAP;
	struct kpmc_record *record;
	u64 stamp = span->stamp;
	unsigned int i;
	bool done;

	/* Done here so that spans without laps do not pay for it. */
	if (unlikely(!(stamp & KPMC_STAMP_LAPPED))) {
		if (!stamp)
			return;
		stamp |= KPMC_STAMP_LAPPED;
		span->stamp = stamp;
		span->spoiled = KPMC_DROP_NONE;
		kpmc_for_each(i, KPMC_MAX_EVENTS)
			WRITE_ONCE(span->net[i], 0);
		segment = KPMC_BEGIN_TO_LAP;
	}

	preempt_disable_notrace();
	record = kpmc_record_here(records);
	done = likely(stamp == (READ_ONCE(record->stamp) | KPMC_STAMP_LAPPED)) &&
	       lap_raw(span, record, ops, kpmc_record_here(&slot->record), segment, 2);
	preempt_enable_notrace();

	if (unlikely(!done))
		lap_other(span, ops, slot, segment);
}
EXPORT_SYMBOL_GPL(__kpmc_lap);
NOKPROBE_SYMBOL(__kpmc_lap);
