// SPDX-License-Identifier: GPL-2.0
/*
 * A benchmark's loop counts as an open span on its CPU's account, so every step of
 * kpmc's inside it is charged there. The loop's cost is what the account has excluded
 * between the loop's begin and its end.
 *
 * The account also excludes other tasks, which a worker's own counters never count.
 * So for a loop that may sleep, the cost is added up over its turns on the CPU. A
 * probe on each side of the core's hook sees those turns, and measures the hook itself.
 *
 * The account has only the events of the regions' list. In any other event the cost
 * is unknown, unless nothing was charged at all.
 */
#include <linux/kprobes.h>
#include <linux/timekeeping.h>
#include <linux/tracepoint.h>
#include <trace/events/sched.h>

#include "bench/cost.h"
#include "core/pmu/read.h"
#include "core/region/change.h"
#include "core/span/account.h"
#include "core/span/switch.h"
#include "core/tracepoint.h"

static DEFINE_PER_CPU(struct kpmc_loop_cost *, open_loop);

/* NULL unless the probes are on it. Only one run goes on at a time, so this needs no lock. */
static struct tracepoint *followed;

static __always_inline void kpmc_loop_cost_start_turn(struct kpmc_loop_cost *cost,
						      const struct kpmc_account *account)
{
	unsigned int i;

	for (i = 0; i < account->nr_events; i++)
		cost->excluded[i] = account->excluded[i];
}

static __always_inline void kpmc_loop_cost_end_turn(struct kpmc_loop_cost *cost,
						    const struct kpmc_account *account)
{
	unsigned int i;

	for (i = 0; i < account->nr_events; i++)
		cost->charged[i] += account->excluded[i] - cost->excluded[i];
}

void kpmc_loop_cost_begin(struct kpmc_loop_cost *cost, const struct kpmc_set *set)
{
	struct kpmc_account *account = kpmc_account_here();

	memset(cost, 0, sizeof(*cost));
	cost->history = account->history;
	cost->begin_ns = ktime_get_mono_fast_ns();
	if (!kpmc_account_read(account, cost->own))
		return;

	cost->set = set;
	cost->task = current;
	account->open++;
	kpmc_loop_cost_start_turn(cost, account);
	__this_cpu_write(open_loop, cost);
}

/* The position in @list of an event that counts the same as @event, or -1. */
static int kpmc_loop_cost_find(const struct kpmc_events *list, const struct kpmc_event *event)
{
	unsigned int i;

	for (i = 0; i < list->nr; i++) {
		const struct kpmc_event *other = &list->event[i];

		if (other->type == event->type && other->modifiers == event->modifiers &&
		    other->config == event->config && other->config1 == event->config1 &&
		    other->config2 == event->config2 && !strcmp(other->pmu, event->pmu))
			return i;
	}
	return -1;
}

/*
 * Add to @cost->ns. If the regions count no time, their cycles are converted at the rate
 * of this loop, which was on its CPU for @ns and has left the task's own counts at @own.
 */
static bool kpmc_loop_cost_add_time(struct kpmc_loop_cost *cost, const struct kpmc_set *set,
				    const u64 *own, u64 ns)
{
	const struct kpmc_events *list = kpmc_counters_events();
	unsigned int i;

	if (set->clocks) {
		cost->ns += cost->charged[__ffs(set->clocks)];
		return true;
	}
	for (i = 0; i < list->nr; i++) {
		u64 cycles = own[i] - cost->own[i] + cost->charged[i];

		if (kpmc_event_is(&list->event[i], PERF_COUNT_HW_CPU_CYCLES) &&
		    (set->steady & BIT(i)) && cycles) {
			cost->ns += mul_u64_u64_div_u64(cost->charged[i], ns, cycles);
			return true;
		}
	}
	return false;
}

void kpmc_loop_cost_end(struct kpmc_loop_cost *cost, const struct kpmc_events *events)
{
	struct kpmc_account *account = kpmc_account_here();
	const struct kpmc_set *set = READ_ONCE(account->set);
	u64 ns = ktime_get_mono_fast_ns() - cost->begin_ns;
	u64 own[KPMC_MAX_EVENTS];
	bool counting = kpmc_account_read(account, own), entered = false;
	unsigned int i;

	if (!cost->task) {
		cost->lost = counting;
		return;
	}
	kpmc_loop_cost_end_turn(cost, account);
	__this_cpu_write(open_loop, NULL);

	/* With another history, the account no longer has this loop among its open spans. */
	if (account->history.id != cost->history.id) {
		cost->lost = true;
		return;
	}
	account->open--;
	cost->lost |= !set || !counting || cost->history.switches < account->lost_at ||
		      account->history.switches - cost->history.switches != cost->switches;
	if (cost->lost)
		return;

	for (i = 0; i < set->nr; i++) {
		entered |= !!cost->charged[i];
		cost->charged[i] = max_t(s64, cost->charged[i], 0);
	}

	for (i = 0; i < events->nr; i++) {
		int position = kpmc_loop_cost_find(kpmc_counters_events(), &events->event[i]);

		if (position >= 0)
			cost->counts[i] += cost->charged[position];
		else if (entered)
			cost->unknown |= BIT(i);
	}
	ns -= min(ns, account->history.off_cpu - cost->history.off_cpu);
	if (!kpmc_loop_cost_add_time(cost, set, own, ns) && entered)
		cost->unknown |= BIT(KPMC_COST_TIME);
}

bool kpmc_loop_cost_hold_counters(void)
{
	const struct kpmc_region *region;
	bool enabled = false;

	kpmc_lock();
	kpmc_for_each_region(region)
		enabled |= region->enabled;
	if (enabled)
		kpmc_change_hold_counters();
	kpmc_unlock();
	return enabled;
}

void kpmc_loop_cost_release_counters(void)
{
	kpmc_lock();
	kpmc_change_release_counters();
	kpmc_unlock();
}

static void __kprobes kpmc_loop_cost_before_hook(void *unused, KPMC_SWITCH_PARAMETERS)
{
	struct kpmc_loop_cost *cost = __this_cpu_read(open_loop);

	if (cost && cost->task == prev) {
		cost->lost |= !kpmc_set_read(cost->set, cost->hook);
		kpmc_loop_cost_end_turn(cost, kpmc_account_here());
	} else if (cost && cost->task == next) {
		cost->hook_ns = ktime_get_mono_fast_ns();
	}
}

/*
 * The hook runs in the task that leaves. So the worker's counters include it as the
 * worker leaves its CPU, and the worker waits for it as it comes back.
 */
static void __kprobes kpmc_loop_cost_after_hook(void *unused, KPMC_SWITCH_PARAMETERS)
{
	struct kpmc_loop_cost *cost = __this_cpu_read(open_loop);
	u64 after[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	u64 again[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	unsigned int i;

	if (cost && cost->task == prev) {
		if (!kpmc_set_read(cost->set, after) || !kpmc_set_read(cost->set, again)) {
			cost->lost = true;
			return;
		}
		/* The parts of the first and the last read that lie outside make one whole read. */
		for (i = 0; i < cost->set->nr; i++)
			cost->counts[i] += (again[i] - cost->hook[i]) + (again[i] - after[i]);
	} else if (cost && cost->task == next) {
		kpmc_loop_cost_start_turn(cost, kpmc_account_here());
		cost->switches++;
		cost->ns += ktime_get_mono_fast_ns() - cost->hook_ns;
	}
}

int kpmc_loop_cost_follow(struct kpmc_error *error)
{
	struct tracepoint *sched_switch;
	int ret;

	/* While nothing is charged, the hook would only add to the loop. */
	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !kpmc_account_is_started(raw_smp_processor_id()))
		return 0;

	/* This fails if there is no such tracepoint. */
	ret = kpmc_switch_get(NULL, error);
	if (ret)
		return ret;
	sched_switch = kpmc_switch_tracepoint();
	ret = tracepoint_probe_register_prio(sched_switch,
					     KPMC_HOOK(sched_switch, kpmc_loop_cost_before_hook),
					     NULL, TRACEPOINT_DEFAULT_PRIO + 1);
	if (ret)
		goto put;
	ret = tracepoint_probe_register_prio(sched_switch,
					     KPMC_HOOK(sched_switch, kpmc_loop_cost_after_hook),
					     NULL, TRACEPOINT_DEFAULT_PRIO - 1);
	if (ret)
		goto unregister;
	followed = sched_switch;
	return 0;

unregister:
	tracepoint_probe_unregister(sched_switch, kpmc_loop_cost_before_hook, NULL);
	synchronize_rcu_expedited();
put:
	kpmc_switch_put(NULL);
	return kpmc_fail(error, ret, "cannot attach to sched_switch (%pe)", ERR_PTR(ret));
}

void kpmc_loop_cost_unfollow(void)
{
	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !followed)
		return;
	tracepoint_probe_unregister(followed, kpmc_loop_cost_after_hook, NULL);
	tracepoint_probe_unregister(followed, kpmc_loop_cost_before_hook, NULL);
	/* The probes run with interrupts off, which makes them RCU read sections. */
	synchronize_rcu_expedited();
	kpmc_switch_put(NULL);
	followed = NULL;
}
