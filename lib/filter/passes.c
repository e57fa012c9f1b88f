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

#include "core/compat.h"
#include "filter/passes.h"

static bool __kprobes kpmc_passes_begin(const struct kpmc_filter *filter,
					const struct kpmc_span *span)
{
	const struct kpmc_region_filter *f = kpmc_region_filter_of(filter);
	unsigned int level = kpmc_context_level(f->trap);
	bool passes = kpmc_test_bit(raw_smp_processor_id(), cpumask_bits(f->cpus));
	unsigned long differs;

	/* An interrupt is no part of the process that it lands on. */
	differs = !kpmc_test_bit(current->tgid & f->pid_mask, f->pids);
	differs |= level & f->pid_mask;
	OPTIMIZER_HIDE_VAR(differs);
	passes &= !differs;
	if (f->conditions.inside)
		passes &= kpmc_watch_is_inside(f->conditions.inside, level, span);
	if (f->watch)
		kpmc_watch_enter(f->watch, level, span);
	return passes;
}

static void __kprobes kpmc_passes_end(const struct kpmc_filter *filter,
				      const struct kpmc_span *span)
{
	kpmc_watch_leave(kpmc_region_filter_of(filter)->watch, span);
}

/* For calibration: a watch that every call is inside, and one that nothing looks at. */
static DEFINE_PER_CPU(struct kpmc_watch_cpu, always_cpu) = {
	.level = { [0 ... KPMC_WATCH_LEVELS - 1] = { .address = LONG_MAX } },
};

static DEFINE_PER_CPU(struct kpmc_watch_cpu, unseen_cpu);
static struct kpmc_watch always = { .cpus = &always_cpu }, unseen = { .cpus = &unseen_cpu };

static const unsigned long any_pid = BIT(0);

#define STAND_IN(outer, end, own) {					\
	.filter = { .passes = kpmc_passes_begin, .ended = end },	\
	.conditions.inside = outer,					\
	.cpus = cpu_possible_mask,					\
	.pids = &any_pid,						\
	.watch = own,							\
}

/* By whether the filter has the condition "inside", and by whether its region is watched. */
static const struct kpmc_region_filter stand_ins[2][2] = {
	{ STAND_IN(NULL, NULL, NULL), STAND_IN(NULL, kpmc_passes_end, &unseen) },
	{ STAND_IN(&always, NULL, NULL), STAND_IN(&always, kpmc_passes_end, &unseen) },
};

void kpmc_passes_prepare(struct kpmc_region_filter *f)
{
	const struct kpmc_filter *stand_in = &stand_ins[!!f->conditions.inside][!!f->watch].filter;

	f->filter = *stand_in;
	f->filter.stand_in = stand_in;
	f->cpus = f->conditions.cpus ? f->conditions.cpus : cpu_possible_mask;
	f->pids = f->conditions.processes ? f->conditions.processes->bits : &any_pid;
	f->pid_mask = f->conditions.processes ? UINT_MAX : 0;
}
