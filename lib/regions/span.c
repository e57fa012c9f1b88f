// SPDX-License-Identifier: GPL-2.0
/*
 * The hot path. Begin marks the counters and reads them; end reads them first
 * and checks afterwards, so that little more than the reads is in the floor.
 *
 * The default list has the straight path through each entry point, with no call
 * and no stack frame. The other lengths get copies of the same inline functions.
 */
#include <linux/kprobes.h>
#include <linux/preempt.h>

#include "regions/span.h"

static __always_inline void claim(struct kpmc_span *span, u64 stamp)
{
	span->stamp = stamp;
	span->switches = kpmc_switches();
	span->task = current;
}

/* No record has a stamp of this serial number and path, so the end will drop the span. */
static __always_inline void lose(struct kpmc_span *span)
{
	span->stamp |= KPMC_STAMP_PATH | KPMC_STAMP_DETOUR;
}

static __always_inline void open_raw(struct kpmc_span *span, struct kpmc_record *record,
				     unsigned int nr)
{
	if (unlikely(!kpmc_marks_start(span->mark, span->start, record->counter, nr)))
		lose(span);
}

noinline void kpmc_span_open(struct kpmc_span *span, struct kpmc_record *record, u64 stamp)
{
	claim(span, stamp | KPMC_STAMP_DETOUR);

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
 * Uniform in [0, 2 * (sample - 1)]: one call in @sample on average, and in step
 * with no period. An interrupt here at worst makes one gap repeat.
 */
static __always_inline unsigned int next_skip(struct kpmc_record *record)
{
	record->random = record->random * 1664525 + 1013904223;
	return reciprocal_scale(record->random, 2 * record->options.sample - 1);
}

static __always_inline void begin(struct __kpmc_slot __percpu *slot, struct kpmc_span *span)
{
	struct __kpmc_slot *here = raw_cpu_ptr(slot);
	unsigned int skip = READ_ONCE(here->skip);
	struct kpmc_record *record;
	u64 stamp;

	if (skip) {
		WRITE_ONCE(here->skip, skip - 1);
		return;
	}

	record = READ_ONCE(here->record);
	/* Pairs with the release in kpmc_record_start(). */
	stamp = smp_load_acquire(&record->stamp);
	span->slot = slot;

	if (unlikely(stamp & (KPMC_STAMP_SAMPLED | KPMC_STAMP_PATH))) {
		if (stamp & KPMC_STAMP_SAMPLED)
			WRITE_ONCE(here->skip, next_skip(record));
		if (stamp & KPMC_STAMP_PATH)
			return kpmc_span_open(span, record, stamp);
	}
	claim(span, stamp);
	open_raw(span, record, 2);
}

void __kpmc_begin(struct __kpmc_slot __percpu *slot, struct kpmc_span *span)
{
	preempt_disable_notrace();
	begin(slot, span);
	preempt_enable_notrace();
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
	bool held = kpmc_marks_finish(span->mark, raw, record->counter, nr);
	unsigned int i;

	if (unlikely(!(held & kpmc_span_kept_cpu(span))))
		return false;

	kpmc_for_each(i, nr)
		delta[i] = kpmc_raw_delta(record->counter[i], span->start[i], raw[i]);
	return true;
}

static __always_inline bool end_raw(struct kpmc_span *span, struct kpmc_record *record,
				    unsigned long ops, u64 stamp, unsigned int nr, bool lapped)
{
	s64 net[__KPMC_MAX_MARKS];
	u64 raw[__KPMC_MAX_MARKS];
	unsigned int i;

	if (!measure_raw(span, record, raw, net, nr) || (lapped && span->spoiled))
		return false;

	kpmc_for_each(i, nr) {
		if (lapped)
			net[i] += span->net[i] - record->lap_floor[KPMC_LAP_TO_END][i];
		else
			net[i] -= record->stat[i].floor;
	}

	if (likely(kpmc_record_add(record, net, nr, ops, false))) {
		kpmc_for_each(i, nr)
			span->net[i] = net[i];
		kpmc_span_set_recorded(span, stamp);
	} else {
		kpmc_record_drop(record, KPMC_DROP_NESTED);
		span->slot = NULL;
	}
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

static noinline void end_other(struct kpmc_record *record, struct kpmc_span *span,
			       unsigned long ops)
{
	if (!end_other_raw(span, record, ops))
		kpmc_totals_end(span, record, ops);
}
NOKPROBE_SYMBOL(end_other);

void __kpmc_end(struct __kpmc_slot __percpu *slot, struct kpmc_span *span, unsigned long ops)
{
	struct kpmc_record *record;
	u64 stamp;

	preempt_disable_notrace();
	record = kpmc_record_here(slot);
	stamp = READ_ONCE(record->stamp);
	if (unlikely(stamp != span->stamp || !end_raw(span, record, ops, stamp, 2, false)))
		end_other(record, span, ops);
	preempt_enable_notrace();
}
EXPORT_SYMBOL_GPL(__kpmc_end);
NOKPROBE_SYMBOL(__kpmc_end);

/* One reading ends this stage and starts the next; the marks still hold for it. */
static __always_inline bool lap_raw(struct kpmc_span *span, struct kpmc_record *record,
				    unsigned long ops, struct kpmc_record *stage,
				    enum kpmc_segment segment, unsigned int nr)
{
	s64 net[__KPMC_MAX_MARKS];
	u64 raw[__KPMC_MAX_MARKS];
	unsigned int i;

	if (!measure_raw(span, record, raw, net, nr))
		return false;

	kpmc_for_each(i, nr) {
		net[i] -= record->lap_floor[segment][i];
		span->net[i] += net[i];
		span->start[i] = raw[i];
	}
	if (unlikely(!kpmc_record_add(stage, net, nr, ops, true)))
		kpmc_record_drop(stage, KPMC_DROP_NESTED);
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

static noinline void lap_other(struct kpmc_record *record, struct kpmc_span *span,
			       unsigned long ops, struct kpmc_record *stage,
			       enum kpmc_segment segment)
{
	if (!lap_other_raw(span, record, ops, stage, segment))
		kpmc_totals_lap(span, record, ops, stage, segment);
}
NOKPROBE_SYMBOL(lap_other);

void __kpmc_lap(struct __kpmc_slot __percpu *slot, struct kpmc_span *span, unsigned long ops,
		struct __kpmc_slot __percpu *stage_slot)
{
	enum kpmc_segment segment = KPMC_LAP_TO_LAP;
	struct kpmc_record *record, *stage;
	unsigned int i;

	/* Done here so that spans without laps do not pay for it. */
	if (unlikely(!(span->stamp & KPMC_STAMP_LAPPED))) {
		if (!span->stamp)
			return;
		span->stamp |= KPMC_STAMP_LAPPED;
		span->spoiled = KPMC_DROP_NONE;
		for (i = 0; i < KPMC_MAX_EVENTS; i++)
			WRITE_ONCE(span->net[i], 0);
		segment = KPMC_BEGIN_TO_LAP;
	}

	preempt_disable_notrace();
	record = kpmc_record_here(slot);
	stage = kpmc_record_here(stage_slot);
	if (unlikely(span->stamp != (READ_ONCE(record->stamp) | KPMC_STAMP_LAPPED) ||
		     !lap_raw(span, record, ops, stage, segment, 2)))
		lap_other(record, span, ops, stage, segment);
	preempt_enable_notrace();
}
EXPORT_SYMBOL_GPL(__kpmc_lap);
NOKPROBE_SYMBOL(__kpmc_lap);
