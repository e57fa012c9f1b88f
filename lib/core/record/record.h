/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A record is what one CPU has recorded for one row, and all that a span needs there.
 * Only that CPU writes it while spans can reach it.
 *
 * Spans take no lock. They use a record with preemption off, which is an RCU read
 * section. So a record is changed by stopping it, waiting for a grace period, and
 * starting it again.
 */
#ifndef _KPMC_RECORD_RECORD_H
#define _KPMC_RECORD_RECORD_H

#include <linux/percpu.h>
#include <asm/local64.h>

#include "core/arch/arch.h"
#include "core/pmu/set.h"
#include "core/record/histogram.h"
#include "core/record/options.h"

/* The shape of an event list says how it is read. span.c is compiled once for each. */
enum kpmc_shape {
	KPMC_SHAPE_DEFAULT,	/* two counters that count in any kernel code, with fences */
	KPMC_SHAPE_ONE,		/* any other one to four counters */
	KPMC_SHAPE_TWO,
	KPMC_SHAPE_THREE,
	KPMC_SHAPE_FOUR,
	KPMC_SHAPE_TICKS,	/* time alone, from the processor's clock */
	KPMC_SHAPE_ANY,		/* any other list that is read directly */
	KPMC_SHAPE_DRIVER,	/* a list that is read through the PMU's driver */
	KPMC_SHAPE_LATENCY,	/* the record of a latency region, which takes no spans */
	/* A span without readings has one of these instead: */
	KPMC_SHAPE_UNREAD,	/* it could not get them, and will be dropped */
	KPMC_SHAPE_PASSED,	/* it is not measured, but a filter awaits its end */
	KPMC_SHAPE_RECORDED,	/* it has ended */
	KPMC_SHAPE_HAS_BYTES,	/* and its bytes have been added too */
};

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

/*
 * What calibration finds out about kpmc itself. A cost is what a step takes beyond the
 * same step on a disabled region. A floor is the part that falls between the readings.
 */
enum kpmc_cost {
	KPMC_COST_BEGIN,
	KPMC_COST_END,
	KPMC_FLOOR_END,
	KPMC_FLOOR_LAP,
	KPMC_COST_LAP,
	KPMC_COST_CANCEL,
	KPMC_COST_BYTES,
	KPMC_COST_PASS,		/* a call that sampling or a filter passes over */
	KPMC_COST_PASSED_END,	/* its end, if a filter awaits that */
	/* These steps measure what they took. This is the part that they cannot see. */
	KPMC_COST_RARE_END,
	KPMC_COST_RARE_LAP,
	KPMC_COST_KEPT_BYTES,
	KPMC_COST_SWITCH,
	KPMC_COST_SPAN_PART,	/* more for an end, if it is logged as a part */
	KPMC_COST_STAGE_PART,	/* more for a lap */
	KPMC_COST_PAIR,		/* shown to users: a begin and an end, beyond having neither */
	KPMC_COST_SITE,		/* the first of those that a site defines for itself */
	KPMC_NR_COSTS = KPMC_COST_SITE + 11
};

struct kpmc_costs {
	s32 of[KPMC_NR_COSTS][KPMC_MAX_EVENTS];
};

/* All of its costs are 0. */
extern const struct kpmc_costs kpmc_no_costs;

/* The calls that left the CPU, and the nanoseconds that they were away. */
struct kpmc_off_cpu {
	u64 calls;
	u64 sum;
	u64 max;
};

/* One event of a record. Values are net of the floor, and so can be negative. */
struct kpmc_record_event {
	s64 sum;
	s64 min;
	s64 max;
};

struct kpmc_keeper;

struct kpmc_record {
	/* With two events, a span touches this cache line, that of @event, and two buckets. */
	u32 plain;			/* @live if a begin has nothing more to ask, or else 0 */
	u32 live;			/* @generation while it is started, or else 0 */
	const struct kpmc_set *set;
	const struct kpmc_costs *costs;	/* valid only while it is started */
	const struct __kpmc_region *descriptor;
	u8 shape;
	u8 nr_events;
	bool selective;			/* it has sampling or a filter */
	u32 skip;			/* calls to pass over before the next sample */
	struct kpmc_options options;	/* without a threshold, @tail is S64_MAX */

	/* The row's, on every CPU. Spans of an earlier one are dropped as restarted. */
	u32 generation;
	u64 since_ns;			/* when a latency region's was started */
	const char *name;		/* these two are NULL if it is used for calibration */
	struct kpmc_keeper **keepers;
	s64 threshold;			/* above which a call may be slow; see span/slow.h */
	u32 random;
	struct kpmc_off_cpu off_cpu;
	local64_t bytes;
	local64_t dropped[KPMC_NR_DROPS];
	struct kpmc_histogram *wide;	/* recent whole counts, once those are large */
	union {
		struct {		/* from its allocation until it is in its slot */
			struct list_head node;
			struct __kpmc_slot *slot;
		};
		struct rcu_head rcu;	/* once it has left that */
	};

	const void *busy __aligned(64);	/* not NULL while a call is being added */
	s64 limit;			/* the lesser of event[0].max and @threshold */
	u64 ops;
	struct kpmc_record_event event[];	/* then a histogram for each, then a peak */
};

/* The hot path knows @nr_events as a constant. */
static __always_inline struct kpmc_short_histogram *
kpmc_record_histograms(struct kpmc_record *record, unsigned int nr_events)
{
	return (struct kpmc_short_histogram *)&record->event[nr_events];
}

/* For each event, the highest sum that a reader has seen. Under kpmc_mutex. */
static inline s64 *kpmc_record_peaks(struct kpmc_record *record)
{
	return (s64 *)(kpmc_record_histograms(record, record->nr_events) + record->nr_events);
}

/* A bucket's whole count, under kpmc_mutex. */
static inline u64 kpmc_record_count(struct kpmc_record *record, unsigned int event,
				    unsigned int bucket)
{
	u32 low = READ_ONCE(kpmc_record_histograms(record, record->nr_events)[event].count[bucket]);
	u64 earlier = record->wide ? record->wide[event].count[bucket] : 0;

	return earlier + (u32)(low - earlier);
}

static inline bool kpmc_record_has_calls(const struct kpmc_record *record)
{
	return READ_ONCE(record->event[0].min) != S64_MAX;
}

/* Measuring is not worth a process's life, so these allocations never start the OOM killer. */
#define KPMC_GFP (GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/* Stands in where a slot has no record. It is stopped, and nothing writes to it. */
extern struct kpmc_record kpmc_no_record;

/* The slot of a region that has none of its own. It never has a record. */
DECLARE_PER_CPU(struct __kpmc_slot, kpmc_no_slot);

/* The bytes that kpmc_record_alloc() takes. */
size_t kpmc_record_size(unsigned int nr_events);

/* Returns an empty, stopped record near @cpu, to be freed with kvfree(); NULL without memory. */
struct kpmc_record *kpmc_record_alloc(unsigned int nr_events, unsigned int cpu);

/* The shape in which spans read @set. */
enum kpmc_shape kpmc_record_shape(const struct kpmc_set *set);

/* The next four need kpmc_mutex. A latency region's record is started without a @set. */
void kpmc_record_start(struct kpmc_record *record, u32 generation,
		       const struct kpmc_options *options, const struct kpmc_set *set,
		       const struct kpmc_costs *costs);

/* Spans are now dropped: for want of a counter if they have this @generation. */
void kpmc_record_stop(struct kpmc_record *record, u32 generation);

/* The record must be stopped. Spans may use its old filter for another grace period. */
void kpmc_record_set_filter(struct kpmc_record *record, const struct kpmc_filter *filter);

/* Empty a record that has been stopped for a grace period. */
void kpmc_record_clear(struct kpmc_record *record);

static __always_inline void kpmc_record_set_threshold(struct kpmc_record *record, s64 threshold)
{
	WRITE_ONCE(record->threshold, threshold);
	WRITE_ONCE(record->limit, min(READ_ONCE(record->event[0].max), threshold));
}

/* The rest runs on the record's CPU, with preemption off. */

static __always_inline struct kpmc_record *kpmc_record_here(struct __kpmc_slot __percpu *slot)
{
	return READ_ONCE(raw_cpu_ptr(slot)->record);
}

/* The record's generation if it is started, or else 0. */
static __always_inline u32 kpmc_record_live(const struct kpmc_record *record)
{
	/* Pairs with the release in kpmc_record_start(). */
	return smp_load_acquire(&record->live);
}

static __always_inline void kpmc_record_drop(struct __kpmc_slot __percpu *slot,
					     enum kpmc_drop reason)
{
	struct kpmc_record *record = kpmc_record_here(slot);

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
 * Whether to measure a call on a started record. Only calls that its filter @passes
 * count towards a sample. The gap to the next sample is uniform in [0, 2 * (sample - 1)],
 * so that it is in step with no period of the code's.
 */
static __always_inline bool kpmc_record_samples(struct kpmc_record *record, bool passes)
{
	u32 skip = READ_ONCE(record->skip);
	u32 unwanted = skip + !passes;

	/* One branch for both causes, since one cost is calibrated for both. */
	OPTIMIZER_HIDE_VAR(unwanted);
	if (unwanted) {
		WRITE_ONCE(record->skip, skip - passes);
		return false;
	}
	WRITE_ONCE(record->skip, kpmc_record_random(record, 2 * record->options.sample - 1));
	return true;
}

/* Whether a call is neither a new minimum or maximum, nor above the record's threshold. */
static __always_inline bool kpmc_record_covers(const struct kpmc_record *record, const s64 *net,
					       unsigned int nr)
{
	bool covers = true;
	unsigned int i;

	kpmc_for_each(i, nr) {
		kpmc_require(covers, net[i] >= record->event[i].min);
		kpmc_require(covers, net[i] <= (i ? record->event[i].max : record->limit));
	}
	return covers;
}

/*
 * Returns false if this has interrupted the adding of another call. One that interrupts
 * this before the store has finished by then. That costs less than an atomic instruction
 * for each field.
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

/* Between those two: have the record's range take in a call. Any call takes equally long. */
static __always_inline void kpmc_record_widen(struct kpmc_record *record, const s64 *net,
					      unsigned int nr)
{
	unsigned int i;

	for (i = 0; i < nr; i++) {
		struct kpmc_record_event *event = &record->event[i];

		WRITE_ONCE(event->min, min(event->min, net[i]));
		WRITE_ONCE(event->max, max(event->max, net[i]));
	}
	record->limit = min(record->event[0].max, READ_ONCE(record->threshold));
}

/* Between those two: add a call that counted @net in @nr events, and is within the range. */
static __always_inline void kpmc_record_add(struct kpmc_record *record, const s64 *net,
					    unsigned int nr, unsigned long ops)
{
	struct kpmc_short_histogram *histogram = kpmc_record_histograms(record, nr);
	unsigned int i;

	record->ops += ops;
	kpmc_for_each(i, nr)
		record->event[i].sum += net[i];
	kpmc_for_each(i, nr)
		histogram[i].count[kpmc_histogram_bucket(net[i])]++;
}

#endif
