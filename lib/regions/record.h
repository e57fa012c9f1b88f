/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What one CPU has recorded for one row, and all that a span needs there.
 * Only that CPU writes it while spans can reach it.
 */
#ifndef _KPMC_REGIONS_RECORD_H
#define _KPMC_REGIONS_RECORD_H

#include <asm/local64.h>

#include "counters/read.h"
#include "counters/set.h"
#include "regions/histogram.h"
#include "regions/options.h"

/*
 * A record gets a new *stamp*, greater than all before, whenever it is started
 * or stopped. A span keeps the stamp that it saw at its begin, so that one
 * comparison shows that it ends on the same CPU, with the same counters and
 * records. The low bits say which code measures, for the same reason.
 */
enum kpmc_path {
	KPMC_PATH_RAW2,		/* raw readings of two counters: the default list */
	KPMC_PATH_RAW1,
	KPMC_PATH_RAW3,
	KPMC_PATH_RAW4,
	KPMC_PATH_TOTALS,	/* 64-bit totals: anything else */
	KPMC_PATH_STOPPED,	/* every span is dropped */
};

#define KPMC_STAMP_PATH		GENMASK_ULL(2, 0)
#define KPMC_STAMP_SAMPLED	BIT_ULL(3)
/* Set in a span's copy only, to fail that comparison: */
#define KPMC_STAMP_DETOUR	BIT_ULL(4)	/* its path is not KPMC_PATH_RAW2 */
#define KPMC_STAMP_LAPPED	BIT_ULL(5)	/* it has had a lap */
#define KPMC_STAMP_STEP		BIT_ULL(6)

enum kpmc_drop {
	KPMC_DROP_NONE,
	KPMC_DROP_SWITCHED,
	KPMC_DROP_COUNTER_LOST,
	KPMC_DROP_RESTARTED,
	KPMC_DROP_NESTED,
	KPMC_DROP_INTERRUPTED,
	KPMC_DROP_MISSED,
	KPMC_NR_DROPS
};

#define kpmc_for_each_drop(reason) \
	for ((reason) = KPMC_DROP_NONE + 1; (reason) < KPMC_NR_DROPS; (reason)++)

extern const char * const kpmc_drop_names[KPMC_NR_DROPS];

/* The stretches that begin or end at a lap. */
enum kpmc_segment {
	KPMC_BEGIN_TO_LAP,
	KPMC_LAP_TO_LAP,
	KPMC_LAP_TO_END,
	KPMC_REOPEN_TO_LAP,	/* from a lap that had to take fresh readings */
	KPMC_NR_SEGMENTS
};

/* What each event reads over a stretch with nothing in it. */
struct kpmc_floors {
	s64 span[KPMC_MAX_EVENTS];
	s64 lap[KPMC_NR_SEGMENTS][KPMC_MAX_EVENTS];
};

struct kpmc_stat {
	s64 floor;
	s64 sum;
	u64 min;
	u64 max;
};

struct kpmc_record {
	/* With two events, a span touches the first two cache lines and two buckets. */
	u64 stamp;
	unsigned long sequence;		/* odd while a span is being added */
	u64 ops;
	u32 random;
	struct perf_event *counter[__KPMC_MAX_MARKS];
	struct kpmc_stat stat[KPMC_MAX_EVENTS] __aligned(64);

	s64 lap_floor[KPMC_NR_SEGMENTS][KPMC_MAX_EVENTS];
	local64_t dropped[KPMC_NR_DROPS];
	u64 since;			/* spans with an older stamp are dropped as restarted */
	const struct kpmc_set *set;
	struct kpmc_options options;
	const char *name;
	struct kpmc_record *successor;	/* while a longer or shorter list is being tried */
	unsigned int nr_events;
	struct kpmc_histogram histogram[];
};

/* Stands in where a slot has no record. It is stopped, and nothing writes to it. */
extern struct kpmc_record kpmc_no_record;

/* The bytes that kpmc_record_alloc() takes. Records are freed with kvfree(). */
size_t kpmc_record_size(unsigned int nr_events);
struct kpmc_record *kpmc_record_alloc(unsigned int nr_events, unsigned int cpu, const char *name);

/*
 * All of these need kpmc_mutex. An RCU grace period must pass after stopping a
 * record before it is cleared, started or freed.
 */
void kpmc_record_start(struct kpmc_record *record, const struct kpmc_set *set,
		       const struct kpmc_floors *floors);
void kpmc_record_stop(struct kpmc_record *record);
void kpmc_record_clear(struct kpmc_record *record, const struct kpmc_options *options);

/* Stop, and count as restarted every span that opens before the next start or stop. */
void kpmc_record_disown_spans(struct kpmc_record *record);

static __always_inline enum kpmc_path kpmc_stamp_path(u64 stamp)
{
	return stamp & KPMC_STAMP_PATH;
}

static inline bool kpmc_record_is_stopped(const struct kpmc_record *record)
{
	return kpmc_stamp_path(READ_ONCE(record->stamp)) == KPMC_PATH_STOPPED;
}

/* The rest runs on the record's CPU, with preemption off. */

static __always_inline struct kpmc_record *kpmc_record_here(struct __kpmc_slot __percpu *slot)
{
	return READ_ONCE(raw_cpu_ptr(slot)->record);
}

static __always_inline void kpmc_record_drop(struct kpmc_record *record, enum kpmc_drop reason)
{
	if (record != &kpmc_no_record)
		local64_inc(&record->dropped[reason]);
}

/*
 * A lap's work is part of the next stage's floor, so it has to be the same each
 * time: @steady. Otherwise the common value, which is no new extreme, goes first.
 */
static __always_inline void kpmc_stat_add(struct kpmc_stat *stat, struct kpmc_histogram *histogram,
					  s64 net, bool steady)
{
	u64 value = net;

	stat->sum += net;
	if (steady || unlikely(value < stat->min || value > stat->max)) {
		value = max_t(s64, net, 0);
		stat->min = min(stat->min, value);
		stat->max = max(stat->max, value);
	}
	histogram->count[kpmc_histogram_bucket(value)]++;
}

/*
 * Add one call. Returns false, having added nothing, if this interrupted
 * another that is being added. One that interrupts before the odd sequence is
 * stored has finished by then, so no atomic instruction is needed.
 */
static __always_inline bool kpmc_record_add(struct kpmc_record *record, const s64 *net,
					    unsigned int nr, unsigned long ops, bool steady)
{
	unsigned long sequence = READ_ONCE(record->sequence);
	unsigned int i;

	if (unlikely(sequence & 1))
		return false;
	WRITE_ONCE(record->sequence, sequence + 1);
	barrier();

	record->ops += ops;
	kpmc_for_each(i, nr)
		kpmc_stat_add(&record->stat[i], &record->histogram[i], net[i], steady);

	barrier();
	WRITE_ONCE(record->sequence, sequence + 2);
	return true;
}

#endif
