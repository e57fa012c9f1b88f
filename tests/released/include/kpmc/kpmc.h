/* SPDX-License-Identifier: GPL-2.0 */
/*
 * kpmc: measure regions of kernel code with hardware counters.
 */
#ifndef _KPMC_KPMC_H
#define _KPMC_KPMC_H

#include <linux/errno.h>
#include <linux/math64.h>
#include <linux/types.h>

#include <kpmc/impl.h>

/**
 * DOC: Regions and spans
 *
 * A *region* is a named piece of code. A *span* is one pass through it, from
 * kpmc_begin() to kpmc_end(), and lives on the caller's stack.
 *
 * The span macros never sleep, allocate or lock. They are legal in task,
 * softirq, hardirq and NMI context, but not in ``noinstr`` code or where RCU
 * is not watching. Each argument is evaluated once, also when kpmc is compiled
 * out by defining ``KPMC_DISABLE``.
 */

/**
 * DEFINE_KPMC_REGION - define the region ``<module>/<name>``
 * @name: an identifier, unique in the module
 *
 * Use at file scope, after ``static`` if no other file needs the region. There
 * is nothing to call: the region is live before the module's init runs.
 */
#define DEFINE_KPMC_REGION(name) __KPMC_DEFINE_REGION(name, 0)

/**
 * DEFINE_KPMC_REGION_ARRAY - define a region with instances, such as queues
 * @name: an identifier, unique in the module
 * @count: the number of instances, a constant of at most 1024
 *
 * Each instance has a row of its own, ``<name>:<index>``. See kpmc_begin_at().
 */
#define DEFINE_KPMC_REGION_ARRAY(name, count) __KPMC_DEFINE_REGION(name, count)

/**
 * DECLARE_KPMC_REGION - declare a region that another file defines
 * @name: the region
 */
#define DECLARE_KPMC_REGION(name) extern struct __kpmc_region __kpmc_region_##name

/**
 * DEFINE_KPMC_STAGE - define the stage ``<name>.<stage>`` for kpmc_lap()
 * @name: the region
 * @stage: an identifier, unique among the stages of this file
 *
 * Use at file scope, in the file that has the kpmc_lap(). Stages are listed in
 * the order of their definitions.
 */
#define DEFINE_KPMC_STAGE(name, stage) __KPMC_DEFINE_STAGE(name, stage)

/**
 * KPMC_SPAN - declare a closed span
 * @span: the variable's name
 *
 * A plain ``struct kpmc_span`` works too once kpmc_begin() has run on it, but
 * kernels that initialise the stack clear all of it on every call.
 */
#define KPMC_SPAN(span) __KPMC_SPAN(span)

/**
 * kpmc_begin - open a span
 * @name: the region
 * @span: the span; whatever it held is forgotten
 *
 * The span stays closed if the region is disabled or this call is not sampled.
 * Nothing keeps a pointer to the span, so it need not be ended.
 */
#define kpmc_begin(name, span) __kpmc_open(&__kpmc_region_##name, span)

/**
 * kpmc_begin_at - open a span of one instance of a region
 * @name: the region
 * @index: the instance; one that does not exist counts in the region's own row
 * @span: the span
 */
#define kpmc_begin_at(name, index, span) __kpmc_open_at(&__kpmc_region_##name, index, span)

/**
 * kpmc_end_n - close a span and record it
 * @span: the span; a closed one is left alone
 * @ops: how many operations (packets, bytes) it handled; may be 0, and a
 *	negative number counts as 0
 */
#define kpmc_end_n(span, ops) __kpmc_close(span, ops)

/**
 * kpmc_end - close a span and record it as one operation
 * @span: the span; a closed one is left alone
 */
#define kpmc_end(span) kpmc_end_n(span, 1)

/**
 * kpmc_cancel - close a span without recording it
 * @span: the span; the stages that it has finished stay recorded
 */
#define kpmc_cancel(span) ((void)__kpmc_clear(span))

/**
 * kpmc_lap_n - charge what ran since the last boundary to a stage
 * @span: the span; a closed one is left alone
 * @stage: a stage of the span's region
 * @ops: how many operations the stage handled, as for kpmc_end_n()
 *
 * The cost of a lap shows up neither in a stage nor in the span's total.
 */
#define kpmc_lap_n(span, stage, ops) __kpmc_split(span, &__kpmc_stage_##stage, ops)

/**
 * kpmc_lap - charge what ran since the last boundary to a stage, as one operation
 * @span: the span; a closed one is left alone
 * @stage: a stage of the span's region
 */
#define kpmc_lap(span, stage) kpmc_lap_n(span, stage, 1)

/**
 * KPMC_SCOPE - measure from here to the end of the block, however it is left
 * @name: the region
 *
 * This is a declaration. Do not jump past it into its block.
 */
#define KPMC_SCOPE(name) __KPMC_SCOPE(name, __UNIQUE_ID(kpmc_scope))

/**
 * DOC: Results in the kernel
 *
 * Events are named as in the ``events`` command, and values are net of the
 * floor. With kpmc compiled out, the functions that read results return
 * ``-ENODATA``.
 */

/* kpmc_ipc() counts in thousandths. */
#define KPMC_IPC_SCALE 1000

/**
 * struct kpmc_summary - one event of one row, over the CPUs of its busiest core type
 * @calls: recorded spans
 * @ops: their operations
 * @dropped: spans that were not recorded, for whatever reason
 * @sum: the event's total
 * @min: the least in one call; 0 without calls, like the next three
 * @p50: the median, within 3.2%
 * @p99: the 99th percentile, within 3.2%
 * @max: the most in one call
 * @ipc: the row's kpmc_ipc(), or 0 unless both events are counted
 */
struct kpmc_summary {
	u64 calls;
	u64 ops;
	u64 dropped;
	u64 sum;
	u64 min;
	u64 p50;
	u64 p99;
	u64 max;
	u64 ipc;
};

#ifdef __KPMC_ENABLED

/**
 * kpmc_span_value() - what an event counted in the span that was just ended
 * @span: the span
 * @event: the event's name
 * @value: set on success
 *
 * Context: Any.
 * Return: 0; ``-ENODATA`` if the span was not recorded or its records have
 * restarted since; ``-ENOENT`` if the event was not counted.
 */
int kpmc_span_value(const struct kpmc_span *span, const char *event, u64 *value);

/**
 * kpmc_summarize() - sum up a region, instance or stage
 * @row: its full name, such as ``KBUILD_MODNAME "/rx_poll.gro"``
 * @event: the event's name
 * @summary: set on success
 *
 * Context: May sleep.
 * Return: 0; ``-ENOENT`` if there is no such row or the event is not counted;
 * ``-ENOMEM``.
 */
int kpmc_summarize(const char *row, const char *event, struct kpmc_summary *summary);

#else

static inline int kpmc_span_value(const struct kpmc_span *span, const char *event, u64 *value)
{
	return -ENODATA;
}

static inline int kpmc_summarize(const char *row, const char *event, struct kpmc_summary *summary)
{
	return -ENODATA;
}

#endif

/**
 * kpmc_ipc() - instructions per cycle, in fixed point
 * @instructions: a count
 * @cycles: a count over the same code
 *
 * Context: Any.
 * Return: the ratio times ``KPMC_IPC_SCALE`` (1000), rounded; 0 without cycles.
 */
static inline u64 kpmc_ipc(u64 instructions, u64 cycles)
{
	return __kpmc_ratio(instructions, cycles, KPMC_IPC_SCALE);
}

#endif /* _KPMC_KPMC_H */
