/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the macros of <kpmc/kpmc.h> expand to. Nothing named __kpmc_* is an
 * interface, and neither are the members of struct kpmc_span.
 */
#ifndef _KPMC_IMPL_H
#define _KPMC_IMPL_H

#include <linux/build_bug.h>
#include <linux/compiler.h>
#include <linux/jump_label.h>
#include <linux/limits.h>
#include <linux/math64.h>
#include <linux/moduleparam.h>
#include <linux/types.h>

/* A tree that carries kpmc decides by its configuration. Otherwise only modules can link. */
#ifndef KPMC_DISABLE
#if IS_REACHABLE(CONFIG_KPMC) || (defined(MODULE) && !defined(CONFIG_KPMC_IN_TREE))
#define __KPMC_ENABLED
#endif
#endif

/* The longest event list. */
#define KPMC_MAX_EVENTS		8

#define __KPMC_MAX_INSTANCES	1024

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

/* Tell sparse that a region may be global without a declaration. */
#ifdef __CHECKER__
#define __kpmc_visible __visible
#else
#define __kpmc_visible
#endif

#ifdef __KPMC_ENABLED

/* Lists of up to this many counters have a path that works on raw readings. */
#define __KPMC_MAX_MARKS	4

struct kpmc_record;
struct kpmc_region;
struct task_struct;

/* A row's entry on one CPU. */
struct __kpmc_slot {
	unsigned int skip;		/* calls to let pass before the next sample */
	struct kpmc_record *record;
};

/* Describes a region, or a stage if it has a parent. */
struct __kpmc_region {
	struct static_key_false key;
	struct __kpmc_slot __percpu *slots;	/* its own, then one for each instance */
	unsigned int instances;
	unsigned int line;
	const char *module;
	const char *name;
	struct __kpmc_region *parent;
	struct kpmc_region *region;
};

/* How perf mapped two hardware counters to their events' totals at some moment. */
struct __kpmc_marks {
	unsigned long selector[2];
	unsigned int index[2];
	u64 count[2];
	u64 prev[2];
};

struct kpmc_span {
	struct __kpmc_marks marks[__KPMC_MAX_MARKS / 2];
	struct kpmc_record * __percpu *records;	/* in its slots; NULL: nothing to end */
	u64 stamp;				/* of its record; 0 once recorded */
	union {
		u64 switches;			/* of @task, while open */
		u64 recorded;			/* the stamp it had, once recorded */
	};
	struct task_struct *task;
	u64 start[KPMC_MAX_EVENTS];		/* readings at the last boundary */
	s64 net[KPMC_MAX_EVENTS];		/* counted up to the last boundary */
	unsigned int interrupts;
	unsigned int spoiled;			/* why a lap was dropped */
};

extern const struct kernel_param_ops __kpmc_region_ops;

void __kpmc_begin(struct __kpmc_slot __percpu *slot, struct kpmc_span *span);

/* @records is @span->records, which the caller has just loaded. */
void __kpmc_end(struct kpmc_span *span, unsigned long ops, struct kpmc_record *__percpu *records);
void __kpmc_lap(struct kpmc_span *span, unsigned long ops, struct __kpmc_slot __percpu *stage,
		struct kpmc_record *__percpu *records);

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

#define __KPMC_DEFINE_REGION(_name, count)					\
	struct __kpmc_region __kpmc_region_##_name __kpmc_visible = {		\
		.key = STATIC_KEY_FALSE_INIT,					\
		.instances = (count) +						\
			     BUILD_BUG_ON_ZERO((count) > __KPMC_MAX_INSTANCES),	\
		.module = KBUILD_MODNAME,					\
		.name = #_name,							\
	};									\
	__KPMC_REGISTER(__kpmc_region_##_name)

#define __KPMC_DEFINE_STAGE(_name, stage)					\
	static struct __kpmc_region __kpmc_stage_##stage = {			\
		.line = __LINE__,						\
		.name = #stage,							\
		.parent = &__kpmc_region_##_name,				\
	};									\
	__KPMC_REGISTER(__kpmc_stage_##stage)

static __always_inline int __kpmc_clear(struct kpmc_span *span)
{
	span->records = NULL;
	return 0;
}

static __always_inline struct __kpmc_slot __percpu *__kpmc_slots(struct __kpmc_region *region)
{
#if defined(CONFIG_ARM64) && defined(CONFIG_CC_IS_GCC)
	/* GCC would go through a section anchor, in one instruction more or fewer by chance. */
	struct __kpmc_slot __percpu *slots;

	asm volatile("adrp %0, %c1\n\tldr %0, [%0, :lo12:%c1]"
		     : "=r" (slots) : "i" (&region->slots));
	return slots;
#else
	return READ_ONCE(region->slots);
#endif
}

/*
 * Regions are enabled by default, so the calls are laid out in line: a jump
 * back from an out-of-line call would be inside every measurement.
 */
static __always_inline int __kpmc_open(struct __kpmc_region *region, struct kpmc_span *span)
{
	__kpmc_clear(span);
	if (static_branch_likely(&region->key))
		__kpmc_begin(__kpmc_slots(region), span);
	return 0;
}

static __always_inline void __kpmc_open_at(struct __kpmc_region *region, unsigned long index,
					   struct kpmc_span *span)
{
	__kpmc_clear(span);
	if (static_branch_likely(&region->key))
		__kpmc_begin(__kpmc_slots(region) + (index < region->instances ? index + 1 : 0),
			     span);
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
	if (likely(span->records))
		__kpmc_end(span, __kpmc_ops(ops), span->records);
}

static __always_inline void __kpmc_split(struct kpmc_span *span, struct __kpmc_region *stage,
					 long ops)
{
	if (likely(span->records))
		__kpmc_lap(span, __kpmc_ops(ops), __kpmc_slots(stage), span->records);
}

#else /* compiled out */

struct __kpmc_region {};
struct kpmc_span {};

#define __kpmc_uninitialized

/* The first line is there for a "static" to apply to. */
#define __KPMC_DEFINE_REGION(name, count)					\
	const struct __kpmc_region __kpmc_unused_##name __always_unused		\
		__kpmc_visible __section(".discard.kpmc");			\
	extern struct __kpmc_region __kpmc_region_##name

#define __KPMC_DEFINE_STAGE(name, stage) extern struct __kpmc_region __kpmc_stage_##stage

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

static __always_inline void __kpmc_split(struct kpmc_span *span, struct __kpmc_region *stage,
					 long ops)
{
}

#endif

static __always_inline void __kpmc_scope_exit(struct kpmc_span *span)
{
	__kpmc_close(span, 1);
}

/* The second variable lets a declaration set one member and leave the rest alone. */
#define __KPMC_SPAN(span)				\
	struct kpmc_span span __kpmc_uninitialized;	\
	const int __kpmc_init_##span __always_unused = __kpmc_clear(&(span))

#define __KPMC_SCOPE(name, span)						\
	struct kpmc_span span __kpmc_uninitialized __cleanup(__kpmc_scope_exit);	\
	const int __PASTE(span, _init) __always_unused =			\
		__kpmc_open(&__kpmc_region_##name, &(span))

#endif /* _KPMC_IMPL_H */
