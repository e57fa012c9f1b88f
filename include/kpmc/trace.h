/* SPDX-License-Identifier: GPL-2.0 */
/*
 * kpmc's tracepoints, for modules that take their values in the kernel.
 */
#ifndef _KPMC_TRACE_H
#define _KPMC_TRACE_H

#include <kpmc/impl.h>
#include <linux/tracepoint.h>

struct task_struct;

/**
 * DOC: Tracepoints
 *
 * Attach a probe with ``register_trace_kpmc_switch(probe, data)`` or
 * ``register_trace_kpmc_tail(probe, data)``. Detach it with the matching
 * ``unregister_trace_*()``. Then call tracepoint_synchronize_unregister() before
 * freeing its code or data. With kpmc compiled out, both succeed and no probe
 * is ever called.
 */

/**
 * typedef kpmc_switch_probe - called at each context switch while tasks are on
 * @data: as registered
 * @prev: the task that leaves the CPU
 * @next: the task that runs next
 * @values: what each event counted since @prev got the CPU, in the list's order
 * @nr: the number of events
 *
 * Context: Inside the scheduler, with interrupts off and the runqueue locked.
 * It must not wake a task, allocate, queue work or print; irq_work is fine.
 */
typedef void kpmc_switch_probe(void *data, struct task_struct *prev, struct task_struct *next,
			       const u64 *values, unsigned int nr);

/**
 * typedef kpmc_tail_probe - called for each span above its region's ``tail`` threshold
 * @data: as registered
 * @region: the full name of the span's row
 * @ops: the span's operations
 * @values: the net count of each event, in the list's order
 * @nr: the number of events
 *
 * Context: That of kpmc_end(), which may be an NMI, with preemption off.
 */
typedef void kpmc_tail_probe(void *data, const char *region, unsigned long ops, const u64 *values,
			     unsigned int nr);

#if __KPMC_HAS(CONFIG_KPMC_TASKS)

#include <kpmc/trace/switch.h>

#else

static inline int register_trace_kpmc_switch(kpmc_switch_probe *probe, void *data)
{
	return 0;
}

static inline int unregister_trace_kpmc_switch(kpmc_switch_probe *probe, void *data)
{
	return 0;
}

#endif

#ifdef __KPMC_ENABLED

#include <kpmc/trace/tail.h>

#else

static inline int register_trace_kpmc_tail(kpmc_tail_probe *probe, void *data)
{
	return 0;
}

static inline int unregister_trace_kpmc_tail(kpmc_tail_probe *probe, void *data)
{
	return 0;
}

#endif

#endif /* _KPMC_TRACE_H */
