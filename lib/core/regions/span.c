// SPDX-License-Identifier: GPL-2.0
/*
 * The hot path. A real processor runs what it can side by side, so the order of
 * things matters more than their number:
 *
 *	begin	find the record, mark the counters, FENCE, read, check, FENCE
 *		the measured code
 *	end	FENCE, read, check, record
 *
 * The first fence keeps kpmc's cache misses out of the reading. The two around
 * the measured code keep it from hiding any of kpmc's work, which calibration
 * would subtract all the same. The end reads before it looks at the record or at
 * perf's events, since the measured code may have pushed them out of the cache.
 * A lap is an end and a begin, so that its recording falls into neither stage.
 *
 * Each step is written once, for a constant @path, and compiled for each fast
 * path. It handles the common case itself, and leaves all others to slow.c.
 */
#include <linux/kprobes.h>
#include <linux/preempt.h>
#include <linux/timekeeping.h>

#include "core/regions/span.h"

#define MAX_EVENTS	KPMC_MAX_FAST_EVENTS
#define MAX_PAIRS	(MAX_EVENTS / 2)

/* What is read at the end of a span or of a stage. */
struct reading {
	u64 raw[MAX_EVENTS];
	unsigned long cpu;
	u64 *cpu_overhead;
	u64 overhead[MAX_PAIRS];	/* what that held */
	u64 inside[MAX_PAIRS];		/* and how much of it is new */
};

static __always_inline bool is_clock(enum kpmc_path path)
{
	return path == KPMC_PATH_TICKS || path == KPMC_PATH_KTIME;
}

static __always_inline unsigned int nr_events(enum kpmc_path path)
{
	if (path == KPMC_PATH_DEFAULT)
		return 2;
	return is_clock(path) ? 1 : path - KPMC_PATH_RAW1 + 1;
}

static __always_inline u64 read_clock(enum kpmc_path path)
{
	return path == KPMC_PATH_TICKS ? kpmc_arch_ticks() : ktime_get_mono_fast_ns();
}

static __always_inline bool is_checked(u64 stamp, enum kpmc_path path)
{
	return path != KPMC_PATH_DEFAULT && unlikely(stamp & KPMC_STAMP_CHECKED);
}

static __always_inline void fence_measured_code(enum kpmc_path path)
{
	if (!__KPMC_CALLER_FENCES)
		kpmc_fence_unless_relaxed(path != KPMC_PATH_DEFAULT);
}

static __always_inline void get_counters(const struct kpmc_record *record,
					 struct perf_event **counter, unsigned int nr)
{
	unsigned int i;

	kpmc_for_each(i, nr)
		counter[i] = kpmc_stat(record, counter, i);
	kpmc_for_each(i, nr / 2)
		kpmc_load_pair(counter[2 * i], counter[2 * i + 1]);
}

/* Add a step's calibrated cost to @overhead, a copy of the CPU's, and store that back. */
static __always_inline void charge(u64 *cpu_overhead, u64 *overhead,
				   const struct kpmc_record *record, enum kpmc_cost cost,
				   unsigned int nr)
{
	unsigned int i;

	kpmc_for_each(i, kpmc_nr_pairs(nr))
		overhead[i] += record->pair[i].cost[cost];
	kpmc_for_each(i, kpmc_nr_pairs(nr))
		cpu_overhead[i] = overhead[i];
}

/*
 * Take the first readings of a span or of a stage. If a lap has just found the span
 * @in_order, what that says of its task and counters still stands. This turns
 * preemption on.
 */
static __always_inline void start(struct kpmc_span *span, struct kpmc_record *record,
				  struct kpmc_record * __percpu *records, u64 stamp,
				  unsigned long cpu, bool in_order, enum kpmc_path path)
{
	struct perf_event *counter[MAX_EVENTS] __kpmc_uninitialized;
	u64 overhead[MAX_PAIRS] __kpmc_uninitialized;
	bool frozen = KPMC_ARCH_CAN_FREEZE && !is_clock(path);
	unsigned long flags = frozen ? kpmc_arch_freeze() : 0;
	u64 *cpu_overhead = record->cpu_overhead;
	unsigned int i, nr = nr_events(path);

	kpmc_for_each(i, kpmc_nr_pairs(nr))
		overhead[i] = cpu_overhead[i];
	charge(cpu_overhead, overhead, record, KPMC_COST_START, nr);
	if (!is_clock(path))
		kpmc_stopwatch_start(&span->stopwatch, current->stime);
	if (!KPMC_ARCH_CAN_FREEZE && in_order)
		span->stamp = stamp;
	else
		kpmc_span_note(records, span, stamp, cpu, cpu_overhead);
	if (frozen)
		kpmc_for_each(i, kpmc_nr_pairs(nr))
			span->overhead[i] = overhead[i];
	if (is_checked(stamp, path))
		span->interrupts = kpmc_arch_interrupts();

	if (is_clock(path)) {
		kpmc_fence();
		kpmc_mark(&span->marks, start, 0) = read_clock(path);
		barrier();
	} else {
		get_counters(record, counter, nr);
		if (unlikely(!kpmc_marks_start_frozen(&span->marks, counter, nr, in_order,
						      path != KPMC_PATH_DEFAULT)))
			kpmc_span_set_unread(span);
	}

	/* Spans in an interrupt before the read are not in the reading, so must not come off. */
	if (frozen)
		kpmc_arch_thaw(flags);
	else
		kpmc_for_each(i, kpmc_nr_pairs(nr))
			span->overhead[i] = cpu_overhead[i];
	preempt_enable_notrace();
	fence_measured_code(path);
}

/*
 * Take the last readings and turn preemption off. For the same reason as above, the
 * overhead is noted before the read. Returns false if this CPU cannot read them.
 */
static __always_inline bool read_stop(struct kpmc_span *span, unsigned long span_cpu,
				      struct reading *r, enum kpmc_path path)
{
	bool needs_cpu = KPMC_ARCH_LOCAL_INDEX && !is_clock(path);
	unsigned int i, nr = nr_events(path);

	fence_measured_code(path);
	if (needs_cpu) {
		preempt_disable_notrace();
		r->cpu = kpmc_arch_cpu();
		if (!kpmc_can_read_here(span_cpu, r->cpu))
			return false;
	}

	r->cpu_overhead = span->cpu_overhead;
	kpmc_for_each(i, kpmc_nr_pairs(nr)) {
		r->overhead[i] = r->cpu_overhead[i];
		r->inside[i] = span->overhead[i];
	}
	if (is_clock(path)) {
		barrier();
		r->raw[0] = read_clock(path);
	} else {
		kpmc_marks_read(&span->marks, r->raw, nr);
	}

	/* What follows cannot add cycles or retire before the read, but it could miss a cache. */
	if (path != KPMC_PATH_DEFAULT && !is_clock(path)) {
		kpmc_fence();
		/* Now, so that longer lists need not keep them in registers. */
		kpmc_for_each(i, nr)
			kpmc_span_handover(span, i) = r->raw[i];
	}
	kpmc_for_each(i, kpmc_nr_pairs(nr))
		r->inside[i] = r->overhead[i] - r->inside[i];

	/* If the task was preempted just now, its count of switches shows that. */
	if (!needs_cpu) {
		preempt_disable_notrace();
		r->cpu = kpmc_arch_cpu();
	}
	return true;
}

/* Leave in the span what the slow path needs of @r. */
static __always_inline void hand_over(struct kpmc_span *span, const struct reading *r,
				      enum kpmc_path path)
{
	unsigned int i, nr = nr_events(path);

	if (path == KPMC_PATH_DEFAULT || is_clock(path))
		kpmc_for_each(i, nr)
			kpmc_span_handover(span, i) = r->raw[i];
	kpmc_for_each(i, kpmc_nr_pairs(nr))
		span->overhead[i] = r->inside[i];
}

/* Whether perf has left the counters alone. Then they have counted @delta. */
static __always_inline bool count_events(const struct kpmc_span *span,
					 const struct kpmc_record *record, const struct reading *r,
					 s64 *delta, enum kpmc_path path)
{
	struct perf_event *counter[MAX_EVENTS] __kpmc_uninitialized;
	unsigned int i, nr = nr_events(path);

	get_counters(record, counter, nr);
	if (!kpmc_marks_untouched(&span->marks, counter, nr)) {
		if (path == KPMC_PATH_DEFAULT)
			return false;

		/* Load all again, so that the common case need not keep it in registers. */
		barrier();
		get_counters(record, counter, nr);
		if (!kpmc_marks_held(&span->marks, r->raw, counter, nr))
			return false;
	}
	kpmc_for_each(i, nr)
		delta[i] = kpmc_arch_short_delta(kpmc_mark(&span->marks, start, i), r->raw[i]);
	return true;
}

/*
 * Charge for this step, and set @net to the count since the last boundary, less
 * kpmc's share. Returns false if anything is unusual.
 */
static __always_inline bool measure(const struct kpmc_span *span, const struct kpmc_record *record,
				    struct reading *r, s64 *net, enum kpmc_cost cost,
				    enum kpmc_cost floor, enum kpmc_path path)
{
	u64 share[MAX_PAIRS] __kpmc_uninitialized;
	unsigned int i, nr = nr_events(path);
	u64 all = 0;
	bool usual;

	kpmc_for_each(i, kpmc_nr_pairs(nr))
		share[i] = r->inside[i] + record->pair[i].cost[floor];
	charge(r->cpu_overhead, r->overhead, record, cost, nr);

	usual = is_clock(path) || kpmc_stopwatch_is_young(&span->stopwatch);
	usual &= kpmc_span_kept_cpu(span);
	if (unlikely(!usual))
		return false;

	if (is_clock(path))
		net[0] = r->raw[0] - kpmc_mark(&span->marks, start, 0);
	else if (!count_events(span, record, r, net, path))
		return false;
	if (path == KPMC_PATH_TICKS)
		net[0] = kpmc_clock_ns(net[0], record->tick_scale);

	kpmc_for_each(i, nr) {
		all |= net[i];
		net[i] -= kpmc_overhead_of(share[i / 2], i);
	}
	/* Where counters are narrow, the stopwatch has ruled this out. */
	return (KPMC_ARCH_NARROW && !is_clock(path)) || likely(all < KPMC_OVERHEAD_LIMIT);
}

static __always_inline bool is_believable(const struct kpmc_record *record, const s64 *net,
					  enum kpmc_cost floor, enum kpmc_path path)
{
	unsigned int i;

	kpmc_for_each(i, nr_events(path))
		if (!is_clock(path) && net[i] < kpmc_record_least(record, floor, i))
			return false;
	return true;
}

/* Whether the options have nothing to say, and the PMU cannot have been paused. */
static __always_inline bool passes_checks(const struct kpmc_span *span,
					  const struct kpmc_record *record, const s64 *net,
					  unsigned int nr)
{
	bool counted = false;
	unsigned int i;

	if (record->options.clean && span->interrupts != kpmc_arch_interrupts())
		return false;
	if (record->options.tail && net[0] > (s64)record->options.tail)
		return false;
	kpmc_for_each(i, nr)
		counted |= net[i] > 0;
	return counted || record->set->steady || !(in_hardirq() || in_nmi());
}

/* Add a call to @row, unless it is busy or a counter may have stood still. */
static __always_inline bool add_call(struct kpmc_record *row, const s64 *net, unsigned long ops,
				     enum kpmc_cost floor, enum kpmc_path path)
{
	unsigned int i, nr = nr_events(path);

	if (!kpmc_record_enter(row))
		return false;

	if (!kpmc_record_covers(row, net, nr)) {
		barrier();	/* as in count_events() */
		if (!is_believable(row, net, floor, path)) {
			kpmc_record_leave(row);
			return false;
		}
		kpmc_for_each(i, nr)
			kpmc_record_widen(row, i, net[i]);
	}
	kpmc_record_add(row, net, nr, ops);
	kpmc_record_leave(row);
	return true;
}

/* Returns false, and records nothing, if this is not the common case. */
static __always_inline bool try_end(struct kpmc_span *span, unsigned long ops, u64 stamp,
				    struct kpmc_record *record, struct reading *r,
				    enum kpmc_path path, bool lapped)
{
	s64 net[MAX_EVENTS] __kpmc_uninitialized;
	unsigned int i, nr = nr_events(path);

	if (!measure(span, record, r, net, kpmc_end_cost(lapped), KPMC_FLOOR_END, path))
		return false;

	if (lapped) {
		if (unlikely(!is_believable(record, net, KPMC_FLOOR_END, path)))
			return false;
		kpmc_for_each(i, nr)
			net[i] += kpmc_mark(&span->marks, net, i);
	}
	if ((is_checked(stamp, path) && !passes_checks(span, record, net, nr)) ||
	    !add_call(record, net, ops, KPMC_FLOOR_END, path))
		return false;

	kpmc_for_each(i, nr)
		kpmc_mark(&span->marks, net, i) = net[i];
	kpmc_span_set_recorded(span, stamp);
	return true;
}

/* The same for the first half of a lap. */
static __always_inline bool try_lap(struct kpmc_span *span, unsigned long ops, u64 stamp,
				    struct kpmc_record * __percpu *records,
				    struct kpmc_record *record, const struct __kpmc_stage *stage,
				    struct reading *r, enum kpmc_path path)
{
	s64 net[MAX_EVENTS] __kpmc_uninitialized;
	unsigned int nr = nr_events(path);
	struct __kpmc_slot __percpu *slot;

	if (!measure(span, record, r, net, KPMC_COST_LAP, KPMC_FLOOR_LAP, path) ||
	    (is_checked(stamp, path) && !passes_checks(span, record, net, nr)))
		return false;

	if (!kpmc_find_stage(stage, record, records, &slot) ||
	    !add_call(kpmc_cpu_read(r->cpu, slot->record), net, ops, KPMC_FLOOR_LAP, path))
		return false;

	kpmc_span_add_stage(span, stamp, net, nr);
	return true;
}

static void start_other(struct kpmc_span *span, struct kpmc_record *record,
			struct kpmc_record * __percpu *records, u64 stamp);

/* These two finish what a fast path cannot, and turn preemption on. */
static noinline void __kprobes end_slowly(struct kpmc_span *span, unsigned long ops)
{
	kpmc_slow_stop(span, ops, NULL);
	preempt_enable_notrace();
}

static noinline void __kprobes lap_slowly(struct kpmc_span *span, unsigned long ops,
					  const struct __kpmc_stage *stage)
{
	u64 flags = kpmc_slow_stop(span, ops, stage);
	struct kpmc_record *record = kpmc_record_here(span->records);

	start_other(span, record, span->records, kpmc_record_stamp(record) | flags);
}

static __always_inline void end(struct kpmc_span *span, unsigned long ops,
				struct kpmc_record * __percpu *records, u64 span_stamp,
				unsigned long span_cpu, enum kpmc_path path)
{
	struct reading r __kpmc_uninitialized;
	struct kpmc_record *record;
	bool done = false;
	u64 stamp;

	if (!read_stop(span, span_cpu, &r, path))
		return end_slowly(span, ops);

	record = kpmc_cpu_read(r.cpu, *records);
	stamp = READ_ONCE(record->stamp);
	if (likely(span_stamp == stamp))
		done = try_end(span, ops, stamp, record, &r, path, false);
	else if ((KPMC_STAMP_TUNED & BIT_ULL(path)) && span_stamp == (stamp | KPMC_STAMP_LAPPED))
		done = try_end(span, ops, stamp, record, &r, path, true);

	if (unlikely(!done)) {
		hand_over(span, &r, path);
		return end_slowly(span, ops);
	}
	preempt_enable_notrace();
}

typedef void start_fn(struct kpmc_span *span, struct kpmc_record *record,
		      struct kpmc_record * __percpu *records, u64 stamp, unsigned long cpu,
		      bool in_order);

static __always_inline void lap(struct kpmc_span *span, unsigned long ops,
				struct kpmc_record * __percpu *records,
				const struct __kpmc_stage *stage, u64 stamp, start_fn *start_next,
				enum kpmc_path path)
{
	struct reading r __kpmc_uninitialized;
	struct kpmc_record *record;

	if (!read_stop(span, span->cpu, &r, path))
		return lap_slowly(span, ops, stage);

	record = kpmc_cpu_read(r.cpu, *records);
	if (unlikely((stamp & ~KPMC_STAMP_LAPS) != READ_ONCE(record->stamp) ||
		     !try_lap(span, ops, stamp, records, record, stage, &r, path))) {
		hand_over(span, &r, path);
		return lap_slowly(span, ops, stage);
	}
	start_next(span, record, records, stamp | KPMC_STAMP_LAPPED, r.cpu, true);
}

/*
 * A function each, so that no path pays for the registers or the calls of another.
 * A begin and a lap finish in the same function, so one floor is right for both.
 */
#define DEFINE_PATH(name, path)								\
static noinline void __kprobes start_##name(struct kpmc_span *span,	\
					    struct kpmc_record *record,			\
					    struct kpmc_record * __percpu *records, u64 stamp,	\
					    unsigned long cpu, bool in_order)		\
{											\
	start(span, record, records, stamp, cpu, in_order, path);			\
}											\
											\
static noinline void __kprobes end_##name(struct kpmc_span *span, unsigned long ops,	\
					  struct kpmc_record * __percpu *records,	\
					  u64 stamp, unsigned long cpu)			\
{											\
	end(span, ops, records, stamp, cpu, path);					\
}											\
											\
static noinline void __kprobes lap_##name(struct kpmc_span *span, unsigned long ops,	\
					  struct kpmc_record * __percpu *records,	\
					  const struct __kpmc_stage *stage, u64 stamp)\
{											\
	lap(span, ops, records, stage, stamp, start_##name, path);			\
}

DEFINE_PATH(default, KPMC_PATH_DEFAULT)
DEFINE_PATH(raw1, KPMC_PATH_RAW1)
DEFINE_PATH(raw2, KPMC_PATH_RAW2)
DEFINE_PATH(raw3, KPMC_PATH_RAW3)
DEFINE_PATH(raw4, KPMC_PATH_RAW4)
DEFINE_PATH(ticks, KPMC_PATH_TICKS)
DEFINE_PATH(ktime, KPMC_PATH_KTIME)

/* Go to the copy of @step for the path of @stamp, or else make the call @slow. */
#define DISPATCH(stamp, slow, step, ...) do {				\
	if (likely(kpmc_stamp_is(stamp, KPMC_PATH_DEFAULT)))		\
		step##_default(__VA_ARGS__);				\
	else if (likely(kpmc_stamp_is(stamp, KPMC_PATH_RAW4)))		\
		step##_raw4(__VA_ARGS__);				\
	else if (likely(kpmc_stamp_is(stamp, KPMC_PATH_TICKS)))		\
		step##_ticks(__VA_ARGS__);				\
	else if (kpmc_stamp_is(stamp, KPMC_PATH_RAW1))			\
		step##_raw1(__VA_ARGS__);				\
	else if (kpmc_stamp_is(stamp, KPMC_PATH_RAW2))			\
		step##_raw2(__VA_ARGS__);				\
	else if (kpmc_stamp_is(stamp, KPMC_PATH_RAW3))			\
		step##_raw3(__VA_ARGS__);				\
	else if (kpmc_stamp_is(stamp, KPMC_PATH_KTIME))			\
		step##_ktime(__VA_ARGS__);				\
	else								\
		slow;							\
} while (0)

static __always_inline void start_any(struct kpmc_span *span, struct kpmc_record *record,
				      struct kpmc_record * __percpu *records, u64 stamp,
				      unsigned long cpu)
{
	DISPATCH(stamp, kpmc_slow_start(span, record, records, stamp), start,
		 span, record, records, stamp, cpu, false);
}

static noinline void __kprobes start_other(struct kpmc_span *span, struct kpmc_record *record,
					   struct kpmc_record * __percpu *records, u64 stamp)
{
	start_any(span, record, records, stamp, kpmc_arch_cpu());
}

/*
 * This finishes in the same code as any begin, and the end finds that a span is watched
 * only after its last reading. So a gate leaves the floor as it is.
 */
static noinline void __kprobes start_gated(struct kpmc_span *span, struct kpmc_record *record,
					   struct kpmc_record * __percpu *records, u64 stamp)
{
	unsigned int verdict = kpmc_record_ask_gate(record, span);
	u64 watched = verdict & KPMC_GATE_WATCH ? KPMC_STAMP_WATCHED : 0;

	if (verdict & KPMC_GATE_MEASURE)
		return start_other(span, record, records, stamp | watched);

	if (watched) {
		span->records = records;
		span->stamp = watched;
	}
	preempt_enable_notrace();
}

static noinline void __kprobes start_diverted(struct kpmc_span *span, struct kpmc_record *record,
					      struct kpmc_record * __percpu *records, u64 stamp)
{
	struct __kpmc_slot __percpu *slot = kpmc_slot_of(records);

	if (stamp & KPMC_STAMP_GATED)
		return start_gated(span, record, records, stamp);

	raw_cpu_write(slot->skip, kpmc_record_next_skip(record));
	start_other(span, record, records, stamp);
}

void __kprobes __kpmc_begin(struct kpmc_span *span, struct __kpmc_slot __percpu *slot)
{
	struct kpmc_record *record;
	unsigned long cpu;
	unsigned int skip;
	u64 stamp;

	preempt_disable_notrace();
	cpu = kpmc_arch_cpu();
	skip = kpmc_cpu_read(cpu, slot->skip);
	if (unlikely(skip)) {
		kpmc_cpu_write(cpu, slot->skip, skip - 1);
		preempt_enable_notrace();
		return;
	}

	record = kpmc_cpu_read(cpu, slot->record);
	stamp = kpmc_record_stamp(record);
	if (likely(stamp & KPMC_STAMP_USUAL))
		start_default(span, record, &slot->record, stamp, cpu, false);
	else if (unlikely(stamp & KPMC_STAMP_DIVERTED))
		start_diverted(span, record, &slot->record, stamp);
	else
		start_any(span, record, &slot->record, stamp, cpu);
}

/* An end or a lap of a span that is on no fast path. */
static noinline void __kprobes stop_other(struct kpmc_span *span, unsigned long ops,
					  const struct __kpmc_stage *stage)
{
	/* It has been recorded already, or is not being measured. */
	if (!(span->stamp & ~KPMC_STAMP_WATCHED)) {
		if (span->stamp && !stage)
			kpmc_slow_end_unmeasured(span);
		return;
	}

	fence_measured_code(KPMC_PATH_MARKS);
	preempt_disable_notrace();
	if (stage)
		lap_slowly(span, ops, stage);
	else
		end_slowly(span, ops);
}

void __kprobes __kpmc_end(struct kpmc_span *span, unsigned long ops,
			  struct kpmc_record * __percpu *records)
{
	unsigned long cpu = span->cpu;
	u64 stamp = span->stamp;

	/* Keeps the two loads together, which makes them one instruction. */
	if (KPMC_ARCH_LOCAL_INDEX)
		OPTIMIZER_HIDE_VAR(cpu);
	DISPATCH(stamp, stop_other(span, ops, NULL), end,
		 span, ops, records, stamp, cpu);
}

void __kprobes __kpmc_lap(struct kpmc_span *span, unsigned long ops,
			  struct kpmc_record * __percpu *records,
			  const struct __kpmc_stage *stage)
{
	u64 stamp = span->stamp;

	DISPATCH(stamp, stop_other(span, ops, stage), lap,
		 span, ops, records, stage, stamp);
}
