// SPDX-License-Identifier: GPL-2.0
/*
 * A *stint* is the time from a task's getting a CPU to its leaving it. The hook
 * reads the counters once, which ends one stint and starts the next.
 *
 * It keeps track of tasks also on a CPU that is not counting: a row must be
 * freed wherever its task dies, and must learn that it has missed a stint.
 */
#include <linux/kprobes.h>
#include <linux/percpu.h>
#include <linux/smp.h>

#include "core/counters/clock.h"
#include "core/counters/counters.h"
#include "core/counters/read.h"
#include "tasks/switch.h"

#define CREATE_TRACE_POINTS
#include <kpmc/trace/switch.h>

EXPORT_TRACEPOINT_SYMBOL_GPL(kpmc_switch);

/* Changed only on its own CPU with interrupts off, or while there is no table. */
struct stint {
	const struct task_struct *task;	/* NULL while the rest changes, for an NMI to see */
	struct kpmc_task_row *row;
	struct kpmc_task_tally *tally;
	const struct kpmc_set *set;	/* NULL: not counting */
	unsigned int type;
	bool watched;			/* a stint without counts is a loss */
	bool based;			/* @last is a reading from this stint */
	bool pair;			/* based, on two counters that are read directly */
	bool settled;			/* @early has been charged already */
	u64 last[KPMC_MAX_EVENTS];
	u64 early[KPMC_MAX_EVENTS];
	u64 tokens;
	struct __kpmc_stopwatch stopwatch;
};

static DEFINE_PER_CPU_ALIGNED(struct stint, stints);
static struct kpmc_task_table __rcu *attached __read_mostly;
static struct tracepoint *sched_switch;

static __always_inline void renew_token(struct stint *s)
{
	s->row->token = ++s->tokens * nr_cpu_ids + raw_smp_processor_id();
}

static __always_inline u64 cputime(const struct task_struct *task)
{
	return task->utime + task->stime;
}

/* Drop the spans that follow @task if a counter may have wrapped unseen. */
static __always_inline void check_for_wrap(struct stint *s, const struct task_struct *task)
{
	if (unlikely(!kpmc_stopwatch_is_young(&s->stopwatch)) && s->set && s->set->nr_counters &&
	    kpmc_stopwatch_allows_wrap(&s->stopwatch, cputime(task))) {
		renew_token(s);
		kpmc_stopwatch_start(&s->stopwatch, cputime(task));
	}
}

/* @words is how many of kpmc_overhead are in use. */
static __always_inline void begin(struct stint *s, struct kpmc_task_table *table,
				  const struct task_struct *task, unsigned int words)
{
	struct kpmc_task_row *row;
	unsigned int i;

	row = task->pid ? kpmc_task_find(table, task) : kpmc_task_idle(table, smp_processor_id());
	s->row = row;
	s->tally = &row->tally[s->type];
	s->settled = false;
	kpmc_stopwatch_start(&s->stopwatch, cputime(task));
	kpmc_for_each(i, words)
		row->overhead[i] -= raw_cpu_read(kpmc_overhead[i]);
	if (unlikely(row->type != s->type)) {
		row->type = s->type;
		renew_token(s);
	}
}

static __always_inline void hide(struct stint *s)
{
	WRITE_ONCE(s->task, NULL);
	barrier();
}

static __always_inline void show(struct stint *s, const struct task_struct *task)
{
	barrier();
	WRITE_ONCE(s->task, task);
}

static __always_inline void charge_event(struct stint *s, unsigned int i, u64 now, u64 *delta)
{
	delta[i] = now - s->last[i];
	s->last[i] = now;
	WRITE_ONCE(s->tally->count[i], s->tally->count[i] + delta[i]);
}

/* Charge what was counted since the last reading, and give it in @delta. False if unknown. */
static bool charge(struct stint *s, u64 *delta)
{
	u64 now[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	const struct kpmc_set *set = s->set;
	bool was_based = s->based;
	unsigned int i;

	s->based = set && kpmc_set_read(set, now);
	s->pair = s->based && set->direct && set->nr == 2 && set->nr_counters == 2;
	if (s->based && was_based) {
		for (i = 0; i < set->nr; i++)
			charge_event(s, i, now[i], delta);
		if (!kpmc_set_stood_still(set, (s64 *)delta))
			return true;
	}

	if (s->based)
		memcpy(s->last, now, set->nr * sizeof(*now));
	renew_token(s);
	return false;
}

/* The same for the default list, with no call. Does nothing if it returns false. */
static __always_inline bool charge_pair(struct stint *s, u64 *delta)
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
		charge_event(s, i, now[i], delta);
	return true;
}

static __always_inline void end(struct stint *s, const struct task_struct *task, unsigned int words)
{
	unsigned int i;

	WRITE_ONCE(s->tally->switches, s->tally->switches + 1);
	kpmc_task_name(s->row, task);
	check_for_wrap(s, task);
	kpmc_for_each(i, words)
		s->row->overhead[i] += raw_cpu_read(kpmc_overhead[i]);
}

static noinline void switch_slowly(struct stint *s, struct kpmc_task_table *table,
				   struct task_struct *prev, struct task_struct *next, bool dead)
{
	u64 delta[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	bool counted = charge(s, delta);
	unsigned int i;

	if (s->watched)
		end(s, prev, KPMC_OVERHEAD_WORDS);
	if (s->watched && !counted)
		WRITE_ONCE(s->tally->dropped, s->tally->dropped + 1);
	if (dead)
		kpmc_task_retire(table, s->row);

	if (counted && trace_kpmc_switch_enabled()) {
		for (i = 0; s->settled && i < s->set->nr; i++)
			delta[i] += s->early[i];
		trace_kpmc_switch(prev, next, delta, s->set->nr);
	}
	begin(s, table, next, KPMC_OVERHEAD_WORDS);
	show(s, next);
}

static void __kprobes on_switch(void *data, bool preempt, struct task_struct *prev,
				struct task_struct *next, unsigned int prev_state)
{
	struct kpmc_task_table *table = rcu_dereference_sched(attached);
	struct stint *s = this_cpu_ptr(&stints);
	u64 delta[2] __kpmc_uninitialized;

	if (unlikely(!table))
		return;

	hide(s);
	if (trace_kpmc_switch_enabled() ||
	    unlikely(!s->pair || prev_state == TASK_DEAD || !charge_pair(s, delta)))
		return switch_slowly(s, table, prev, next, prev_state == TASK_DEAD);

	end(s, prev, 1);
	begin(s, table, next, 1);
	show(s, next);
}

static bool __kprobes read_task(u64 *totals, u64 *overhead)
{
	const struct stint *s = this_cpu_ptr(&stints);
	unsigned long flags;
	unsigned int i;
	bool known;

	/* Keeps settle() out. From the hook to the switch itself, the stint is not current's. */
	raw_local_irq_save(flags);
	known = READ_ONCE(s->task) == current && s->based && kpmc_set_read(s->set, totals);
	if (known) {
		for (i = 0; i < s->set->nr; i++)
			totals[i] += s->tally->count[i] - s->last[i];
		for (i = 0; i < KPMC_OVERHEAD_WORDS; i++)
			overhead[i] = s->row->overhead[i] + raw_cpu_read(kpmc_overhead[i]);
	}
	raw_local_irq_restore(flags);
	return known;
}

static u64 __kprobes task_token(void)
{
	struct stint *s = this_cpu_ptr(&stints);
	unsigned long flags;
	u64 token = 0;

	raw_local_irq_save(flags);
	if (READ_ONCE(s->task) == current) {
		check_for_wrap(s, current);
		token = s->row->token;
	}
	raw_local_irq_restore(flags);
	return token;
}

const struct kpmc_source kpmc_task_source = { .read = read_task, .token = task_token };

/* The next four run as cross-calls, so never between the hook and the switch. */

static void settle(void *unused)
{
	struct stint *s = this_cpu_ptr(&stints);
	u64 delta[KPMC_MAX_EVENTS];
	unsigned int i;

	/* A fresh base would hide from the hook that this stint has lost counts. */
	if (!s->based)
		return;

	hide(s);
	if (charge(s, delta)) {
		for (i = 0; i < s->set->nr; i++)
			s->early[i] = delta[i] + (s->settled ? s->early[i] : 0);
		s->settled = true;
	}
	kpmc_task_name(s->row, current);
	show(s, current);
}

static void go_up(void *unused)
{
	const struct kpmc_core_type *type = kpmc_cores_type_of(smp_processor_id());
	const struct kpmc_cpu *counters = kpmc_counters_cpu(smp_processor_id());
	struct kpmc_task_table *table = rcu_dereference_sched(attached);
	struct stint *s = this_cpu_ptr(&stints);
	u64 delta[KPMC_MAX_EVENTS];

	hide(s);
	s->watched = true;
	/* Rows have no room for a core type that was first seen after they were made. */
	if (counters->counting && type->index < table->nr_types) {
		s->set = &counters->set;
		s->type = type->index;
	}
	begin(s, table, current, KPMC_OVERHEAD_WORDS);
	charge(s, delta);
	show(s, current);
}

static void go_down(void *unused)
{
	struct stint *s = this_cpu_ptr(&stints);

	settle(NULL);
	hide(s);
	s->set = NULL;
	s->based = false;
	s->pair = false;
}

static void stop_watching(void *unused)
{
	go_down(NULL);
	this_cpu_ptr(&stints)->watched = false;
}

void kpmc_switch_settle(void)
{
	on_each_cpu(settle, NULL, true);
}

void kpmc_switch_up(const struct cpumask *cpus)
{
	on_each_cpu_mask(cpus, go_up, NULL, true);
}

void kpmc_switch_down(const struct cpumask *cpus)
{
	on_each_cpu_mask(cpus, go_down, NULL, true);
}

void kpmc_switch_attach(struct kpmc_task_table *table)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct kpmc_core_type *type = kpmc_cores_type_of(cpu);
		struct stint *s = per_cpu_ptr(&stints, cpu);

		s->type = type && type->index < table->nr_types ? type->index : 0;
		s->row = kpmc_task_other(table, cpu);
		s->tally = &s->row->tally[s->type];
		s->watched = !cpu_online(cpu);
	}
	rcu_assign_pointer(attached, table);
}

void kpmc_switch_detach(void)
{
	on_each_cpu(stop_watching, NULL, true);
	RCU_INIT_POINTER(attached, NULL);
	synchronize_rcu();
}

/* The scheduler does not export its tracepoint. */
static void look_for_switch(struct tracepoint *tracepoint, void *unused)
{
	if (!strcmp(tracepoint->name, "sched_switch"))
		sched_switch = tracepoint;
}

int kpmc_switch_hook(struct kpmc_error *error)
{
	int ret;

	if (IS_ENABLED(CONFIG_TRACEPOINTS))
		for_each_kernel_tracepoint(look_for_switch, NULL);
	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !sched_switch)
		return kpmc_fail(error, -EOPNOTSUPP, "this kernel has no sched_switch tracepoint");

	ret = tracepoint_probe_register(sched_switch, on_switch, NULL);
	if (ret)
		return kpmc_fail(error, ret, "cannot attach to sched_switch (%pe)", ERR_PTR(ret));
	return 0;
}

void kpmc_switch_unhook(void)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS))
		tracepoint_probe_unregister(sched_switch, on_switch, NULL);
	tracepoint_synchronize_unregister();
}
