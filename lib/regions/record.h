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
	KPMC_PATH_TOTALS,	/* 64-bit totals: any list, method or option */
	KPMC_PATH_CLOCK,	/* time alone: the default without a PMU */
	KPMC_PATH_STOPPED,	/* every span is dropped */
};

#define KPMC_STAMP_PATH		GENMASK_ULL(2, 0)
#define KPMC_STAMP_UNUSUAL	BIT_ULL(3)	/* sampled, or on another path than RAW2 */
/* Set in a span's copy only, to fail that comparison: */
#define KPMC_STAMP_DETOUR	BIT_ULL(4)	/* its path is not RAW2 */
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
	u64 min;
	u64 max;
	s64 floor;
	s64 sum;
};

struct kpmc_record {
	/* With two events, a span touches the first two cache lines and two buckets. */
	u64 stamp;
	const void *busy;		/* while a span is being added */
	u64 ops;
	u32 random;
	u32 sample;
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

static __always_inline u64 kpmc_record_stamp(const struct kpmc_record *record)
{
	/* Pairs with the release in kpmc_record_start(). */
	return smp_load_acquire(&record->stamp);
}

static inline bool kpmc_record_is_stopped(const struct kpmc_record *record)
{
	return kpmc_stamp_path(kpmc_record_stamp(record)) == KPMC_PATH_STOPPED;
}

/* The rest runs on the record's CPU, with preemption off. */

static __always_inline struct kpmc_record *kpmc_record_here(struct kpmc_record * __percpu *records)
{
	return kpmc_cpu_read(*records);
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
static __always_inline u64 kpmc_stat_bound(struct kpmc_stat *stat, s64 net, bool steady)
{
	u64 value = net, min = stat->min, max = stat->max;

	if (steady || unlikely(value < min || value > max)) {
		value = max_t(s64, net, 0);
		stat->min = min(min, value);
		stat->max = max(max, value);
	}
	return value;
}

/*
 * Returns false if this has interrupted the adding of another call. One that
 * interrupts this before the store has finished by then, so nothing is atomic.
 */
static __always_inline bool kpmc_record_enter(struct kpmc_record *record)
{
	if (unlikely(READ_ONCE(record->busy)))
		return false;
	WRITE_ONCE(record->busy, record);
	barrier();
	return true;
}

/* Add one call to a record that has been entered, and leave it. Raises a negative @net to 0. */
static __always_inline void kpmc_record_add(struct kpmc_record *record, s64 *net, unsigned int nr,
					    unsigned long ops, bool steady)
{
	unsigned int i;

	kpmc_for_each(i, nr)
		record->stat[i].sum += net[i];
	kpmc_for_each(i, nr) {
		net[i] = kpmc_stat_bound(&record->stat[i], net[i], steady);
		record->histogram[i].count[kpmc_histogram_bucket(net[i])]++;
	}
	record->ops += ops;
	barrier();
	WRITE_ONCE(record->busy, NULL);
}

#endif
