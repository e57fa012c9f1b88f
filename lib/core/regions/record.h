/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What one CPU has recorded for one row, and all that a span needs there.
 * Only that CPU writes it while spans can reach it.
 */
#ifndef _KPMC_REGIONS_RECORD_H
#define _KPMC_REGIONS_RECORD_H

#include <asm/local64.h>

#include "core/counters/read.h"
#include "core/counters/set.h"
#include "core/regions/histogram.h"
#include "core/regions/options.h"
#include "core/regions/overhead.h"

/*
 * A record gets a new *stamp*, greater than all before, whenever it is started
 * or stopped. A span keeps the stamp that it saw at its begin, so that one
 * comparison shows that it ends on the same CPU, with the same counters and
 * records. The low bits say how to measure, so that a span can take its last
 * readings without a look at the record.
 */
enum kpmc_path {
	KPMC_PATH_DEFAULT,	/* two counters that always count, fenced; no option but sampling */
	KPMC_PATH_RAW1,		/* one to four counters, read directly */
	KPMC_PATH_RAW2,
	KPMC_PATH_RAW3,
	KPMC_PATH_RAW4,
	KPMC_PATH_TICKS,	/* time alone, from the processor's clock */
	KPMC_PATH_KTIME,	/* time alone, from timekeeping */
	KPMC_PATH_MARKS,	/* slow: any other list that is read directly */
	KPMC_PATH_TOTALS,	/* slow: the perf method, and spans that follow their task */
	KPMC_NR_PATHS
};

#define KPMC_MAX_FAST_EVENTS	4

/* Each path has a bit. A stopped record has none. */
#define KPMC_STAMP_PATHS	GENMASK_ULL(KPMC_NR_PATHS - 1, 0)
#define KPMC_STAMP_USUAL	BIT_ULL(9)	/* the default path, and not diverted */
#define KPMC_STAMP_DIVERTED	BIT_ULL(10)	/* sampled, or gated */
#define KPMC_STAMP_CHECKED	BIT_ULL(11)	/* clean, tail, or no event that always counts */
#define KPMC_STAMP_TIMED	BIT_ULL(12)	/* the list has time */
#define KPMC_STAMP_COUNTERS	GENMASK_ULL(16, 13)
/* Set in a span's copy only: */
#define KPMC_STAMP_LAPPED	BIT_ULL(17)	/* it has had a lap */
#define KPMC_STAMP_SPOILED	BIT_ULL(18)	/* one of its stages was dropped */
#define KPMC_STAMP_WATCHED	__KPMC_STAMP_WATCHED	/* bit 19: a gate awaits its end */
#define KPMC_STAMP_UNREAD	BIT_ULL(20)	/* it got no first readings */
#define KPMC_STAMP_HAS_BYTES	KPMC_STAMP_UNREAD	/* once recorded: its bytes are too */
/* A latency region's record has this in place of a path: */
#define KPMC_STAMP_LATENCY	BIT_ULL(21)
/* A record with a gate has this even while it is stopped: */
#define KPMC_STAMP_GATED	BIT_ULL(22)
#define KPMC_STAMP_STEP		BIT_ULL(23)

/*
 * The paths that most users get have code of their own for the end of a span with
 * stages. To keep the core small, the other fast paths leave that to slow.c.
 */
#define KPMC_STAMP_TUNED	(BIT_ULL(KPMC_PATH_DEFAULT) | BIT_ULL(KPMC_PATH_TICKS))

/* What a span keeps from one stage to the next. */
#define KPMC_STAMP_LAPS		(KPMC_STAMP_LAPPED | KPMC_STAMP_SPOILED | KPMC_STAMP_WATCHED)

enum kpmc_drop {
	KPMC_DROP_NONE,
	KPMC_DROP_SWITCHED,
	KPMC_DROP_COUNTER_LOST,
	KPMC_DROP_RESTARTED,
	KPMC_DROP_NESTED,
	KPMC_DROP_INTERRUPTED,
	KPMC_DROP_MISSED,
	KPMC_DROP_TOO_LONG,
	KPMC_DROP_MISUSED,
	KPMC_NR_DROPS
};

#define kpmc_for_each_drop(reason) \
	for ((reason) = KPMC_DROP_NONE + 1; (reason) < KPMC_NR_DROPS; (reason)++)

extern const char * const kpmc_drop_names[KPMC_NR_DROPS];

/* What calibration finds out about kpmc itself. */
enum kpmc_cost {
	/* What the caller pays more than for a disabled region: */
	KPMC_COST_START,	/* for a begin, and for the same work in each lap */
	KPMC_COST_LAP,		/* for the rest of a lap */
	KPMC_COST_LAPPED_END,
	KPMC_COST_END,
	/* What falls between the readings, up to an end or up to a lap: */
	KPMC_FLOOR_END,
	KPMC_FLOOR_LAP,
	/* What these add to a begin and an end: */
	KPMC_COST_CHOICE,	/* kpmc_set_instance() */
	KPMC_COST_BYTES,
	KPMC_NR_COSTS
};

struct kpmc_costs {
	u32 of[KPMC_NR_COSTS][KPMC_MAX_EVENTS];
};

/* Two events of a record. Values are net, and so can be negative. */
struct kpmc_record_pair {
	u64 cost[KPMC_NR_COSTS];	/* packed as in overhead.h */
	struct perf_event *counter[2];
	s64 sum[2];
	struct { s64 min, max; } range[2];
};

struct kpmc_record {
	local64_t dropped[KPMC_NR_DROPS];
	u64 since;			/* spans with an older stamp are dropped as restarted */
	const struct kpmc_set *set;
	const char *name;
	struct kpmc_record *successor;	/* while a longer or shorter list is being tried */
	unsigned int nr_events;
	u32 random;
	struct kpmc_options options;
	union {
		u64 tick_scale;
		u64 since_ns;		/* for latency: when it was started */
	};
	const struct __kpmc_region *descriptor;
	local64_t bytes;
	struct kpmc_histogram *wide;	/* recent whole counts, once those are large */

	/* With two events, a span touches two cache lines from here, and two buckets. */
	u64 stamp __aligned(64);
	const void *busy;		/* while a span is being added */
	u64 ops;
	u64 *cpu_overhead;		/* this CPU's kpmc_overhead */
	struct kpmc_record_pair pair[];	/* and after those, a histogram for each event */
};

/* A field of the @i-th event. */
#define kpmc_stat(record, field, i) ((record)->pair[(i) / 2].field[(i) % 2])

/* Where an event's histogram is. The hot path knows both arguments as constants. */
#define KPMC_HISTOGRAM_AT(nr_events, event)						\
	(sizeof(struct kpmc_record) + (event) * sizeof(struct kpmc_short_histogram) +	\
	 ((nr_events) + 1) / 2 * sizeof(struct kpmc_record_pair))

static inline struct kpmc_short_histogram *kpmc_record_histograms(struct kpmc_record *record)
{
	return (void *)record + KPMC_HISTOGRAM_AT(record->nr_events, 0);
}

/* A bucket's whole count, under kpmc_mutex. */
static inline u64 kpmc_record_count(struct kpmc_record *record, unsigned int event,
				    unsigned int bucket)
{
	u32 low = READ_ONCE(kpmc_record_histograms(record)[event].count[bucket]);
	u64 earlier = record->wide ? record->wide[event].count[bucket] : 0;

	return earlier + (u32)(low - earlier);
}

/* Measuring is not worth a process's life, so these allocations never start the OOM killer. */
#define KPMC_GFP (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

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
		       const struct kpmc_costs *costs);
void kpmc_record_start_latency(struct kpmc_record *record);
void kpmc_record_stop(struct kpmc_record *record);
void kpmc_record_set_options(struct kpmc_record *record, const struct kpmc_options *options);
void kpmc_record_clear(struct kpmc_record *record, const struct kpmc_options *options);

/* The path that kpmc_record_start() would choose. */
enum kpmc_path kpmc_record_path(const struct kpmc_set *set, const struct kpmc_options *options);

/* Stop, and count as restarted every span that opens before the next start or stop. */
void kpmc_record_disown_spans(struct kpmc_record *record);

static __always_inline bool kpmc_stamp_is(u64 stamp, enum kpmc_path path)
{
	return stamp & BIT_ULL(path);
}

static __always_inline u64 kpmc_record_stamp(const struct kpmc_record *record)
{
	/* Pairs with the release in kpmc_record_start(). */
	return smp_load_acquire(&record->stamp);
}

static inline bool kpmc_record_is_stopped(const struct kpmc_record *record)
{
	return !(kpmc_record_stamp(record) & (KPMC_STAMP_PATHS | KPMC_STAMP_LATENCY));
}

static inline bool kpmc_record_has_calls(const struct kpmc_record *record)
{
	return READ_ONCE(kpmc_stat(record, range, 0).min) != S64_MAX;
}

/* The rest runs on the record's CPU, with preemption off. */

static __always_inline struct kpmc_record *kpmc_record_here(struct kpmc_record * __percpu *records)
{
	return kpmc_cpu_read(kpmc_arch_cpu(), *records);
}

static __always_inline struct __kpmc_slot __percpu *
kpmc_slot_of(struct kpmc_record * __percpu *records)
{
	return (void __percpu *)records - offsetof(struct __kpmc_slot, record);
}

static __always_inline void kpmc_slot_drop(struct __kpmc_slot __percpu *slot, enum kpmc_drop reason)
{
	struct kpmc_record *record = kpmc_record_here(&slot->record);

	if (record == &kpmc_no_record)
		this_cpu_inc(slot->lost);
	else
		local64_inc(&record->dropped[reason]);
}

/* A cheap pseudo-random number below @limit. An interrupt here at worst makes one repeat. */
static __always_inline u32 kpmc_record_random(struct kpmc_record *record, u32 limit)
{
	record->random = record->random * 1664525 + 1013904223;
	return reciprocal_scale(record->random, limit);
}

/*
 * How many calls to let pass after a sampled one. This is uniform in
 * [0, 2 * (sample - 1)]: one call in that many on average, and in step with no period.
 */
static __always_inline u32 kpmc_record_next_skip(struct kpmc_record *record)
{
	return kpmc_record_random(record, 2 * record->options.sample - 1);
}

/* What the record's gate says of a call. The gate may just have been taken away. */
static __always_inline unsigned int kpmc_record_ask_gate(struct kpmc_record *record,
							 const struct kpmc_span *span)
{
	const struct kpmc_gate *gate = READ_ONCE(record->options.gate);

	return gate ? gate->begin(gate, span, record) : KPMC_GATE_MEASURE;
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

static __always_inline void kpmc_record_leave(struct kpmc_record *record)
{
	barrier();
	WRITE_ONCE(record->busy, NULL);
}

/* Whether no value is a new minimum or maximum, which is the common case. */
static __always_inline bool kpmc_record_covers(const struct kpmc_record *record, const s64 *net,
					       unsigned int nr)
{
	unsigned int first, i;

	kpmc_for_each_pair(first, nr) {
		bool outside = false;

		kpmc_for_each_in_pair(i, first, nr) {
			s64 min = kpmc_stat(record, range, i).min;
			s64 max = kpmc_stat(record, range, i).max;

			kpmc_load_pair(min, max);
			kpmc_or(outside, net[i] < min);
			kpmc_or(outside, net[i] > max);
		}
		if (unlikely(outside))
			return false;
	}
	return true;
}

/*
 * The least that is believed of an event without a closer look. A counter that
 * stands still reads as minus its floor, which is less. No minimum is set below
 * this, so such a span is never covered, and the common case needs no test for it.
 */
static __always_inline s64 kpmc_record_least(const struct kpmc_record *record,
					     enum kpmc_cost floor, unsigned int event)
{
	return min_t(s64, 1 - kpmc_overhead_of(record->pair[event / 2].cost[floor], event), 0);
}

static __always_inline void kpmc_record_widen(struct kpmc_record *record, unsigned int event,
					      s64 value)
{
	if (value < kpmc_stat(record, range, event).min)
		kpmc_stat(record, range, event).min = value;
	if (value > kpmc_stat(record, range, event).max)
		kpmc_stat(record, range, event).max = value;
}

/* Add one call to a record that has been entered, and covers it. */
static __always_inline void kpmc_record_add(struct kpmc_record *record, const s64 *net,
					    unsigned int nr, unsigned long ops)
{
	unsigned int first, i;

	record->ops += ops;
	kpmc_for_each_pair(first, nr) {
		s64 sum[2] __kpmc_uninitialized;

		kpmc_for_each_in_pair(i, first, nr)
			sum[i % 2] = kpmc_stat(record, sum, i) + net[i];
		kpmc_for_each_in_pair(i, first, nr)
			kpmc_stat(record, sum, i) = sum[i % 2];
	}
	kpmc_for_each(i, nr) {
		/* Kept apart from the constant, which then goes into the addressing for free. */
		u32 *moved = (u32 *)record + kpmc_histogram_offset(net[i]);

		OPTIMIZER_HIDE_VAR(moved);
		moved[KPMC_HISTOGRAM_AT(nr, i) / sizeof(*moved) + KPMC_HISTOGRAM_BIAS]++;
	}
}

#endif
