// SPDX-License-Identifier: GPL-2.0
/*
 * The handler of the sched_switch tracepoint.
 *
 * A slice is the time from when a task gets a CPU until it leaves it. At a context
 * switch the handler reads the counters once, charges the difference to the task that
 * leaves, and starts the next task's slice from the same reading. It has a fast path
 * for two counters that are read directly. Everything else takes the slow path.
 *
 * A span that follows its task subtracts two readings of the task's totals. That is
 * wrong if counts were lost in between, or if the task moved to another core type.
 * So a row has a token, which changes on each such event, and the span is dropped if
 * the token at its end differs from that at its start.
 *
 * The handler also runs on a CPU that is not counting, because a row must be freed
 * wherever its task dies, and must record that it has missed a slice.
 */
#include <linux/kprobes.h>
#include <linux/percpu.h>
#include <linux/smp.h>

#include "core/counters/clock.h"
#include "core/counters/counters.h"
#include "core/counters/read.h"
#include "tasks/tasks.h"

#define CREATE_TRACE_POINTS
#include <kpmc/trace/switch.h>

/* A CPU's current slice. Only that CPU changes it, with interrupts off, while there is a table. */
struct kpmc_slice {
	const struct task_struct *task;	/* NULL while the rest changes, for an NMI to see */
	struct kpmc_task_row *row;
	struct kpmc_task_tally *tally;
	const struct kpmc_set *set;	/* NULL: not counting */
	unsigned int type;
	bool expected;			/* counts are expected: a slice without is dropped */
	bool has_base;			/* @last is a reading from this slice */
	bool pair;			/* @has_base, and the fast path applies */
	bool flushed;			/* @early is valid */
	u64 last[KPMC_MAX_EVENTS];
	u64 early[KPMC_MAX_EVENTS];	/* what flushes have charged of this slice */
	u64 tokens;			/* how many this CPU has made */
	struct __kpmc_stopwatch stopwatch;
};

static DEFINE_PER_CPU_ALIGNED(struct kpmc_slice, slices);
static struct kpmc_task_table __rcu *attached __read_mostly;
static struct tracepoint *sched_switch;

/* No two tokens are equal, even from different CPUs. */
static __always_inline void kpmc_slice_renew_token(struct kpmc_slice *s)
{
	s->row->token = ++s->tokens * nr_cpu_ids + raw_smp_processor_id();
}

static __always_inline u64 kpmc_task_cputime(const struct task_struct *task)
{
	return task->utime + task->stime;
}

/* Drop the spans that follow @task if a counter may have wrapped unseen. */
static __always_inline void kpmc_slice_check_for_wrap(struct kpmc_slice *s,
						      const struct task_struct *task)
{
	if (s->set && s->set->nr_counters &&
	    kpmc_stopwatch_allows_wrap(&s->stopwatch, kpmc_task_cputime(task))) {
		kpmc_slice_renew_token(s);
		kpmc_stopwatch_start(&s->stopwatch, kpmc_task_cputime(task));
	}
}

/* @words is how many of kpmc_overhead are in use. */
static __always_inline void kpmc_slice_begin(struct kpmc_slice *s, struct kpmc_task_table *table,
					     const struct task_struct *task, unsigned int words)
{
	struct kpmc_task_row *row;
	unsigned int i;

	row = task->pid ? kpmc_task_find(table, task) : kpmc_task_idle(table, smp_processor_id());
	s->row = row;
	s->tally = &row->tally[s->type];
	s->flushed = false;
	kpmc_stopwatch_start(&s->stopwatch, kpmc_task_cputime(task));
	kpmc_for_each(i, words)
		row->overhead[i] -= raw_cpu_read(kpmc_overhead[i]);
	if (unlikely(row->type != s->type)) {
		row->type = s->type;
		kpmc_slice_renew_token(s);
	}
}

/* Between these two, an NMI on this CPU sees no task, and so does not use the slice. */
static __always_inline void kpmc_slice_write_begin(struct kpmc_slice *s)
{
	WRITE_ONCE(s->task, NULL);
	barrier();
}

static __always_inline void kpmc_slice_write_end(struct kpmc_slice *s,
						 const struct task_struct *task)
{
	barrier();
	WRITE_ONCE(s->task, task);
}

static __always_inline void kpmc_slice_charge_event(struct kpmc_slice *s, unsigned int i, u64 now,
						    u64 *delta)
{
	delta[i] = now - s->last[i];
	s->last[i] = now;
	WRITE_ONCE(s->tally->count[i], s->tally->count[i] + delta[i]);
}

/* Charge what was counted since the last reading, and give it in @delta. False if unknown. */
static bool kpmc_slice_charge(struct kpmc_slice *s, u64 *delta)
{
	u64 now[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	const struct kpmc_set *set = s->set;
	bool had_base = s->has_base;
	unsigned int i;

	s->has_base = set && kpmc_set_read(set, now);
	s->pair = s->has_base && set->direct && set->nr == 2 && set->nr_counters == 2;
	if (s->has_base && had_base) {
		for (i = 0; i < set->nr; i++)
			kpmc_slice_charge_event(s, i, now[i], delta);
		if (!kpmc_set_stood_still(set, (s64 *)delta))
			return true;
	}

	if (s->has_base)
		memcpy(s->last, now, set->nr * sizeof(*now));
	kpmc_slice_renew_token(s);
	return false;
}

/* The same for the fast path, without a call. If it returns false, it has changed nothing. */
static __always_inline bool kpmc_slice_charge_pair(struct kpmc_slice *s, u64 *delta)
{
	struct perf_event *counter[] = { s->set->counter[0], s->set->counter[1] };
	struct __kpmc_marks marks __kpmc_uninitialized;
	u64 now[2] __kpmc_uninitialized;
	unsigned int i;

	if (unlikely(!kpmc_marks_start(&marks, counter, 2)))
		return false;
	kpmc_for_each(i, 2) {
		now[i] = kpmc_marks_total(&marks, counter, i);
		if (unlikely(now[i] == s->last[i]) && s->set->steady & BIT(i))
			return false;
	}
	kpmc_for_each(i, 2)
		kpmc_slice_charge_event(s, i, now[i], delta);
	return true;
}

static __always_inline void kpmc_slice_end(struct kpmc_slice *s, const struct task_struct *task,
					   unsigned int words)
{
	unsigned int i;

	WRITE_ONCE(s->tally->switches, s->tally->switches + 1);
	kpmc_task_name(s->row, task);
	if (unlikely(!kpmc_stopwatch_is_young(&s->stopwatch)))
		kpmc_slice_check_for_wrap(s, task);
	kpmc_for_each(i, words)
		s->row->overhead[i] += raw_cpu_read(kpmc_overhead[i]);
}

static noinline void kpmc_switch_slow_path(struct kpmc_slice *s, struct kpmc_task_table *table,
					   struct task_struct *prev, struct task_struct *next,
					   bool dead)
{
	u64 delta[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	bool counted = kpmc_slice_charge(s, delta);
	unsigned int i;

	if (s->expected)
		kpmc_slice_end(s, prev, KPMC_OVERHEAD_WORDS);
	if (s->expected && !counted)
		WRITE_ONCE(s->tally->dropped, s->tally->dropped + 1);
	if (dead)
		kpmc_task_retire(table, s->row);

	if (counted && trace_kpmc_switch_enabled()) {
		for (i = 0; s->flushed && i < s->set->nr; i++)
			delta[i] += s->early[i];
		trace_kpmc_switch(prev, next, delta, s->set->nr);
	}
	kpmc_slice_begin(s, table, next, KPMC_OVERHEAD_WORDS);
	kpmc_slice_write_end(s, next);
}

static void __kprobes kpmc_switch_handler(void *data, bool preempt, struct task_struct *prev,
					  struct task_struct *next, unsigned int prev_state)
{
	struct kpmc_task_table *table = rcu_dereference_sched(attached);
	struct kpmc_slice *s = this_cpu_ptr(&slices);
	u64 delta[2] __kpmc_uninitialized;

	if (unlikely(!table))
		return;

	kpmc_slice_write_begin(s);
	if (trace_kpmc_switch_enabled() ||
	    unlikely(!s->pair || prev_state == TASK_DEAD || !kpmc_slice_charge_pair(s, delta)))
		return kpmc_switch_slow_path(s, table, prev, next, prev_state == TASK_DEAD);

	kpmc_slice_end(s, prev, 1);
	kpmc_slice_begin(s, table, next, 1);
	kpmc_slice_write_end(s, next);
}

static bool __kprobes kpmc_switch_read_task(u64 *totals, u64 *overhead)
{
	const struct kpmc_slice *s = this_cpu_ptr(&slices);
	unsigned long flags;
	unsigned int i;
	bool known;

	/*
	 * With interrupts off, no flush can come in between. An NMI may get here after
	 * the handler but before the switch itself, when the slice is not current's.
	 */
	raw_local_irq_save(flags);
	known = READ_ONCE(s->task) == current && s->has_base && kpmc_set_read(s->set, totals);
	if (known) {
		for (i = 0; i < s->set->nr; i++)
			totals[i] += s->tally->count[i] - s->last[i];
		for (i = 0; i < KPMC_OVERHEAD_WORDS; i++)
			overhead[i] = s->row->overhead[i] + raw_cpu_read(kpmc_overhead[i]);
	}
	raw_local_irq_restore(flags);
	return known;
}

static u64 __kprobes kpmc_switch_task_token(void)
{
	struct kpmc_slice *s = this_cpu_ptr(&slices);
	unsigned long flags;
	u64 token = 0;

	raw_local_irq_save(flags);
	if (READ_ONCE(s->task) == current) {
		kpmc_slice_check_for_wrap(s, current);
		token = s->row->token;
	}
	raw_local_irq_restore(flags);
	return token;
}

const struct kpmc_source kpmc_task_source = {
	.read = kpmc_switch_read_task,
	.token = kpmc_switch_task_token,
};

/*
 * The next four are called through on_each_cpu(). The scheduler has interrupts off
 * from the handler to the switch, so they always find that the slice is current's.
 */

static void kpmc_switch_flush_cpu(void *unused)
{
	struct kpmc_slice *s = this_cpu_ptr(&slices);
	u64 delta[KPMC_MAX_EVENTS];
	unsigned int i;

	/* This slice has lost counts. A new reading would hide that from the handler. */
	if (!s->has_base)
		return;

	kpmc_slice_write_begin(s);
	if (kpmc_slice_charge(s, delta)) {
		for (i = 0; i < s->set->nr; i++)
			s->early[i] = delta[i] + (s->flushed ? s->early[i] : 0);
		s->flushed = true;
	}
	kpmc_task_name(s->row, current);
	kpmc_slice_write_end(s, current);
}

static void kpmc_switch_cpu_up(void *unused)
{
	const struct kpmc_core_type *type = kpmc_cores_type_of(smp_processor_id());
	const struct kpmc_cpu *counters = kpmc_counters_cpu(smp_processor_id());
	struct kpmc_task_table *table = rcu_dereference_sched(attached);
	struct kpmc_slice *s = this_cpu_ptr(&slices);
	u64 delta[KPMC_MAX_EVENTS];

	kpmc_slice_write_begin(s);
	s->expected = true;
	/* Rows have no room for a core type that was first seen after they were made. */
	if (counters->counting && type->index < table->nr_types) {
		s->set = &counters->set;
		s->type = type->index;
	}
	kpmc_slice_begin(s, table, current, KPMC_OVERHEAD_WORDS);
	kpmc_slice_charge(s, delta);
	kpmc_slice_write_end(s, current);
}

static void kpmc_switch_cpu_down(void *unused)
{
	struct kpmc_slice *s = this_cpu_ptr(&slices);

	kpmc_switch_flush_cpu(NULL);
	kpmc_slice_write_begin(s);
	s->set = NULL;
	s->has_base = false;
	s->pair = false;
}

static void kpmc_switch_stop_cpu(void *unused)
{
	kpmc_switch_cpu_down(NULL);
	this_cpu_ptr(&slices)->expected = false;
}

void kpmc_switch_flush(void)
{
	on_each_cpu(kpmc_switch_flush_cpu, NULL, true);
}

void kpmc_switch_up(const struct cpumask *cpus)
{
	on_each_cpu_mask(cpus, kpmc_switch_cpu_up, NULL, true);
}

void kpmc_switch_down(const struct cpumask *cpus)
{
	on_each_cpu_mask(cpus, kpmc_switch_cpu_down, NULL, true);
}

void kpmc_switch_attach(struct kpmc_task_table *table)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct kpmc_core_type *type = kpmc_cores_type_of(cpu);
		struct kpmc_slice *s = per_cpu_ptr(&slices, cpu);

		s->type = type && type->index < table->nr_types ? type->index : 0;
		s->row = kpmc_task_other(table, cpu);
		s->tally = &s->row->tally[s->type];
		s->expected = !cpu_online(cpu);
	}
	rcu_assign_pointer(attached, table);
}

void kpmc_switch_detach(void)
{
	on_each_cpu(kpmc_switch_stop_cpu, NULL, true);
	RCU_INIT_POINTER(attached, NULL);
	synchronize_rcu();
}

/* The scheduler does not export its tracepoint. */
static void kpmc_switch_find_tracepoint(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, "sched_switch"))
		sched_switch = tracepoint;
}

int kpmc_switch_hook(struct kpmc_error *error)
{
	int ret;

	if (IS_ENABLED(CONFIG_TRACEPOINTS))
		for_each_kernel_tracepoint(kpmc_switch_find_tracepoint, NULL);
	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !sched_switch)
		return kpmc_fail(error, -EOPNOTSUPP, "this kernel has no sched_switch tracepoint");

	ret = tracepoint_probe_register(sched_switch, kpmc_switch_handler, NULL);
	if (ret)
		return kpmc_fail(error, ret, "cannot attach to sched_switch (%pe)", ERR_PTR(ret));
	return 0;
}

void kpmc_switch_unhook(void)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS))
		tracepoint_probe_unregister(sched_switch, kpmc_switch_handler, NULL);
	tracepoint_synchronize_unregister();
}
