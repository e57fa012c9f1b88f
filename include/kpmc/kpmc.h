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
 * kpmc_begin() to kpmc_end(), and lives on the caller's stack. A span counts
 * only its own task's work, even if the task sleeps or moves to another CPU.
 *
 * The span macros never sleep, allocate or lock. They are legal in task,
 * softirq, hardirq and NMI context, but not in ``noinstr`` code or where RCU
 * is not watching. Each argument is evaluated once, even when ``KPMC_DISABLE``
 * compiles kpmc out. Macros that end or change a span ignore a closed one.
 */

/**
 * DEFINE_KPMC_REGION - define the region ``<module>/<name>``
 * @name: an identifier, unique in the module
 *
 * Use it at file scope, after ``static`` if no other file needs the region.
 * kpmc registers the region before the module's init runs.
 */
#define DEFINE_KPMC_REGION(name) __KPMC_DEFINE_REGION(name, 0, false)

/**
 * DEFINE_KPMC_REGION_ARRAY - define a region with instances, such as queues
 * @name: an identifier, unique in the module
 * @count: the number of instances, a constant of at most 1024
 *
 * Each instance has the row ``<name>:<index>``, and ``<name>:all`` is their total.
 */
#define DEFINE_KPMC_REGION_ARRAY(name, count) __KPMC_DEFINE_REGION(name, count, false)

/**
 * DECLARE_KPMC_REGION - declare a region that another file defines
 * @name: the region
 */
#define DECLARE_KPMC_REGION(name) extern struct __kpmc_region __KPMC_REGION(name)

/**
 * DEFINE_KPMC_STAGE - define the stage ``<name>.<stage>`` for kpmc_lap()
 * @name: the region
 * @stage: an identifier, unique in the region
 *
 * Use it at file scope, in a header or in the file that calls kpmc_lap(). Stages
 * are listed in the order of their definitions. With instances, the rows are
 * ``<name>:<instance>.<stage>``, and ``<name>.<stage>`` is their total.
 */
#define DEFINE_KPMC_STAGE(name, stage) \
	__KPMC_DEFINE_STAGE(name, stage, __LINE__, __UNIQUE_ID(kpmc_stage))

/**
 * DECLARE_KPMC_STAGE - declare a stage that another file defines
 * @name: the region, which must have been declared
 * @stage: the stage
 */
#define DECLARE_KPMC_STAGE(name, stage) \
	__KPMC_DEFINE_STAGE(name, stage, UINT_MAX, __UNIQUE_ID(kpmc_stage))

/**
 * KPMC_SPAN - declare a closed span
 * @span: the variable's name
 *
 * A plain ``struct kpmc_span`` also works after kpmc_begin(). It is slower on
 * kernels that initialise the stack, which clear it on every call.
 */
#define KPMC_SPAN(span) __KPMC_SPAN(span)

/**
 * kpmc_begin - open a span
 * @name: the region
 * @span: the span, which is overwritten
 *
 * The span stays closed if the region is disabled or this call is not sampled.
 * End or cancel every span. A span left open is safe, but it slows its task's
 * context switches.
 */
#define kpmc_begin(name, span) __kpmc_open(&__KPMC_REGION(name), span)

/**
 * kpmc_begin_at - open a span of one instance of a region
 * @name: the region
 * @index: the instance; an unknown index selects the region's own row
 * @span: the span
 */
#define kpmc_begin_at(name, index, span) __kpmc_open_at(&__KPMC_REGION(name), index, span)

/**
 * kpmc_set_instance - change the instance of an open span
 * @span: the span
 * @index: as for kpmc_begin_at()
 *
 * The span and its remaining stages are recorded in that instance. Its next lap
 * or end costs about twice as much.
 */
#define kpmc_set_instance(span, index) __kpmc_choose(span, index)

/**
 * kpmc_end_n - close a span and record it
 * @span: the span
 * @ops: its operations, such as packets; a negative number counts as 0
 */
#define kpmc_end_n(span, ops) __kpmc_close(span, ops)

/**
 * kpmc_end - close a span and record it as one operation
 * @span: the span
 */
#define kpmc_end(span) kpmc_end_n(span, 1)

/**
 * kpmc_end_bytes - close a span and record it with its bytes
 * @span: the span
 * @ops: as for kpmc_end_n()
 * @bytes: the bytes that it handled; a negative number counts as 0
 */
#define kpmc_end_bytes(span, ops, bytes) __kpmc_close_bytes(span, ops, bytes)

/**
 * kpmc_cancel - close a span without recording it
 * @span: the span; its finished stages stay recorded
 */
#define kpmc_cancel(span) __kpmc_discard(span)

/**
 * kpmc_lap_n - record the code since the begin or the previous lap as a stage
 * @span: the span
 * @stage: a stage of the span's region; any other drops the span as ``misused``
 * @ops: as for kpmc_end_n()
 *
 * The lap's own cost is excluded from the stages and from the span.
 */
#define kpmc_lap_n(span, stage, ops) __kpmc_split(span, &__KPMC_STAGE(stage), ops)

/**
 * kpmc_lap - record a stage as one operation
 * @span: the span
 * @stage: as for kpmc_lap_n()
 */
#define kpmc_lap(span, stage) kpmc_lap_n(span, stage, 1)

/**
 * KPMC_SCOPE - measure from here until control leaves the block
 * @name: the region
 *
 * This is a declaration. Do not jump past it into its block.
 */
#define KPMC_SCOPE(name) __KPMC_SCOPE(name, __UNIQUE_ID(kpmc_scope))

/**
 * DOC: Instances with names
 *
 * A driver can add an instance to any region, for example for each new queue. Pass
 * the result of kpmc_instance_add() wherever a macro takes an index. You need not
 * check it: an error selects the region's own row.
 */

/**
 * kpmc_instance_add - add the instance ``<name>:<instance>`` to a region
 * @name: the region, which can have 1024 instances at a time
 * @...: the instance's name, as a printk() format and arguments: 1 to 63 printable
 *	ASCII characters, with no blank and none of ``/#*?[\``.
 *
 * The name must be unique in the region, even across network namespaces.
 * Unloading the module removes its instances.
 *
 * Context: May sleep. Takes the CPU hotplug lock.
 * Return: the lowest free index above 0; ``-EINVAL`` for a bad name; ``-EEXIST``;
 * ``-ENOSPC`` at the instance or memory limit; ``-ENOMEM``; or
 * ``-ENODATA`` if kpmc is compiled out or has not started. ``status`` reports
 * failures.
 */
#define kpmc_instance_add(name, ...) __kpmc_instance_add(&__KPMC_REGION(name), __VA_ARGS__)

/**
 * kpmc_instance_remove - remove an instance and its results
 * @name: the region
 * @index: what kpmc_instance_add() returned; 0 and an error are ignored
 *
 * Its open spans are not recorded. Stop using the index, because kpmc reuses it.
 *
 * Context: May sleep. Takes the CPU hotplug lock, but waits for no RCU grace period.
 */
#define kpmc_instance_remove(name, index) __kpmc_instance_remove(&__KPMC_REGION(name), index)

/**
 * DOC: Latency
 *
 * A latency region measures elapsed nanoseconds, across tasks and interrupts. Keep
 * its 8-byte ``struct kpmc_stamp`` in your request. It uses no counter, and nothing is
 * subtracted. The macros are legal wherever spans are.
 */

/**
 * DEFINE_KPMC_LATENCY - define the latency region ``<module>/<name>``
 * @name: an identifier, unique among the module's regions
 *
 * Use it as DEFINE_KPMC_REGION(), and declare it with DECLARE_KPMC_REGION().
 */
#define DEFINE_KPMC_LATENCY(name) __KPMC_DEFINE_REGION(name, 0, true)

/**
 * kpmc_latency_begin - set a stamp to the present time
 * @name: the latency region
 * @stamp: the stamp; it is cleared if the region is disabled or this call is not sampled
 */
#define kpmc_latency_begin(name, stamp) __kpmc_open_stamp(&__KPMC_REGION(name), stamp)

/**
 * kpmc_latency_end_at - record the time since a stamp was set, for one instance
 * @name: the latency region
 * @index: as for kpmc_begin_at()
 * @stamp: the stamp, which this clears
 *
 * A cleared stamp is ignored. A stamp from before a reset is dropped as
 * ``restarted``. A stamp that this region did not set is dropped as ``misused``.
 */
#define kpmc_latency_end_at(name, index, stamp) \
	__kpmc_close_stamp(&__KPMC_REGION(name), index, stamp)

/**
 * kpmc_latency_end - record the time since a stamp was set
 * @name: the latency region
 * @stamp: as for kpmc_latency_end_at()
 */
#define kpmc_latency_end(name, stamp) kpmc_latency_end_at(name, ULONG_MAX, stamp)

/**
 * DOC: Results in the kernel
 *
 * Events are named as in the ``events`` command. Values exclude kpmc's own cost.
 * With kpmc compiled out, reading a result returns ``-ENODATA``.
 */

/* kpmc_ipc() counts in thousandths. */
#define KPMC_IPC_SCALE 1000

/**
 * struct kpmc_summary - one event of one row, over the CPUs of its busiest core type
 * @calls: recorded spans
 * @ops: their operations
 * @dropped: spans that could not be measured
 * @sum: the event's total
 * @min: the minimum for one call; 0 without calls, like the next three
 * @p50: the median, within 3.2%
 * @p99: the 99th percentile, within 3.2%
 * @max: the maximum for one call
 * @ipc: the row's kpmc_ipc(), or 0 unless both events are counted
 * @bytes: the total from kpmc_end_bytes()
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
	u64 bytes;
};

__KPMC_LAYOUT_MARK(core, __KPMC_CORE_LAYOUT);

#ifdef __KPMC_ENABLED

/**
 * kpmc_span_value() - read an event's count from a span that has just ended
 * @span: the span
 * @event: the event's name
 * @value: set on success
 *
 * Context: Any.
 * Return: 0; ``-ENODATA`` if the span was not recorded or its row has
 * restarted since; ``-ENOENT`` if the event was not counted.
 */
int kpmc_span_value(const struct kpmc_span *span, const char *event, u64 *value);

/**
 * kpmc_summarize() - read the results of a region, instance or stage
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

/**
 * DOC: A private copy
 *
 * These functions start and stop a copy of kpmc that is built into a driver. They
 * do nothing if the driver links to kpmc.ko or compiles kpmc out.
 */

#if defined(KPMC_EMBEDDED) && defined(__KPMC_ENABLED)

/**
 * kpmc_copy_init() - start the module's private copy of kpmc
 *
 * Call it from the module's init. Spans stay closed until then. If kpmc cannot
 * start, it logs the cause and the driver runs unmeasured.
 *
 * Context: May sleep.
 */
void kpmc_copy_init(void);

/**
 * kpmc_copy_exit() - stop the module's private copy of kpmc
 *
 * Call it last in the module's exit, and when the init fails after kpmc_copy_init().
 * The driver must have ended or abandoned its spans, and open no more.
 *
 * Context: May sleep.
 */
void kpmc_copy_exit(void);

#else

static inline void kpmc_copy_init(void)
{
}

static inline void kpmc_copy_exit(void)
{
}

#endif

#endif /* _KPMC_KPMC_H */
