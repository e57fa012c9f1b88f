// SPDX-License-Identifier: GPL-2.0
/*
 * A span, from its begin to its record.
 *
 *	begin	find the record, sample, note the account, mark, FENCE, read, FENCE
 *		the measured code
 *	end	FENCE, read, check, subtract, add to the record
 *	lap	an end into the stage's record, and then a begin
 *
 * A real processor runs what it can side by side, so the order of things matters more
 * than their number. The first fence keeps kpmc's cache misses out of the reading. The
 * two around the measured code keep it from hiding any of kpmc's work, which calibration
 * would subtract all the same. The end reads before it looks at the record or at perf's
 * events, since the measured code may have pushed them out of the cache.
 *
 * kpmc_span_start() and kpmc_span_stop() are compiled once for each shape of event list.
 * A span that is in any way unusual is read there too, and then finished on the *rare
 * path*. That is slower, and measures itself, so that no other span includes it.
 *
 * Each step turns preemption off, which keeps the CPU, its account and the record.
 */
#include <linux/kprobes.h>
#include <linux/preempt.h>
#include <linux/prefetch.h>
#include <linux/tick.h>

#include "core/pmu/clock.h"
#include "core/pmu/read.h"
#include "core/span/account.h"
#include "core/span/parts.h"
#include "core/span/slow.h"

/* The cache lines of code from the start of an end or a lap to its read. */
#define LINES_TO_READ (IS_ENABLED(CONFIG_X86) ? 2 : 1)

typedef void kpmc_start_fn(struct kpmc_span *span, struct kpmc_record *record, u32 generation,
			   struct kpmc_account *account);
typedef void kpmc_stop_fn(struct kpmc_span *span, unsigned long ops,
			  const struct __kpmc_stage *stage);

static kpmc_start_fn kpmc_span_start_shape;
static kpmc_stop_fn kpmc_span_stop_shape;

/* The counters that @shape reads directly. For KPMC_SHAPE_ANY, the caller knows that: @nr. */
static __always_inline unsigned int kpmc_shape_counters(enum kpmc_shape shape, unsigned int nr)
{
	if (shape == KPMC_SHAPE_DEFAULT)
		return 2;
	if (shape <= KPMC_SHAPE_FOUR)
		return shape - KPMC_SHAPE_ONE + 1;
	return shape == KPMC_SHAPE_ANY ? min_t(unsigned int, nr, KPMC_MAX_EVENTS) : 0;
}

/* The events in a list of that @shape. Where that varies, the caller knows it: @nr. */
static __always_inline unsigned int kpmc_shape_events(enum kpmc_shape shape, unsigned int nr)
{
	if (shape <= KPMC_SHAPE_FOUR)
		return kpmc_shape_counters(shape, 0);
	return shape == KPMC_SHAPE_TICKS ? 1 : min_t(unsigned int, nr, KPMC_MAX_EVENTS);
}

/* On x86 the fences around the measured code are in the caller. */
static __always_inline void kpmc_span_fence_code(enum kpmc_shape shape)
{
	if (!__KPMC_CALLER_FENCES)
		kpmc_fence(shape == KPMC_SHAPE_DEFAULT);
}

/*
 * Bring some @lines of kpmc's @code into the cache. A little of it runs between the
 * readings, and for a region that is rarely used it would come from memory there. The
 * fence waits for the load, by when the prefetches have arrived too.
 */
static __always_inline void kpmc_span_fetch(const void *code, unsigned int lines)
{
	unsigned int i;

	/* objtool takes an address inside a function for the target of an indirect jump. */
	if (lines > 1)
		OPTIMIZER_HIDE_VAR(code);
	kpmc_for_each(i, lines - 1)
		prefetch(code + (i + 1) * L1_CACHE_BYTES);
	READ_ONCE_NOCHECK(*(const unsigned long *)code);
}

/* Note all but the readings of a span or of its next stage. */
static __always_inline void kpmc_span_note(struct kpmc_span *span,
					   const struct kpmc_account *account, u32 generation,
					   enum kpmc_shape shape)
{
	span->generation = generation;
	span->shape = shape;
	span->history = account->history;
}

/*
 * Take the first readings of a span or of its next stage. @stop will take the last.
 * This is called with preemption off, and turns it on.
 */
static __always_inline void kpmc_span_start(struct kpmc_span *span, struct kpmc_record *record,
					    u32 generation, struct kpmc_account *account,
					    enum kpmc_shape shape, kpmc_stop_fn *stop)
{
	const struct kpmc_set *set = record->set;
	unsigned int i, nr = kpmc_shape_events(shape, set->nr);
	unsigned int nr_counters = kpmc_shape_counters(shape, set->nr_counters);
	u64 excluded[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	bool is_default = shape == KPMC_SHAPE_DEFAULT, idle = false;
	unsigned long flags;

	kpmc_span_fetch(__kpmc_end, LINES_TO_READ);
	kpmc_span_fetch(__kpmc_lap, LINES_TO_READ);
	/* Without a freeze, the marks are checked after the read. */
	if (!KPMC_ARCH_CAN_FREEZE)
		kpmc_span_fetch((const void *)_THIS_IP_, is_default ? 4 : 8);
	if (!is_default) {
		kpmc_span_fetch(kpmc_span_stop_shape, 2);
		kpmc_span_fetch(stop, 4);
		/* A longer list also uses the account's second cache line. */
		READ_ONCE(account->excluded[nr - 1]);
	}
	kpmc_span_note(span, account, generation, shape);
	if (shape != KPMC_SHAPE_TICKS)
		kpmc_stopwatch_start(&span->stopwatch, current->stime);

	if (shape == KPMC_SHAPE_TICKS) {
		kpmc_fence(false);
		span->mark[0].raw = kpmc_arch_ticks();
		barrier();
	} else if (shape == KPMC_SHAPE_DRIVER) {
		u64 totals[KPMC_MAX_EVENTS] __kpmc_uninitialized;

		span->nr_events = nr;
		kpmc_fence(false);
		if (!kpmc_set_read_driver(set, totals))
			span->shape = KPMC_SHAPE_UNREAD;
		for (i = 0; i < nr; i++)
			span->mark[i].raw = totals[i];
	} else if (shape == KPMC_SHAPE_ANY) {
		span->nr_events = nr;
		span->nr_counters = nr_counters;
		span->has_clock = set->clocks;
		if (set->clocks && nr_counters < KPMC_MAX_EVENTS) {
			/* Once to bring the clock's data into the cache. */
			ktime_get_mono_fast_ns();
			kpmc_fence(false);
			span->mark[nr_counters].raw = ktime_get_mono_fast_ns();
		}
	}

	if (nr_counters) {
		flags = kpmc_arch_freeze();
		if (unlikely(!kpmc_marks_take(span->mark, set->counter, nr_counters,
					      is_default ? &idle : NULL)))
			span->shape = KPMC_SHAPE_UNREAD;
		else if (is_default)
			span->idle = idle;
	}
	/* Spans in an interrupt before the read are not in the reading, so must not come off. */
	kpmc_for_each(i, nr)
		excluded[i] = account->excluded[i];
	kpmc_for_each(i, nr)
		span->excluded[i] = excluded[i];
	if (nr_counters)
		kpmc_arch_thaw(flags);

	preempt_enable_notrace();
	kpmc_span_fence_code(shape);
}

/*
 * Take the last readings. This looks at nothing but the span and the account, unless the
 * PMU's driver is needed. Returns false if this CPU cannot take them.
 */
static __always_inline bool kpmc_span_read(const struct kpmc_span *span,
					   const struct kpmc_account *account,
					   struct __kpmc_reading *r, enum kpmc_shape shape)
{
	unsigned int nr_counters = kpmc_shape_counters(shape, span->nr_counters);
	unsigned int i, nr = kpmc_shape_events(shape, span->nr_events);

	if (KPMC_ARCH_LOCAL_INDEX && nr_counters &&
	    unlikely(span->history.core_type != account->history.core_type))
		return false;

	/* Spans in an interrupt after the read are not in the reading, so must not come off. */
	kpmc_for_each(i, nr)
		r->excluded[i] = account->excluded[i];
	barrier();

	if (shape == KPMC_SHAPE_TICKS) {
		r->raw[0] = kpmc_arch_ticks();
	} else if (shape == KPMC_SHAPE_DRIVER) {
		const struct kpmc_record *record = kpmc_record_here(span->slot);

		return kpmc_record_live(record) == span->generation &&
		       kpmc_set_read_driver(record->set, r->raw);
	} else {
		kpmc_marks_read(span->mark, r->raw, nr_counters);
		/* What follows adds no cycle or instruction to the read, but may miss a cache. */
		if (shape != KPMC_SHAPE_DEFAULT)
			kpmc_fence(false);
		if (shape == KPMC_SHAPE_ANY && span->has_clock && nr_counters < KPMC_MAX_EVENTS)
			r->raw[nr_counters] = ktime_get_mono_fast_ns();
	}
	return true;
}

/*
 * Set @delta to what each event has counted since the span's first readings. Returns
 * false if perf has touched a counter, or if one may have wrapped or stood still.
 */
static __always_inline bool kpmc_span_count(const struct kpmc_span *span,
					    const struct kpmc_set *set,
					    const struct __kpmc_reading *r, s64 *delta,
					    enum kpmc_shape shape)
{
	unsigned int n, nr_counters = kpmc_shape_counters(shape, span->nr_counters);
	unsigned int still = 0, all = 0, paused;
	s64 signs = 0;

	if (shape == KPMC_SHAPE_TICKS) {
		s64 ticks = r->raw[0] - span->mark[0].raw;

		delta[0] = kpmc_clock_ns(ticks, set->tick_scale);
		return likely(ticks >= 0);
	}
	if (unlikely(!kpmc_stopwatch_is_young(&span->stopwatch)))
		return false;

	if (shape == KPMC_SHAPE_DEFAULT) {
		bool counted = kpmc_marks_untouched(span->mark, set->counter, 2);

		kpmc_for_each(n, 2) {
			delta[n] = kpmc_arch_short_delta(span->mark[n].raw, r->raw[n]);
			kpmc_require(counted, delta[n] > 0);
		}
		return likely(counted);
	}

	if (unlikely(!kpmc_marks_cover(span->mark, r->raw, set->counter, nr_counters)))
		return false;
	if (shape == KPMC_SHAPE_ANY) {
		kpmc_for_each(n, KPMC_MAX_EVENTS)
			delta[n] = 0;
		if (set->clocks && nr_counters < KPMC_MAX_EVENTS)
			delta[__ffs(set->clocks)] = r->raw[nr_counters] -
						    span->mark[nr_counters].raw;
	}
	kpmc_for_each(n, nr_counters) {
		unsigned int i = shape == KPMC_SHAPE_ANY ? set->position[n] : n;

		delta[i] = kpmc_arch_short_delta(span->mark[n].raw, r->raw[n]);
		signs |= delta[i];
		still |= !delta[i] << i;
		all |= BIT(i);
	}
	/*
	 * A driver pauses its PMU only in its interrupt handler. One cost is calibrated for
	 * all contexts, so there must be no branch on that.
	 */
	paused = (bool)(in_hardirq() | in_nmi()) & (still == all);
	OPTIMIZER_HIDE_VAR(paused);
	return likely(signs >= 0 && !(still & (set->steady | -paused)));
}

/* The slot of the stage that a lap names, or NULL if the span's region has no such stage. */
static __always_inline struct __kpmc_slot __percpu *
kpmc_span_stage_slot(const struct kpmc_span *span, const struct kpmc_record *record,
		     const struct __kpmc_stage *stage)
{
	while (unlikely(stage->parent != record->descriptor)) {
		stage = stage->next;
		if (!stage)
			return NULL;
	}
	return (void __percpu *)span->slot + stage->offset;
}

/* Add an ordinary span or stage to its record. Returns false, and adds nothing, for others. */
static __always_inline bool kpmc_span_record(struct kpmc_span *span, unsigned long ops,
					     const struct __kpmc_stage *stage,
					     const struct kpmc_account *account,
					     struct kpmc_record *record,
					     const struct __kpmc_reading *r, enum kpmc_shape shape)
{
	unsigned int i, nr = kpmc_shape_events(shape, span->nr_events);
	s64 net[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	struct kpmc_record *row = record;
	const s32 *floor;
	bool usual;

	/* The span has seen this generation start, so the record's contents need no barrier. */
	usual = READ_ONCE(record->live) == span->generation;
	kpmc_require(usual, !span->unusual);
	kpmc_require(usual, account->history.id == span->history.id);
	kpmc_require(usual, account->history.disturbances == span->history.disturbances);
	if (unlikely(!usual) || !kpmc_span_count(span, record->set, r, net, shape))
		return false;

	floor = record->costs->of[stage ? KPMC_FLOOR_LAP : KPMC_FLOOR_END];
	kpmc_for_each(i, nr)
		net[i] -= r->excluded[i] - span->excluded[i] + floor[i];

	if (stage) {
		struct __kpmc_slot __percpu *slot = kpmc_span_stage_slot(span, record, stage);

		if (unlikely(!slot))
			goto covered;
		row = kpmc_record_here(slot);
		if (unlikely(row == &kpmc_no_record))
			goto covered;
	} else {
		kpmc_for_each(i, nr)
			net[i] += span->net[i];
	}

	if (unlikely(record->options.clean) && span->interrupts != kpmc_arch_interrupts())
		goto covered;
	if (unlikely(!kpmc_record_covers(row, net, nr)) || !kpmc_record_enter(row))
		goto covered;
	kpmc_record_add(row, net, nr, ops);
	kpmc_record_leave(row);

	kpmc_for_each(i, nr)
		span->net[i] = stage ? span->net[i] + net[i] : net[i];
	/* The marks are of no more use, and the stage may have to be logged as a part. */
	if (stage)
		kpmc_for_each(i, nr)
			span->last.raw[i] = net[i];
	return true;

covered:
	/* The readings are good. What perf does to the counters from now on must not spoil them. */
	span->is_covered = true;
	return false;
}

/* What the rare path has found out about a span or a stage. */
struct kpmc_outcome {
	enum kpmc_drop reason;
	bool has_own;
	u64 own[KPMC_MAX_EVENTS];	/* the task's own counts at the last readings */
	s64 net[KPMC_MAX_EVENTS];
	u64 off_cpu;
	bool interrupted;
	int open;			/* spans around it */
};

/*
 * Work out the 64-bit totals at the first and at the last readings of a span that is
 * read directly. @covered says that its marks still hold.
 *
 * Otherwise perf has read, reloaded or moved a counter, or the span has changed its CPU.
 * That takes new marks and a second reading. The first reading is nearer to the measured
 * code, and is still used if it lies between the new marks and the second.
 */
static bool __kprobes kpmc_span_totals(const struct kpmc_span *span, const struct kpmc_set *set,
				       const struct __kpmc_reading *r, bool covered, u64 *first,
				       u64 *last)
{
	struct __kpmc_mark now[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	unsigned int n;

	if (!covered && !kpmc_set_mark(set, now))
		return false;

	for (n = 0; n < set->nr_counters; n++) {
		const struct perf_event *event = set->counter[n];
		const struct __kpmc_mark *mark = &span->mark[n];
		u64 mask = kpmc_arch_mask(event), raw = r->raw[n];
		unsigned int i = set->position[n];

		first[i] = kpmc_mark_total(mark, event, mark->raw);
		if (covered) {
			last[i] = first[i] + ((raw - mark->raw) & mask);
			continue;
		}
		if (now[n].selector != mark->selector ||
		    ((now[n].raw - raw) & mask) > ((now[n].raw - now[n].prev) & mask))
			raw = now[n].raw;
		last[i] = kpmc_mark_total(&now[n], event, raw);
	}

	if (set->clocks) {
		u64 from = span->mark[n].raw, to = r->raw[n], scale = set->tick_scale;

		first[__ffs(set->clocks)] = scale ? kpmc_clock_ns(from, scale) : from;
		last[__ffs(set->clocks)] = scale ? kpmc_clock_ns(to, scale) : to;
	}
	return true;
}

/*
 * Measure a span whose readings @r are of the started @record's set. This fills in
 * @outcome, but for the floor, and returns why the counts cannot be trusted.
 */
static enum kpmc_drop __kprobes kpmc_span_recount(const struct kpmc_span *span,
						  const struct kpmc_account *account,
						  const struct kpmc_record *record,
						  const struct __kpmc_reading *r,
						  struct kpmc_outcome *outcome)
{
	u64 switches = account->history.switches - span->history.switches;
	bool stayed = account->history.id == span->history.id && !switches;
	u64 first[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	u64 last[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	const struct kpmc_set *set = record->set;
	bool may_wrap, overflowed, covered = false;
	unsigned int i;

	/* Up to a tick of each turn on a CPU may be missing from the task's CPU time. */
	may_wrap = set->nr_counters &&
		   kpmc_stopwatch_allows_wrap(&span->stopwatch, current->stime + outcome->off_cpu +
								switches * TICK_NSEC);
	/* Before the marks: a handler that clears this changes them. */
	overflowed = may_wrap && set->direct && kpmc_arch_overflow_pending();
	barrier();

	kpmc_for_each(i, KPMC_MAX_EVENTS) {
		first[i] = span->shape == KPMC_SHAPE_DRIVER ? span->mark[i].raw : 0;
		last[i] = span->shape == KPMC_SHAPE_DRIVER ? r->raw[i] : 0;
	}
	if (span->shape != KPMC_SHAPE_DRIVER) {
		unsigned int nr = kpmc_shape_counters(KPMC_SHAPE_ANY, set->nr_counters);

		covered = span->is_covered ||
			  (stayed && kpmc_marks_cover(span->mark, r->raw, set->counter, nr));
		if (!kpmc_span_totals(span, set, r, covered, first, last))
			return KPMC_DROP_COUNTER_LOST;
	}

	for (i = 0; i < set->nr; i++) {
		outcome->own[i] = last[i] - r->excluded[i];
		outcome->net[i] = last[i] - first[i];
	}
	outcome->has_own = true;

	if (may_wrap && (overflowed || !covered))
		return KPMC_DROP_TOO_LONG;
	if (record->options.clean && span->interrupts != kpmc_arch_interrupts())
		return KPMC_DROP_INTERRUPTED;
	if (stayed && kpmc_set_stood_still(set, outcome->net))
		return KPMC_DROP_COUNTER_LOST;

	for (i = 0; i < set->nr; i++) {
		/* On one CPU, a total only goes back if its counter has wrapped unseen. */
		if (stayed && outcome->net[i] < 0)
			return KPMC_DROP_TOO_LONG;
		outcome->net[i] -= r->excluded[i] - span->excluded[i];
	}
	return KPMC_DROP_NONE;
}

/* Measure a span or a stage on the rare path, or find why it must be dropped. @r may be NULL. */
static enum kpmc_drop __kprobes kpmc_span_judge(const struct kpmc_span *span,
						const struct kpmc_account *account,
						const struct kpmc_record *record,
						const struct __kpmc_reading *r,
						struct kpmc_outcome *outcome)
{
	enum kpmc_drop reason = KPMC_DROP_COUNTER_LOST;
	u32 live = kpmc_record_live(record);

	outcome->off_cpu = account->history.off_cpu - span->history.off_cpu;
	outcome->interrupted = account->history.interrupts != span->history.interrupts;
	if (r && live == span->generation && span->shape == record->shape)
		reason = kpmc_span_recount(span, account, record, r, outcome);

	if (record->shape == KPMC_SHAPE_LATENCY)
		return KPMC_DROP_MISUSED;
	if (!span->generation || span->generation != READ_ONCE(record->generation))
		return KPMC_DROP_RESTARTED;
	if (span->history.id != account->history.id ||
	    (outcome->off_cpu && (!record->options.follow || record->options.clean)))
		return KPMC_DROP_SWITCHED;
	if (span->history.switches < account->lost_at)
		return KPMC_DROP_COUNTER_LOST;
	return reason;
}

/* On the rare path: log a span or a stage as a part. It has no @slot if it was not recorded. */
static void __kprobes kpmc_span_log(struct __kpmc_slot __percpu *slot, u32 level, const s64 *net)
{
	struct kpmc_account *account = kpmc_account_here();
	struct kpmc_parts *log = READ_ONCE(account->parts);

	if (level == kpmc_span_level(0))
		account->nr_parts = 0;
	else if (log)
		kpmc_parts_add(account, log, (__force unsigned long)slot, level, net);
}

/* Add any call to @row, which waited for @off_cpu nanoseconds. */
static noinline enum kpmc_drop __kprobes kpmc_span_add(struct kpmc_record *row, const s64 *net,
						       unsigned long ops, u64 off_cpu)
{
	unsigned int nr = kpmc_shape_events(KPMC_SHAPE_ANY, row->nr_events);

	if (!kpmc_record_enter(row))
		return KPMC_DROP_NESTED;
	kpmc_record_widen(row, net, nr);
	kpmc_record_add(row, net, nr, ops);
	row->off_cpu.calls += !!off_cpu;
	row->off_cpu.sum += off_cpu;
	row->off_cpu.max = max(row->off_cpu.max, off_cpu);
	kpmc_record_leave(row);
	return KPMC_DROP_NONE;
}

/* Record or drop a stage. If it is dropped, so is the whole span, but not its later stages. */
static void __kprobes kpmc_span_end_stage(struct kpmc_span *span, unsigned long ops,
					  const struct __kpmc_stage *stage,
					  const struct kpmc_record *record,
					  const struct kpmc_outcome *outcome)
{
	enum kpmc_drop reason = outcome->reason;
	struct __kpmc_slot __percpu *slot = NULL;
	unsigned int i;

	if (record->descriptor)
		slot = kpmc_span_stage_slot(span, record, stage);
	if (!slot && !reason)
		reason = KPMC_DROP_MISUSED;

	if (reason) {
		span->spoiled = reason;
	} else {
		for (i = 0; i < record->nr_events; i++)
			span->net[i] += outcome->net[i];
		if (outcome->off_cpu) {
			span->off_cpu = outcome->off_cpu + (span->has_waited ? span->off_cpu : 0);
			span->has_waited = true;
		}
		reason = kpmc_span_add(kpmc_record_here(slot), outcome->net, ops, outcome->off_cpu);
	}
	span->was_interrupted |= outcome->interrupted;

	if (!reason)
		kpmc_slow_check(kpmc_record_here(slot), &(struct kpmc_finished) {
			span, outcome->net, outcome->off_cpu, ops, true, outcome->interrupted,
			kpmc_span_level(outcome->open + 1),
		});
	else if (slot)
		kpmc_record_drop(slot, reason);
	kpmc_span_log(reason ? NULL : slot, kpmc_stage_level(outcome->open + 1), outcome->net);
}

/* Record or drop a whole span, and close it. */
static void __kprobes kpmc_span_end_whole(struct kpmc_span *span, unsigned long ops,
					  struct kpmc_record *record, struct kpmc_outcome *outcome)
{
	enum kpmc_drop reason = span->spoiled ? span->spoiled : outcome->reason;
	u64 off_cpu = outcome->off_cpu + (span->has_waited ? span->off_cpu : 0);
	unsigned int i;

	if (!reason) {
		for (i = 0; i < record->nr_events; i++) {
			outcome->net[i] += span->net[i];
			span->net[i] = outcome->net[i];
		}
		reason = kpmc_span_add(record, outcome->net, ops, off_cpu);
	}
	if (reason) {
		kpmc_record_drop(span->slot, reason);
		span->slot = NULL;
	} else {
		span->shape = KPMC_SHAPE_RECORDED;
		span->kept_ns = kpmc_slow_check(record, &(struct kpmc_finished) {
			span, outcome->net, off_cpu, ops, false,
			span->was_interrupted || outcome->interrupted,
			kpmc_stage_level(outcome->open + 1),
		});
		span->is_kept = !!span->kept_ns;
	}
	kpmc_span_log(span->slot, kpmc_span_level(outcome->open), outcome->net);
}

/* Tell the region's filter that a span which it has been watching is over. */
static __always_inline void kpmc_span_unwatch(const struct kpmc_span *span,
					      const struct kpmc_record *record)
{
	const struct kpmc_filter *filter = READ_ONCE(record->options.filter);

	if (filter && filter->ended)
		filter->ended(filter, span);
}

/*
 * The rare path: end a span or a stage in any state. @r has its last readings, or is
 * NULL. After an end this turns preemption on, and returns NULL. After a lap it returns
 * the span, whose next stage the caller must start.
 */
static noinline struct kpmc_span * __kprobes
kpmc_span_stop_rare(struct kpmc_span *span, unsigned long ops, const struct __kpmc_stage *stage,
		    const struct __kpmc_reading *r)
{
	struct kpmc_record *record = kpmc_record_here(span->slot);
	struct kpmc_account *account = kpmc_account_here();
	struct kpmc_outcome outcome __kpmc_uninitialized;
	enum kpmc_cost cost = stage ? KPMC_COST_RARE_LAP : KPMC_COST_RARE_END;
	const s32 *floor;
	unsigned int i;

	outcome.has_own = false;
	outcome.reason = kpmc_span_judge(span, account, record, r, &outcome);
	if (!outcome.reason) {
		floor = record->costs->of[stage ? KPMC_FLOOR_LAP : KPMC_FLOOR_END];
		for (i = 0; i < record->nr_events; i++)
			outcome.net[i] -= floor[i];
	}
	if (span->history.id == account->history.id)
		account->open--;
	outcome.open = max(account->open, 0);
	if (span->watched && !stage)
		kpmc_span_unwatch(span, record);

	if (span->choice && record->descriptor) {
		span->slot = __kpmc_slot_at(record->descriptor, span->choice & ~__KPMC_CHOSEN);
		span->choice = 0;
		record = kpmc_record_here(span->slot);
		span->generation = kpmc_record_live(record);
		if (!span->generation && !outcome.reason)
			outcome.reason = KPMC_DROP_RESTARTED;
	}

	if (stage)
		kpmc_span_end_stage(span, ops, stage, record, &outcome);
	else
		kpmc_span_end_whole(span, ops, record, &outcome);

	span->idle = false;
	span->is_covered = false;
	if (stage && record->options.clean)
		span->interrupts = kpmc_arch_interrupts();
	if (account->open > 0 && kpmc_record_live(record)) {
		if (outcome.has_own)
			kpmc_account_rewind(account, outcome.own);
		kpmc_account_charge(account, record->costs->of[cost], account->nr_events);
	}

	if (stage) {
		account->open++;
		return span;
	}
	preempt_enable_notrace();
	return NULL;
}

/* Start the stage that follows a lap. Preemption is off. */
static noinline void __kprobes kpmc_span_restart(struct kpmc_span *span)
{
	struct kpmc_record *record = kpmc_record_here(span->slot);

	kpmc_span_start_shape(span, record, kpmc_record_live(record), kpmc_account_here());
}

/* Take the rare path, and start the next stage if there is one. Preemption is off. */
static noinline void __kprobes kpmc_span_finish(struct kpmc_span *span, unsigned long ops,
						const struct __kpmc_stage *stage,
						const struct __kpmc_reading *r)
{
	if (kpmc_span_stop_rare(span, ops, stage, r))
		kpmc_span_restart(span);
}

/* Make room in the log of parts. Then start the next stage of @span, or turn preemption on. */
static noinline void __kprobes kpmc_span_make_room(struct kpmc_span *span, bool is_lap)
{
	kpmc_parts_make_room(kpmc_account_here());
	if (is_lap)
		kpmc_span_restart(span);
	else
		preempt_enable_notrace();
}

/* Log an ordinary span or @stage, if parts are logged. Returns true if the log is now full. */
static __always_inline bool kpmc_span_log_usual(const struct kpmc_span *span,
						const struct __kpmc_stage *stage,
						struct kpmc_account *account,
						const struct kpmc_record *record, unsigned int nr)
{
	struct kpmc_parts *log = READ_ONCE(account->parts);
	struct __kpmc_slot __percpu *slot;

	if (likely(!log))
		return false;
	kpmc_account_charge(account, account->part_cost[!!stage], nr);
	if (!stage)
		return kpmc_parts_write(account, log, (__force unsigned long)span->slot,
					kpmc_span_level(account->open), span->net, nr);
	slot = kpmc_span_stage_slot(span, record, stage);
	return kpmc_parts_write(account, log, (__force unsigned long)slot,
				kpmc_stage_level(account->open), (const s64 *)span->last.raw, nr);
}

/*
 * End a span or, with a @stage, end that stage. Returns the span if its next stage has yet
 * to be started.
 *
 * A stage must start with a jump, as in a begin, or the return from there would be in its
 * reading. The compiler makes no jump while it has an array on the stack. So only the
 * shapes of a constant length @start the stage from here.
 */
static __always_inline struct kpmc_span *kpmc_span_stop(struct kpmc_span *span, unsigned long ops,
							const struct __kpmc_stage *stage,
							enum kpmc_shape shape, kpmc_start_fn *start)
{
	unsigned int i, nr = kpmc_shape_events(shape, span->nr_events);
	struct __kpmc_reading r __kpmc_uninitialized;
	bool is_read, is_constant = shape < KPMC_SHAPE_ANY;
	const struct __kpmc_slot *slot;
	struct kpmc_account *account;
	struct kpmc_record *record;
	bool is_full;

	kpmc_span_fence_code(shape);
	preempt_disable_notrace();
	account = kpmc_account_here();
	slot = raw_cpu_ptr(span->slot);
	is_read = kpmc_span_read(span, account, &r, shape);

	/* Beside the PMU's driver the rare path costs little, so that shape has no other. */
	record = READ_ONCE(slot->record);
	if (unlikely(!is_read || shape == KPMC_SHAPE_DRIVER ||
		     !kpmc_span_record(span, ops, stage, account, record, &r, shape))) {
		if (!is_constant)
			return kpmc_span_stop_rare(span, ops, stage, is_read ? &r : NULL);

		kpmc_for_each(i, nr) {
			span->last.excluded[i] = r.excluded[i];
			span->last.raw[i] = r.raw[i];
		}
		kpmc_span_finish(span, ops, stage, is_read ? &span->last : NULL);
	} else if (stage) {
		if (unlikely(account->open > 1))
			kpmc_account_charge(account, record->costs->of[KPMC_COST_LAP], nr);
		is_full = kpmc_span_log_usual(span, stage, account, record, nr);
		if (!is_constant) {
			if (is_full)
				kpmc_parts_make_room(account);
			return span;
		}
		if (is_full)
			kpmc_span_make_room(span, true);
		else
			start(span, record, span->generation, account);
	} else {
		span->shape = KPMC_SHAPE_RECORDED;
		if (likely(!--account->open)) {
			account->nr_parts = 0;
			preempt_enable_notrace();
			return NULL;
		}
		kpmc_account_charge(account, record->costs->of[KPMC_COST_END], nr);
		if (kpmc_span_log_usual(span, NULL, account, record, nr))
			kpmc_span_make_room(span, false);
		else
			preempt_enable_notrace();
	}
	return NULL;
}

/*
 * Two functions for each shape, so that none pays for the registers or the calls of
 * another. A begin and a lap finish in the same function, so one floor is right for both.
 */
#define DEFINE_SHAPE(name, shape, attributes...)						\
static attributes kpmc_stop_fn kpmc_span_stop_##name;						\
												\
static noinline void __kprobes kpmc_span_start_##name(struct kpmc_span *span,			\
						      struct kpmc_record *record,		\
						      u32 generation,				\
						      struct kpmc_account *account)		\
{												\
	kpmc_span_start(span, record, generation, account, shape, kpmc_span_stop_##name);	\
}												\
												\
static noinline __aligned(L1_CACHE_BYTES) void __kprobes					\
kpmc_span_stop_##name(struct kpmc_span *span, unsigned long ops,				\
		      const struct __kpmc_stage *stage)						\
{												\
	span = kpmc_span_stop(span, ops, stage, shape, kpmc_span_start_##name);			\
	if (span)										\
		kpmc_span_restart(span);							\
}

DEFINE_SHAPE(one, KPMC_SHAPE_ONE)
DEFINE_SHAPE(two, KPMC_SHAPE_TWO)
DEFINE_SHAPE(three, KPMC_SHAPE_THREE)
DEFINE_SHAPE(four, KPMC_SHAPE_FOUR)
DEFINE_SHAPE(ticks, KPMC_SHAPE_TICKS)
/* These two have arrays on the stack, for which KASAN would put code after the last jump. */
DEFINE_SHAPE(any, KPMC_SHAPE_ANY, __no_sanitize_address)
DEFINE_SHAPE(driver, KPMC_SHAPE_DRIVER, __no_sanitize_address)

/* The default shape is stopped by __kpmc_end() and __kpmc_lap() themselves. */
static noinline void __kprobes kpmc_span_start_default(struct kpmc_span *span,
						       struct kpmc_record *record, u32 generation,
						       struct kpmc_account *account)
{
	kpmc_span_start(span, record, generation, account, KPMC_SHAPE_DEFAULT, NULL);
}

/* Go to the copy of @step for a @shape other than the default. An indirect jump costs more. */
#define DISPATCH(shape, step, ...) do {			\
	if ((shape) == KPMC_SHAPE_TICKS)		\
		step##_ticks(__VA_ARGS__);		\
	else if ((shape) == KPMC_SHAPE_FOUR)		\
		step##_four(__VA_ARGS__);		\
	else if ((shape) == KPMC_SHAPE_THREE)		\
		step##_three(__VA_ARGS__);		\
	else if ((shape) == KPMC_SHAPE_TWO)		\
		step##_two(__VA_ARGS__);		\
	else if ((shape) == KPMC_SHAPE_ONE)		\
		step##_one(__VA_ARGS__);		\
	else if ((shape) == KPMC_SHAPE_ANY)		\
		step##_any(__VA_ARGS__);		\
	else						\
		step##_driver(__VA_ARGS__);		\
} while (0)

/* Start a span in the shape of @record. @generation is 0 if that is stopped. */
static noinline void __kprobes kpmc_span_start_shape(struct kpmc_span *span,
						     struct kpmc_record *record, u32 generation,
						     struct kpmc_account *account)
{
	enum kpmc_shape shape = generation ? record->shape : KPMC_SHAPE_LATENCY;

	if (shape == KPMC_SHAPE_DEFAULT)
		return kpmc_span_start_default(span, record, generation, account);
	if (likely(shape != KPMC_SHAPE_LATENCY)) {
		DISPATCH(shape, kpmc_span_start, span, record, generation, account);
		return;
	}

	/* The record takes no spans now. This one stays open, so that its end counts a drop. */
	kpmc_span_note(span, account, READ_ONCE(record->generation), KPMC_SHAPE_UNREAD);
	preempt_enable_notrace();
}

/* Open a span, with nothing counted yet in @nr events. */
static __always_inline void kpmc_span_open(struct kpmc_span *span, unsigned int nr)
{
	unsigned int i;

	span->unusual = 0;
	kpmc_for_each(i, nr)
		span->net[i] = 0;
}

/* Begin a span, unless sampling or the region's @filter passes over this call. */
static __always_inline void kpmc_span_begin(struct kpmc_span *span, struct kpmc_record *record,
					    const struct kpmc_filter *filter)
{
	u32 generation = kpmc_record_live(record);
	bool measured = !filter || filter->passes(filter, span);
	struct kpmc_account *account = kpmc_account_here();
	bool watched = filter && filter->ended;

	if (generation && READ_ONCE(record->selective))
		measured = kpmc_record_samples(record, measured);
	if (unlikely(account->open) && generation)
		kpmc_account_charge(account,
				    record->costs->of[measured ? KPMC_COST_BEGIN : KPMC_COST_PASS],
				    account->nr_events);

	if (measured) {
		kpmc_span_open(span, KPMC_MAX_EVENTS);
		span->watched = watched;
		account->open++;
		if (record->options.clean)
			span->interrupts = kpmc_arch_interrupts();
		return kpmc_span_start_shape(span, record, generation, account);
	}
	if (watched)
		span->shape = KPMC_SHAPE_PASSED;
	else
		span->slot = NULL;
	preempt_enable_notrace();
}

/* This is apart because it makes a call, for which the others need not save registers. */
static noinline void __kprobes kpmc_span_begin_filtered(struct kpmc_span *span,
							struct kpmc_record *record)
{
	kpmc_span_begin(span, record, READ_ONCE(record->options.filter));
}

static noinline void __kprobes kpmc_span_begin_other(struct kpmc_span *span,
						     struct kpmc_record *record)
{
	if (READ_ONCE(record->options.filter))
		kpmc_span_begin_filtered(span, record);
	else
		kpmc_span_begin(span, record, NULL);
}

void __kprobes __kpmc_begin(struct kpmc_span *span, struct __kpmc_slot __percpu *slot)
{
	struct kpmc_account *account;
	struct kpmc_record *record;
	u32 generation;

	span->slot = slot;
	preempt_disable_notrace();
	account = kpmc_account_here();
	record = kpmc_record_here(slot);
	/* Pairs with the release in kpmc_record_start(). */
	generation = smp_load_acquire(&record->plain);
	if (unlikely(!generation))
		return kpmc_span_begin_other(span, record);

	kpmc_span_open(span, 2);
	if (unlikely(account->open))
		kpmc_account_charge(account, record->costs->of[KPMC_COST_BEGIN], 2);
	account->open++;
	/* On AMD's Zen 3 the shortcut makes a first stage read 8 cycles less than a later one. */
	if (IS_ENABLED(CONFIG_X86))
		kpmc_span_start_shape(span, record, generation, account);
	else
		kpmc_span_start_default(span, record, generation, account);
}

/* The parts of a span that is cancelled must not pass for those of the next. */
static __always_inline void kpmc_span_log_cancel(const struct kpmc_span *span,
						 struct kpmc_account *account)
{
	struct kpmc_parts *log = READ_ONCE(account->parts);

	if (account->open <= 0) {
		account->nr_parts = 0;
	} else if (unlikely(log)) {
		kpmc_parts_add(account, log, 0, kpmc_span_level(account->open), span->net);
		kpmc_account_charge(account, account->part_cost[0], account->nr_events);
	}
}

void __kprobes __kpmc_cancel(struct kpmc_span *span)
{
	bool passed = span->shape == KPMC_SHAPE_PASSED;
	struct kpmc_account *account;
	struct kpmc_record *record;
	enum kpmc_cost cost;

	if (span->shape < KPMC_SHAPE_RECORDED) {
		preempt_disable_notrace();
		account = kpmc_account_here();
		record = kpmc_record_here(span->slot);
		if (!passed && span->history.id == account->history.id) {
			account->open--;
			kpmc_span_log_cancel(span, account);
		}
		if (passed || span->watched)
			kpmc_span_unwatch(span, record);

		cost = passed ? KPMC_COST_PASSED_END : KPMC_COST_CANCEL;
		if (kpmc_record_live(record))
			kpmc_account_charge(account, record->costs->of[cost], account->nr_events);
		preempt_enable_notrace();
	}
	span->slot = NULL;
}

static noinline __aligned(L1_CACHE_BYTES) void __kprobes
kpmc_span_stop_shape(struct kpmc_span *span, unsigned long ops, const struct __kpmc_stage *stage)
{
	enum kpmc_shape shape = span->shape;

	if (likely(shape <= KPMC_SHAPE_DRIVER)) {
		DISPATCH(shape, kpmc_span_stop, span, ops, stage);
	} else if (shape == KPMC_SHAPE_UNREAD) {
		preempt_disable_notrace();
		kpmc_span_finish(span, ops, stage, NULL);
	} else if (shape == KPMC_SHAPE_PASSED && !stage) {
		__kpmc_cancel(span);
	}
}

__aligned(L1_CACHE_BYTES) void __kprobes __kpmc_end(struct kpmc_span *span, unsigned long ops)
{
	if (unlikely(span->shape != KPMC_SHAPE_DEFAULT))
		return kpmc_span_stop_shape(span, ops, NULL);
	kpmc_span_stop(span, ops, NULL, KPMC_SHAPE_DEFAULT, NULL);
}

__aligned(L1_CACHE_BYTES) void __kprobes __kpmc_lap(struct kpmc_span *span, unsigned long ops,
						    const struct __kpmc_stage *stage)
{
	if (unlikely(span->shape != KPMC_SHAPE_DEFAULT))
		return kpmc_span_stop_shape(span, ops, stage);
	kpmc_span_stop(span, ops, stage, KPMC_SHAPE_DEFAULT, kpmc_span_start_default);
}

/* This is rare, and measures what it takes. */
static noinline void __kprobes kpmc_span_keep_bytes(const struct kpmc_span *span,
						    const struct kpmc_record *record, u64 bytes)
{
	u64 own[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	struct kpmc_account *account = kpmc_account_here();
	bool enclosed = account->open && kpmc_account_read(account, own);

	kpmc_slow_add_bytes(record, span->kept_ns, bytes);
	if (enclosed)
		kpmc_account_rewind(account, own);
	kpmc_account_charge(account, record->costs->of[KPMC_COST_KEPT_BYTES], account->nr_events);
}

/* This follows an end, so that the end need not know of bytes. */
void __kprobes __kpmc_add_bytes(struct kpmc_span *span, long bytes)
{
	struct kpmc_account *account;
	struct kpmc_record *record;

	/* The span was dropped, or is being ended for a second time. */
	if (!span->slot || span->shape != KPMC_SHAPE_RECORDED)
		return;
	span->shape = KPMC_SHAPE_HAS_BYTES;

	/* The task may have moved, but any CPU's record will do unless it has been emptied. */
	preempt_disable_notrace();
	account = kpmc_account_here();
	record = kpmc_record_here(span->slot);
	if (kpmc_record_live(record) == span->generation) {
		local64_add(max(bytes, 0L), &record->bytes);
		kpmc_account_charge(account, record->costs->of[KPMC_COST_BYTES],
				    account->nr_events);
		if (unlikely(span->is_kept))
			kpmc_span_keep_bytes(span, record, max(bytes, 0L));
	}
	preempt_enable_notrace();
}
