// SPDX-License-Identifier: GPL-2.0
/*
 * Spans measured on 64-bit totals, which survive whatever perf does to a
 * counter. This is also where a span is dropped, and gets its reason.
 */
#include <linux/kprobes.h>
#include <linux/sizes.h>

#include "regions/span.h"

#define CREATE_TRACE_POINTS
#include <kpmc/trace/tail.h>

EXPORT_TRACEPOINT_SYMBOL_GPL(kpmc_tail);

/* How far reopen() may move a raw reading back, even to before its mark. */
#define MAX_BACKDATE SZ_1M

bool __kprobes kpmc_totals_open(struct kpmc_span *span, struct kpmc_record *record)
{
	/* Such a span does not mind a switch, so its token takes that place. */
	if (record->options.source)
		return record->options.source->read(span->start, &span->switches);

	if (record->options.clean)
		span->interrupts = kpmc_arch_interrupts();
	return kpmc_set_read(record->set, span->start);
}

static __always_inline enum kpmc_drop read_task(const struct kpmc_span *span,
						const struct kpmc_record *record, u64 stamp,
						u64 *now)
{
	u64 token;

	if (span->task != current)
		return KPMC_DROP_SWITCHED;
	if (kpmc_stamp_path(stamp) != KPMC_PATH_TOTALS ||
	    kpmc_stamp_path(span->stamp) != KPMC_PATH_TOTALS ||
	    !record->options.source->read(now, &token) || token != span->switches)
		return KPMC_DROP_COUNTER_LOST;
	return KPMC_DROP_NONE;
}

static __always_inline enum kpmc_drop read_cpu(const struct kpmc_span *span,
					       const struct kpmc_record *record, u64 stamp,
					       u64 *now)
{
	if (!kpmc_span_kept_cpu(span))
		return KPMC_DROP_SWITCHED;
	if ((span->stamp & ~(KPMC_STAMP_DETOUR | KPMC_STAMP_LAPPED)) != stamp ||
	    !kpmc_set_read(record->set, now))
		return KPMC_DROP_COUNTER_LOST;
	if (record->options.clean && span->interrupts != kpmc_arch_interrupts())
		return KPMC_DROP_INTERRUPTED;
	return KPMC_DROP_NONE;
}

/* Read the totals into @now, and what was counted since the last boundary into @delta. */
static __always_inline enum kpmc_drop measure(const struct kpmc_span *span,
					      const struct kpmc_record *record, u64 stamp,
					      u64 *now, s64 *delta, unsigned int nr)
{
	enum kpmc_drop reason;
	unsigned int i;

	if (span->stamp < READ_ONCE(record->since))
		return KPMC_DROP_RESTARTED;

	reason = record->options.source ? read_task(span, record, stamp, now) :
					  read_cpu(span, record, stamp, now);
	if (reason)
		return reason;

	kpmc_for_each(i, nr) {
		u64 start = span->start[i];

		/* A raw span whose counter perf has reloaded, read or moved since. */
		if (unlikely(kpmc_stamp_path(stamp) < KPMC_PATH_TOTALS))
			start = kpmc_marks_total(span->marks, record->counter, i,
						 start + MAX_BACKDATE) - MAX_BACKDATE;
		delta[i] = now[i] - start;
	}
	return KPMC_DROP_NONE;
}

static __always_inline enum kpmc_drop end(struct kpmc_span *span, struct kpmc_record *record,
					  unsigned long ops, u64 stamp, unsigned int nr)
{
	bool lapped = span->stamp & KPMC_STAMP_LAPPED;
	s64 net[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	u64 now[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	enum kpmc_drop reason;
	unsigned int i;

	if (lapped && span->spoiled)
		return span->spoiled;
	reason = measure(span, record, stamp, now, net, nr);
	if (reason)
		return reason;

	kpmc_for_each(i, nr)
		net[i] -= kpmc_span_floor(span, record, i, lapped);
	if (!kpmc_record_enter(record))
		return KPMC_DROP_NESTED;
	kpmc_record_add(record, net, nr, ops, false);

	kpmc_for_each(i, nr)
		span->net[i] = record->set->absent & BIT(i) ? KPMC_ABSENT : net[i];
	if (record->options.tail && net[0] > record->options.tail)
		trace_kpmc_tail(record->name, ops, (u64 *)net, nr);
	return KPMC_DROP_NONE;
}

void __kprobes kpmc_totals_end(struct kpmc_span *span, unsigned long ops)
{
	struct kpmc_record *record;
	enum kpmc_drop reason;
	u64 stamp;

	if (!span->stamp)
		return;

	preempt_disable_notrace();
	record = kpmc_record_here(span->records);
	stamp = kpmc_record_stamp(record);
	/* The usual length gets a copy without loops. */
	reason = record->nr_events == 2 ? end(span, record, ops, stamp, 2) :
					  end(span, record, ops, stamp, record->nr_events);
	if (reason) {
		kpmc_record_drop(record, reason);
		span->records = NULL;
	} else {
		kpmc_span_set_recorded(span, stamp);
	}
	preempt_enable_notrace();
}

/*
 * Start the next stage with fresh readings, like a begin. The floor of a stretch
 * from a lap will be taken off it, so backdate them by the difference.
 */
static noinline void __kprobes reopen(struct kpmc_span *span, struct kpmc_record *record, u64 stamp)
{
	unsigned int i;

	kpmc_span_open(span->records, span, record, stamp);
	span->stamp |= KPMC_STAMP_LAPPED;

	for (i = 0; i < record->nr_events; i++)
		span->start[i] -= clamp_t(s64, record->lap_floor[KPMC_LAP_TO_LAP][i] -
					  record->lap_floor[KPMC_REOPEN_TO_LAP][i],
					  0, MAX_BACKDATE);
}

static __always_inline void lap(struct kpmc_span *span, struct kpmc_record *record,
				unsigned long ops, struct kpmc_record *stage,
				enum kpmc_segment segment)
{
	u64 stamp = kpmc_record_stamp(record);
	s64 net[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	u64 now[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	enum kpmc_drop reason = measure(span, record, stamp, now, net, record->nr_events);
	unsigned int i;

	if (reason) {
		/* This stage and the span's total are lost, but the later stages need not be. */
		kpmc_record_drop(stage, reason);
		span->spoiled = reason;
	} else {
		for (i = 0; i < record->nr_events; i++) {
			net[i] -= record->lap_floor[segment][i];
			span->net[i] += net[i];
			span->start[i] = now[i];
		}
		if (kpmc_record_enter(stage))
			kpmc_record_add(stage, net, record->nr_events, ops, true);
		else
			kpmc_record_drop(stage, KPMC_DROP_NESTED);
		if (kpmc_stamp_path(stamp) == KPMC_PATH_TOTALS)
			return;
	}
	reopen(span, record, stamp);
}

void __kprobes kpmc_totals_lap(struct kpmc_span *span, unsigned long ops,
			       struct __kpmc_slot __percpu *slot, enum kpmc_segment segment)
{
	preempt_disable_notrace();
	lap(span, kpmc_record_here(span->records), ops, kpmc_record_here(&slot->record), segment);
	preempt_enable_notrace();
}
