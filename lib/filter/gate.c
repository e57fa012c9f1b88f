// SPDX-License-Identifier: GPL-2.0
/*
 * What runs in the begin and the end of a span. Any kernel function may be attached
 * and filtered, so this calls none.
 *
 * Outer spans subtract one calibrated cost for each call. So every condition is tested
 * each time, and the code takes as long whichever of them fails.
 */
#include <linux/kprobes.h>
#include <linux/sched/signal.h>

#include "filter/filter.h"

static __always_inline void kpmc_gate_charge(const u64 *cost)
{
	u64 *overhead = raw_cpu_ptr(kpmc_overhead);
	unsigned int i;

	kpmc_for_each(i, KPMC_OVERHEAD_WORDS)
		overhead[i] += cost[i];
}

static __always_inline bool kpmc_gate_passes(const struct kpmc_filter_gate *g, unsigned int level,
					     const struct kpmc_span *span)
{
	const struct kpmc_filter *filter = &g->filter;
	unsigned long process = (unsigned long)filter->process, differs;
	bool passes = raw_cpu_read(g->cpus->wanted);

	/* An interrupt is no part of the process that it lands on. */
	differs = ((unsigned long)current->signal->pids[PIDTYPE_TGID] ^ process) | level;
	differs &= -(unsigned long)!!process;
	OPTIMIZER_HIDE_VAR(differs);
	passes &= !differs;
	if (filter->inside)
		passes &= kpmc_watch_is_inside(filter->inside, level, span);
	return passes;
}

unsigned int __kprobes kpmc_gate_begin(const struct kpmc_gate *gate, const struct kpmc_span *span,
				       struct kpmc_record *record)
{
	const struct kpmc_filter_gate *g = kpmc_filter_gate_of(gate);
	struct kpmc_gate_cpu *cpu = raw_cpu_ptr(g->cpus);
	unsigned int level = kpmc_context_level(g->trap);
	unsigned int passes = kpmc_gate_passes(g, level, span);
	unsigned int skip = READ_ONCE(cpu->skip), measured;

	/* The count may be left from a longer period. */
	skip = min(skip, 2 * (record->options.sample - 1));
	measured = passes & (skip == 0);
	OPTIMIZER_HIDE_VAR(measured);
	WRITE_ONCE(cpu->skip, measured ? kpmc_record_next_skip(record) : skip - passes);

	kpmc_gate_charge(cpu->costs.begin[measured]);
	if (!g->watch)
		return measured * KPMC_GATE_MEASURE;

	kpmc_watch_enter(g->watch, level, span);
	return measured * KPMC_GATE_MEASURE | KPMC_GATE_WATCH;
}

void __kprobes kpmc_gate_end(const struct kpmc_gate *gate, const struct kpmc_span *span)
{
	const struct kpmc_filter_gate *g = kpmc_filter_gate_of(gate);

	kpmc_gate_charge(raw_cpu_ptr(g->cpus)->costs.end[span->stamp != KPMC_STAMP_WATCHED]);
	if (g->watch)
		kpmc_watch_leave(g->watch, span);
}
