// SPDX-License-Identifier: GPL-2.0
/*
 * A slice is the time from when a task gets a CPU until it leaves it. At a context
 * switch this reads the counters once, charges the difference to the task that leaves,
 * and starts the next task's slice from the same reading.
 *
 * It also runs on a CPU that is not counting, because a row must be freed wherever its
 * task dies, and must record that it has missed a slice.
 */
#include <linux/kprobes.h>
#include <linux/percpu.h>
#include <linux/smp.h>

#include "core/pmu/counters.h"
#include "core/pmu/read.h"
#include "tasks/slice.h"

#define CREATE_TRACE_POINTS
#include <kpmc/trace/switch.h>

/* A CPU's current slice. Only that CPU changes it, with interrupts off, while there are rows. */
struct kpmc_slice {
	struct kpmc_task_row *row;
	const struct kpmc_set *set;	/* NULL: not counting */
	unsigned int type;
	bool expected;			/* counts are expected: a slice without is dropped */
	bool has_base;			/* @last is a reading from this slice */
	u64 first[KPMC_MAX_EVENTS];	/* the reading at its start */
	u64 last[KPMC_MAX_EVENTS];	/* and the one up to which it has been charged */
};

static DEFINE_PER_CPU_ALIGNED(struct kpmc_slice, slices);
static struct kpmc_task_rows __rcu *attached __read_mostly;

/* Charge the slice's task for what was counted since the last reading. False if unknown. */
static bool __kprobes kpmc_slice_charge(struct kpmc_slice *s)
{
	u64 now[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	s64 delta[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	u64 *count = s->row->tally[s->type].count;
	bool had_base = s->has_base;
	unsigned int i;

	s->has_base = s->set && kpmc_set_read(s->set, now);
	if (!s->has_base)
		return false;

	for (i = 0; i < s->set->nr; i++) {
		delta[i] = now[i] - s->last[i];
		s->last[i] = now[i];
		if (had_base)
			WRITE_ONCE(count[i], count[i] + delta[i]);
	}
	return had_base && !kpmc_set_stood_still(s->set, delta);
}

/* Start the slice of @task from the last reading. */
static __always_inline void kpmc_slice_begin(struct kpmc_slice *s, struct kpmc_task_rows *rows,
					     const struct task_struct *task)
{
	unsigned int i;

	s->row = kpmc_task_rows_get(rows, task);
	kpmc_for_each(i, KPMC_MAX_EVENTS)
		s->first[i] = s->last[i];
}

static void __kprobes kpmc_slice_switched(struct task_struct *prev, struct task_struct *next,
					  bool dead)
{
	struct kpmc_task_rows *rows = rcu_dereference_sched(attached);
	u64 values[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	struct kpmc_slice *s = this_cpu_ptr(&slices);
	struct kpmc_task_tally *tally;
	unsigned int i;
	bool counted;

	if (unlikely(!rows))
		return;

	counted = kpmc_slice_charge(s);
	if (s->expected) {
		tally = &s->row->tally[s->type];
		WRITE_ONCE(tally->switches, tally->switches + 1);
		WRITE_ONCE(tally->dropped, tally->dropped + !counted);
		kpmc_task_row_name(s->row, prev);
	}
	if (dead)
		kpmc_task_rows_retire(rows, s->row);

	if (counted && trace_kpmc_switch_enabled()) {
		for (i = 0; i < s->set->nr; i++)
			values[i] = s->last[i] - s->first[i];
		trace_kpmc_switch(prev, next, values, s->set->nr);
	}
	kpmc_slice_begin(s, rows, next);
}

struct kpmc_switch_client kpmc_slice_client = { .switched = kpmc_slice_switched };

/*
 * The next four are called through on_each_cpu(). The scheduler has interrupts off
 * from the hook to the switch, so they always find that the slice is current's.
 */

static void kpmc_slice_flush_here(void *unused)
{
	struct kpmc_slice *s = this_cpu_ptr(&slices);

	/* This slice has lost counts. A new reading would hide that from the next switch. */
	if (!s->has_base)
		return;
	kpmc_slice_charge(s);
	kpmc_task_row_name(s->row, current);
}

static void kpmc_slice_start_here(void *unused)
{
	const struct kpmc_core_type *type = kpmc_cores_type_of(smp_processor_id());
	const struct kpmc_cpu *counters = kpmc_counters_cpu(smp_processor_id());
	struct kpmc_task_rows *rows = rcu_dereference_sched(attached);
	struct kpmc_slice *s = this_cpu_ptr(&slices);

	s->expected = true;
	/* Rows have no room for a core type that was first seen after they were made. */
	if (counters->counting && type->index < rows->nr_types) {
		s->set = &counters->set;
		s->type = type->index;
	}
	kpmc_slice_charge(s);
	kpmc_slice_begin(s, rows, current);
}

static void kpmc_slice_stop_here(void *unused)
{
	struct kpmc_slice *s = this_cpu_ptr(&slices);

	kpmc_slice_flush_here(NULL);
	s->set = NULL;
	s->has_base = false;
}

static void kpmc_slice_detach_here(void *unused)
{
	kpmc_slice_stop_here(NULL);
	this_cpu_ptr(&slices)->expected = false;
}

void kpmc_slice_flush(void)
{
	on_each_cpu(kpmc_slice_flush_here, NULL, true);
}

void kpmc_slice_start(const struct cpumask *cpus)
{
	on_each_cpu_mask(cpus, kpmc_slice_start_here, NULL, true);
}

void kpmc_slice_stop(const struct cpumask *cpus)
{
	on_each_cpu_mask(cpus, kpmc_slice_stop_here, NULL, true);
}

void kpmc_slice_attach(struct kpmc_task_rows *rows)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct kpmc_core_type *type = kpmc_cores_type_of(cpu);
		struct kpmc_slice *s = per_cpu_ptr(&slices, cpu);

		s->type = type && type->index < rows->nr_types ? type->index : 0;
		s->row = kpmc_task_rows_other(rows, cpu);
		s->expected = !cpu_online(cpu);
	}
	rcu_assign_pointer(attached, rows);
}

void kpmc_slice_detach(void)
{
	on_each_cpu(kpmc_slice_detach_here, NULL, true);
	RCU_INIT_POINTER(attached, NULL);
	synchronize_rcu();
}
