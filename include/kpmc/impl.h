/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the macros of <kpmc/kpmc.h> expand to. Nothing named __kpmc_* is an
 * interface, and neither are the members of a span or of a stamp.
 */
#ifndef _KPMC_IMPL_H
#define _KPMC_IMPL_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/compiler.h>
#include <linux/errno.h>
#include <linux/jump_label.h>
#include <linux/limits.h>
#include <linux/math64.h>
#include <linux/module.h>
#include <linux/types.h>

/* A tree that carries kpmc decides by its configuration. Otherwise only modules can link. */
#ifndef KPMC_DISABLE
#if IS_REACHABLE(CONFIG_KPMC) || defined(KPMC_EMBEDDED) || \
	(defined(MODULE) && !defined(CONFIG_KPMC_IN_TREE))
#define __KPMC_ENABLED
#endif
#endif

/* Whether the feature with the Kconfig symbol @option is there. A private copy has none. */
#if !defined(__KPMC_ENABLED) || defined(KPMC_EMBEDDED)
#define __KPMC_HAS(option) 0
#elif defined(CONFIG_KPMC_IN_TREE)
#define __KPMC_HAS(option) IS_BUILTIN(option)
#else
#define __KPMC_HAS(option) 1
#endif

/*
 * A layout is a number that sums up the structures which a driver shares with
 * kpmc. Each file of a driver leaves a mark with the layouts that it was built
 * with, and kpmc refuses the driver unless they are its own. Raise the version
 * for a change that moves no member, such as a function's new argument.
 */
#define __KPMC_LAYOUT_VERSION	6
#define __KPMC_LAYOUT_PREFIX	"__kpmc_layout_"

/* A term of a layout. Each has its own @weight, so that two changes do not cancel. */
#define __kpmc_term(weight, value) ((u32)(value) * (0x9e3779b1U * (weight) * (weight) | 1))
#define __kpmc_member(weight, type, member) __kpmc_term(weight, offsetofend(struct type, member))

#if defined(__KPMC_ENABLED) && defined(MODULE) && !defined(KPMC_EMBEDDED) && \
	!defined(__KPMC_LIBRARY)
#define __KPMC_LAYOUT_MARK(part, layout)					\
	static unsigned int __kpmc_layout_##part = (layout);			\
	__module_param_call("", __kpmc_layout_##part, &param_ops_uint,		\
			    &__kpmc_layout_##part, 0, -1, 0)
#else
#define __KPMC_LAYOUT_MARK(part, layout) static_assert(true)
#endif

/* The longest event list. */
#define KPMC_MAX_EVENTS		8

#define __KPMC_MAX_INSTANCES	1024
/* Instances with names start at 1, so that a zeroed field of a driver names none. */
#define __KPMC_NR_INDEXES	(__KPMC_MAX_INSTANCES + 1)

/* @num * @scale / @den, rounded. It saturates, and is 0 if @den is. */
static inline u64 __kpmc_ratio(u64 num, u64 den, u32 scale)
{
	if (!den)
		return 0;
	while (num > div_u64(S64_MAX, scale)) {
		num >>= 1;
		den >>= 1;
	}
	return den ? div64_u64(num * scale + den / 2, den) : S64_MAX;
}

/* The kernel has its own name for this only since 6.5. */
#define __kpmc_cleanup(function) __attribute__((__cleanup__(function)))

/* Tell sparse that a region may be global without a declaration. */
#ifdef __CHECKER__
#define __kpmc_visible __visible
#else
#define __kpmc_visible
#endif

/* The same size with kpmc compiled out, so that a request is. */
struct kpmc_stamp {
	u64 value;
};

#ifdef __KPMC_ENABLED

struct __kpmc_region;
struct __kpmc_slot;
struct __kpmc_stage;
struct kpmc_core_type;
struct kpmc_record;
struct kpmc_region;
struct kpmc_span;

/* Kept out of symbol versions, so that a mismatch gets kpmc's message and not the kernel's. */
#ifndef __GENKSYMS__

/* A row's entry on one CPU. */
struct __kpmc_slot {
	struct kpmc_record *record;
	unsigned long lost;		/* spans that found no record here */
};

/*
 * What kpmc_lap() names. A file has one for each name of a stage. If several
 * regions have a stage of that name, the others are chained to it.
 */
struct __kpmc_stage {
	const struct __kpmc_region *parent;
	unsigned long offset;			/* in bytes, of its slot from its region's */
	const struct __kpmc_stage *next;
};

/*
 * Describes a region, or a stage if it has a parent. A region and each of its
 * instances have a slot, which is followed by one for each stage.
 */
struct __kpmc_region {
	struct static_key_false key;
	struct __kpmc_slot __percpu *slots;
	struct __kpmc_slot __percpu **by_index;	/* the instances' slots, or NULLs */
	unsigned int instances;			/* those that it has from the start */
	bool latency;
	const char *module;
	const char *name;
	struct kpmc_region *region;
	u64 secret;				/* scrambles a latency region's stamps */

	struct __kpmc_region *parent;
	unsigned int line;
	struct __kpmc_stage *handle;
	struct __kpmc_stage link;		/* for the handle's chain */
};

/* A reading of a counter, with a copy of the fields of perf's that it belongs to. */
struct __kpmc_mark {
	u64 count;
	u64 prev;
	unsigned long selector;		/* which counter to read */
	u64 raw;
};

/* What is read at the end of a span or of a stage. */
struct __kpmc_reading {
	u64 excluded[KPMC_MAX_EVENTS];
	/* Each counter and then the clock. Through the PMU's driver, each event's total. */
	u64 raw[KPMC_MAX_EVENTS];
};

/* For telling how long interrupts may have been off. */
struct __kpmc_stopwatch {
	u64 ticks;
	u64 cputime;
};

/* How often and for how long a task has left the CPU. See lib/core/span/account.h. */
struct __kpmc_history {
	u64 id;
	union {
		struct {
			u64 switches : 48;
			u64 interrupts : 16;	/* only while slow calls are being kept */
		};
		u64 disturbances;
	};
	u64 off_cpu;			/* in nanoseconds */
	const struct kpmc_core_type *core_type;	/* where it runs now */
};

struct kpmc_span {
	struct __kpmc_slot __percpu *slot;	/* NULL: there is nothing to end */

	/* A begin clears all of these. If any is set, a lap or an end takes the rare path. */
	union {
		struct {
			u32 choice;		/* of kpmc_set_instance() */
			bool watched;		/* a filter awaits its end */
			u8 has_waited : 1;	/* @off_cpu is valid */
			u8 was_interrupted : 1;	/* in a stage that has ended */
			u8 is_kept : 1;		/* as a slow call, and @kept_ns is valid */
			u8 is_covered : 1;	/* its marks still held after the last readings */
			u8 spoiled;		/* why one of its stages was dropped */
			bool idle;		/* see kpmc_marks_untouched() */
		};
		u64 unusual;
	};

	u32 generation;				/* of the row, when the span began */
	u8 shape;				/* how it is read, or why it is not */
	u8 nr_events;				/* these three only where @shape is silent */
	u8 nr_counters;
	bool has_clock;
	union {
		unsigned int interrupts;	/* with clean, which drops spans that wait */
		u64 off_cpu;			/* of the stages that have ended */
		u64 kept_ns;
	};

	/* These are taken at the begin, and again at each lap. */
	struct __kpmc_history history;
	struct __kpmc_stopwatch stopwatch;
	u64 excluded[KPMC_MAX_EVENTS];
	union {
		struct __kpmc_mark mark[KPMC_MAX_EVENTS];	/* in the order of a reading */
		/* A short list leaves room to pass the last readings to the rare path. */
		struct {
			struct __kpmc_mark short_list[KPMC_MAX_EVENTS / 2];
			struct __kpmc_reading last;
		};
	};

	s64 net[KPMC_MAX_EVENTS];		/* counted up to the last lap, or the end */
};

#endif

#define __KPMC_CORE_LAYOUT							\
	(__KPMC_LAYOUT_VERSION + __kpmc_term(1, sizeof(struct __kpmc_region)) +	\
	 __kpmc_member(2, __kpmc_region, key) +					\
	 __kpmc_member(3, __kpmc_region, slots) +				\
	 __kpmc_member(4, __kpmc_region, instances) +				\
	 __kpmc_member(5, __kpmc_region, line) +				\
	 __kpmc_member(6, __kpmc_region, module) +				\
	 __kpmc_member(7, __kpmc_region, name) +				\
	 __kpmc_member(8, __kpmc_region, parent) +				\
	 __kpmc_member(13, __kpmc_region, by_index) +				\
	 __kpmc_member(14, __kpmc_region, latency) +				\
	 __kpmc_member(15, __kpmc_region, handle) +				\
	 __kpmc_member(16, kpmc_span, choice) +					\
	 __kpmc_term(17, sizeof(struct __kpmc_stage)) +				\
	 __kpmc_term(9, sizeof(struct __kpmc_slot)) +				\
	 __kpmc_term(10, sizeof(struct kpmc_span)) +				\
	 __kpmc_member(11, kpmc_span, slot) +					\
	 __kpmc_term(12, sizeof(struct kpmc_summary)))

extern const struct kernel_param_ops __kpmc_region_ops;
DECLARE_STATIC_KEY_FALSE(__kpmc_read_relaxed);

void __kpmc_begin(struct kpmc_span *span, struct __kpmc_slot __percpu *slot);
void __kpmc_end(struct kpmc_span *span, unsigned long ops);
void __kpmc_lap(struct kpmc_span *span, unsigned long ops, const struct __kpmc_stage *stage);
void __kpmc_cancel(struct kpmc_span *span);
void __kpmc_add_bytes(struct kpmc_span *span, long bytes);

u64 __kpmc_stamp(const struct __kpmc_region *region);
void __kpmc_elapsed(const struct __kpmc_region *region, unsigned long index, u64 stamp);

__printf(2, 3) int __kpmc_instance_add(struct __kpmc_region *region, const char *format, ...);
void __kpmc_instance_remove(struct __kpmc_region *region, int index);

/*
 * A fence on either side of the measured code keeps it from overlapping with
 * kpmc's. On x86, calls and returns go through memory and would overlap too, so
 * there the two fences are in the caller.
 */
#define __KPMC_CALLER_FENCES IS_ENABLED(CONFIG_X86_64)

static __always_inline void __kpmc_caller_fence(void)
{
	if (__KPMC_CALLER_FENCES && !static_branch_unlikely(&__kpmc_read_relaxed))
		asm volatile("lfence" : : : "memory");
}

#if __has_attribute(__uninitialized__)
#define __kpmc_uninitialized __attribute__((__uninitialized__))
#else
#define __kpmc_uninitialized
#endif

/*
 * A module's parameters are the one table that it can add to without a linker
 * script, and that another module can find. Mode 0 keeps these out of sysfs.
 */
#define __KPMC_REGISTER(symbol) \
	__module_param_call("__kpmc.", symbol, &__kpmc_region_ops, &(symbol), 0, -1, 0)

#define __KPMC_DEFINE_REGION(_name, count, _latency)				\
	struct __kpmc_region __kpmc_region_##_name __kpmc_visible = {		\
		.key = STATIC_KEY_FALSE_INIT,					\
		.instances = (count) +						\
			     BUILD_BUG_ON_ZERO((count) > __KPMC_MAX_INSTANCES),	\
		.latency = _latency,						\
		.module = KBUILD_MODNAME,					\
		.name = #_name,							\
	};									\
	__KPMC_REGISTER(__kpmc_region_##_name)

/* The handle has no initialiser, so a file may define it any number of times. */
#define __KPMC_DEFINE_STAGE(_name, stage, _line, symbol)			\
	static struct __kpmc_stage __kpmc_stage_##stage;			\
	static struct __kpmc_region symbol = {					\
		.line = _line,							\
		.name = #stage,							\
		.parent = &__kpmc_region_##_name,				\
		.handle = &__kpmc_stage_##stage,				\
	};									\
	__KPMC_REGISTER(symbol)

static __always_inline int __kpmc_clear(struct kpmc_span *span)
{
	span->slot = NULL;
	return 0;
}

/*
 * The address of a descriptor. Every call site must be as long as the one that was
 * calibrated. For arm64, GCC would reach the descriptor through a section anchor, in an
 * instruction more or fewer by chance.
 */
static __always_inline const void *__kpmc_address(const void *descriptor)
{
#if defined(CONFIG_ARM64) && !defined(__clang__)
	const void *address;

	asm volatile("adrp %0, %c1\n\tadd %0, %0, :lo12:%c1" : "=r" (address) : "i" (descriptor));
	return address;
#else
	return descriptor;
#endif
}

/* The region's own slot. The call site must have one length here too. */
static __always_inline struct __kpmc_slot __percpu *__kpmc_slots(struct __kpmc_region *region)
{
#if defined(CONFIG_ARM64) && !defined(__clang__)
	struct __kpmc_slot __percpu *slots;

	asm volatile("adrp %0, %c1\n\tldr %0, [%0, :lo12:%c1]"
		     : "=r" (slots) : "i" (&region->slots));
	return slots;
#else
	return READ_ONCE(region->slots);
#endif
}

/* The slot of an instance, or the region's own if there is no such instance. */
static __always_inline struct __kpmc_slot __percpu *
__kpmc_slot_at(const struct __kpmc_region *region, unsigned long index)
{
	struct __kpmc_slot __percpu **by_index = READ_ONCE(region->by_index);
	struct __kpmc_slot __percpu *slot = NULL;

	if (by_index && index < __KPMC_NR_INDEXES)
		slot = READ_ONCE(by_index[index]);
	return slot ?: READ_ONCE(region->slots);
}

/* What follows a begin and a lap. It is the same for both, so that their floors are. */
static __always_inline void __kpmc_started(struct kpmc_span *span)
{
	if (likely(span->slot))
		__kpmc_caller_fence();
}

static __always_inline void __kpmc_open_slot(struct __kpmc_slot __percpu *slot,
					     struct kpmc_span *span)
{
	__kpmc_begin(span, slot);
	__kpmc_started(span);
}

/*
 * Regions are enabled by default, so the calls are laid out in line: a jump
 * back from an out-of-line call would be inside every measurement.
 */
static __always_inline int __kpmc_open(struct __kpmc_region *region, struct kpmc_span *span)
{
	__kpmc_clear(span);
	if (static_branch_likely(&region->key))
		__kpmc_open_slot(__kpmc_slots(region), span);
	return 0;
}

static __always_inline void __kpmc_open_at(struct __kpmc_region *region, unsigned long index,
					   struct kpmc_span *span)
{
	__kpmc_clear(span);
	if (static_branch_likely(&region->key))
		__kpmc_open_slot(__kpmc_slot_at(region, index), span);
}

/* A choice has this flag beside its index, which may be 0. */
#define __KPMC_CHOSEN 0x80000000U

/* This is inside the measurement, so it leaves the work to the next lap or end. */
static __always_inline void __kpmc_choose(struct kpmc_span *span, unsigned int index)
{
	span->choice = index | __KPMC_CHOSEN;
}

/* This is inside the measurement, where a branch costs less than a conditional move. */
static __always_inline unsigned long __kpmc_ops(long ops)
{
	if (likely(ops >= 0))
		return ops;
	barrier();
	return 0;
}

static __always_inline void __kpmc_close(struct kpmc_span *span, long ops)
{
	if (likely(span->slot)) {
		__kpmc_caller_fence();
		__kpmc_end(span, __kpmc_ops(ops));
	}
}

static __always_inline void __kpmc_discard(struct kpmc_span *span)
{
	if (span->slot)
		__kpmc_cancel(span);
}

static __always_inline void __kpmc_split(struct kpmc_span *span, struct __kpmc_stage *stage,
					 long ops)
{
	if (likely(span->slot)) {
		__kpmc_caller_fence();
		__kpmc_lap(span, __kpmc_ops(ops), __kpmc_address(stage));
		__kpmc_started(span);
	}
}

static __always_inline void __kpmc_close_bytes(struct kpmc_span *span, long ops, long bytes)
{
	if (likely(span->slot)) {
		__kpmc_caller_fence();
		__kpmc_end(span, __kpmc_ops(ops));
		__kpmc_add_bytes(span, bytes);
	}
}

/* The stamp stays in memory, so that every call site is as long as the one that was calibrated. */
static __always_inline void __kpmc_open_stamp(struct __kpmc_region *region,
					      struct kpmc_stamp *stamp)
{
	WRITE_ONCE(stamp->value, 0);
	if (static_branch_likely(&region->key))
		WRITE_ONCE(stamp->value, __kpmc_stamp(__kpmc_address(region)));
}

static __always_inline void __kpmc_close_stamp(struct __kpmc_region *region, unsigned long index,
					       struct kpmc_stamp *stamp)
{
	if (static_branch_likely(&region->key)) {
		u64 value = READ_ONCE(stamp->value);

		if (likely(value)) {
			__kpmc_elapsed(__kpmc_address(region), index, value);
			WRITE_ONCE(stamp->value, 0);
		}
	}
}

#else /* compiled out */

struct __kpmc_region {};
struct __kpmc_stage {};
struct kpmc_span {};

#define __kpmc_uninitialized

/* The first line is there for a "static" to apply to. */
#define __KPMC_DEFINE_REGION(name, count, latency)				\
	const struct __kpmc_region __kpmc_unused_##name __always_unused		\
		__kpmc_visible __section(".discard.kpmc");			\
	extern struct __kpmc_region __kpmc_region_##name

#define __KPMC_DEFINE_STAGE(name, stage, line, symbol) \
	extern struct __kpmc_stage __kpmc_stage_##stage

static __always_inline int __kpmc_clear(struct kpmc_span *span)
{
	return 0;
}

static __always_inline int __kpmc_open(struct __kpmc_region *region, struct kpmc_span *span)
{
	return 0;
}

static __always_inline void __kpmc_open_at(struct __kpmc_region *region, unsigned long index,
					   struct kpmc_span *span)
{
}

static __always_inline void __kpmc_close(struct kpmc_span *span, long ops)
{
}

static __always_inline void __kpmc_split(struct kpmc_span *span, struct __kpmc_stage *stage,
					 long ops)
{
}

static __always_inline void __kpmc_discard(struct kpmc_span *span)
{
}

static __always_inline void __kpmc_choose(struct kpmc_span *span, unsigned int index)
{
}

static __always_inline void __kpmc_close_bytes(struct kpmc_span *span, long ops, long bytes)
{
}

static __always_inline void __kpmc_open_stamp(struct __kpmc_region *region,
					      struct kpmc_stamp *stamp)
{
}

static __always_inline void __kpmc_close_stamp(struct __kpmc_region *region, unsigned long index,
					       struct kpmc_stamp *stamp)
{
}

/* A function with variable arguments might not be inlined, and would then need the region. */
#define __kpmc_instance_add(region, ...) ({ __kpmc_ignore(__VA_ARGS__); -ENODATA; })

static inline __printf(1, 2) void __kpmc_ignore(const char *format, ...)
{
}

static __always_inline void __kpmc_instance_remove(struct __kpmc_region *region, int index)
{
}

#endif

/* These expand a name that is itself a macro. */
#define __KPMC_REGION(name)	__PASTE(__kpmc_region_, name)
#define __KPMC_STAGE(stage)	__PASTE(__kpmc_stage_, stage)

static __always_inline void __kpmc_scope_exit(struct kpmc_span *span)
{
	__kpmc_close(span, 1);
}

/* The second variable lets a declaration set one member and leave the rest alone. */
#define __KPMC_SPAN(span)				\
	struct kpmc_span span __kpmc_uninitialized;	\
	const int __kpmc_init_##span __always_unused = __kpmc_clear(&(span))

#define __KPMC_SCOPE(name, span)						\
	struct kpmc_span span __kpmc_uninitialized __kpmc_cleanup(__kpmc_scope_exit); \
	const int __PASTE(span, _init) __always_unused =			\
		__kpmc_open(&__kpmc_region_##name, &(span))

#endif /* _KPMC_IMPL_H */
