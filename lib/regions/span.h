/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Shared by the two halves of a span's code. span.c has the paths that work on
 * raw readings; totals.c has the one that works on 64-bit totals, which also
 * takes over every span that something has disturbed.
 *
 * Each step turns preemption off, which keeps the CPU and, as an RCU read
 * section, the record and its counters.
 */
#ifndef _KPMC_REGIONS_SPAN_H
#define _KPMC_REGIONS_SPAN_H

#include <linux/sched.h>

#include "regions/record.h"

/* In kpmc_span.net: the event is not counted on the core type that ran the span. */
#define KPMC_ABSENT S64_MIN

static __always_inline unsigned long kpmc_switches(void)
{
	return current->nvcsw + current->nivcsw;
}

static __always_inline bool kpmc_span_kept_cpu(const struct kpmc_span *span)
{
	return likely((current == span->task) & (kpmc_switches() == span->switches));
}

/* Its records stay, for kpmc_span_value(). No record has the stamp 0. */
static __always_inline void kpmc_span_set_recorded(struct kpmc_span *span, u64 stamp)
{
	span->stamp = 0;
	span->recorded = stamp;
}

/* What to take off the last stretch's reading to have the span's value. */
static __always_inline s64 kpmc_span_floor(const struct kpmc_span *span,
					   const struct kpmc_record *record, unsigned int event,
					   bool lapped)
{
	if (lapped)
		return record->lap_floor[KPMC_LAP_TO_END][event] - span->net[event];
	return record->stat[event].floor;
}

/* With preemption off: take the first readings, on whichever path @stamp says. */
void kpmc_span_open(struct kpmc_record * __percpu *records, struct kpmc_span *span,
		    struct kpmc_record *record, u64 stamp);

/* Its part for totals. Returns false if there was nothing to read. */
bool kpmc_totals_open(struct kpmc_span *span, struct kpmc_record *record);

/* These two take a span of any path, in any state. */
void kpmc_totals_end(struct kpmc_span *span, unsigned long ops);
void kpmc_totals_lap(struct kpmc_span *span, unsigned long ops, struct __kpmc_slot __percpu *slot,
		     enum kpmc_segment segment);

#endif
