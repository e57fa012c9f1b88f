// SPDX-License-Identifier: GPL-2.0
/*
 * Carrying a task's account across a context switch.
 *
 * A task that leaves its CPU with an open span is *parked*: its own counts go into a
 * table. When it gets a CPU again, that CPU's account is rewound to them, so the span
 * excludes whatever was counted in between. Only time goes on. Any other task starts
 * with a new history, which reads no counter.
 *
 * Most switches involve no open span, and must find that out at once, however full the
 * table is. So a bitmap has a bit for each PID, which is set while its task is parked.
 */
#include <linux/jump_label.h>
#include <linux/kprobes.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <trace/events/sched.h>

#include "core/record/record.h"
#include "core/span/account.h"
#include "core/span/parts.h"
#include "core/span/switch.h"
#include "core/span/task_table.h"
#include "core/tracepoint.h"

struct kpmc_parked {
	struct kpmc_task_key key;
	struct __kpmc_history history;
	int open;
	u64 parts;
	u64 lost_at;
	u64 left_ns;
	bool has_own;
	u64 own[KPMC_MAX_EVENTS];
};

static struct kpmc_task_table parked_tasks __read_mostly;
static unsigned long *parked_pids __read_mostly;
static LIST_HEAD(clients);
static DEFINE_STATIC_KEY_FALSE(has_clients);

/* Guards the four above and the two below. */
static DEFINE_MUTEX(switch_mutex);
static struct tracepoint *sched_switch;
static unsigned int users;

/* If the table is full, the task's spans find another history, and are dropped. */
static __always_inline void kpmc_switch_park(struct kpmc_account *account,
					     const struct task_struct *task)
{
	u64 own[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	bool counting = kpmc_account_read(account, own);
	u64 now = ktime_get_mono_fast_ns();
	struct kpmc_parked *parked = kpmc_task_table_claim(&parked_tasks, task);
	unsigned int i;

	if (!parked)
		return;
	set_bit(task->pid, parked_pids);
	parked->history = account->history;
	parked->open = account->open;
	parked->parts = kpmc_parts_park(account);
	parked->lost_at = account->lost_at;
	parked->left_ns = now;
	parked->has_own = counting;
	for (i = 0; counting && i < account->nr_events; i++)
		parked->own[i] = own[i] - account->switch_cost[i];
}

static __always_inline void kpmc_switch_unpark(struct kpmc_account *account,
					       struct kpmc_parked *parked)
{
	const struct kpmc_set *set = READ_ONCE(account->set);
	u64 own[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	u64 left_ns = parked->left_ns, away;
	bool comparable;
	unsigned int i;

	/* Counts of different core types are never added up. */
	comparable = set && parked->has_own &&
		     (parked->history.core_type == account->history.core_type ||
		      kpmc_set_is_clock(set));
	account->history.id = parked->history.id;
	account->history.switches = parked->history.switches + 1;
	account->history.interrupts = parked->history.interrupts;
	account->history.off_cpu = parked->history.off_cpu;
	account->open = parked->open;
	account->lost_at = parked->lost_at;
	kpmc_parts_unpark(account, parked->parts);
	kpmc_for_each(i, KPMC_MAX_EVENTS)
		own[i] = parked->own[i];
	kpmc_task_table_release(&parked_tasks, &parked->key);

	/* Never 0, since spans take that to mean that the task kept its CPU. */
	away = max_t(s64, ktime_get_mono_fast_ns() - left_ns, 1);
	account->history.off_cpu += away;
	if (comparable && set->clocks)
		own[__ffs(set->clocks)] += away;
	if (!comparable || !kpmc_account_rewind(account, own))
		account->lost_at = account->history.switches;
}

static __always_inline void kpmc_switch_new_history(struct kpmc_account *account)
{
	account->last_id += KPMC_HISTORY_ID_STEP;
	account->history.id = account->last_id;
}

static noinline void __kprobes kpmc_switch_tasks(struct task_struct *prev, struct task_struct *next)
{
	struct kpmc_account *account = kpmc_account_here();
	bool dead = kpmc_task_state(prev) == TASK_DEAD;
	struct kpmc_switch_client *client;
	struct kpmc_parked *parked;

	if (account->open > 0 && !dead)
		kpmc_switch_park(account, prev);
	account->open = 0;
	account->nr_parts = 0;
	kpmc_switch_new_history(account);

	list_for_each_entry_lockless(client, &clients, node)
		client->switched(prev, next, dead);

	parked = kpmc_task_table_find(&parked_tasks, next);
	if (!parked)
		return;
	/* The idle tasks all have PID 0, so one cannot speak for the others. */
	if (next->pid)
		clear_bit(next->pid, parked_pids);
	kpmc_switch_unpark(account, parked);
}

/* Runs at every context switch, with interrupts off. @pids is parked_pids. */
static void __kprobes kpmc_switch_hook(void *pids, KPMC_SWITCH_PARAMETERS)
{
	struct kpmc_account *account = kpmc_account_here();

	if (static_branch_unlikely(&has_clients) ||
	    unlikely(account->open || test_bit((unsigned int)next->pid, pids)))
		kpmc_switch_tasks(prev, next);
	else
		kpmc_switch_new_history(account);
}

struct tracepoint *kpmc_switch_tracepoint(void)
{
	return sched_switch;
}

static void kpmc_switch_free(void)
{
	kpmc_task_table_destroy(&parked_tasks);
	kvfree(parked_pids);
	kpmc_parts_forget_parked();
}

static int kpmc_switch_register(struct kpmc_error *error)
{
	unsigned int cpu;
	int ret;

	if (!sched_switch)
		sched_switch = kpmc_tracepoint_find("sched_switch");
	if (!IS_ENABLED(CONFIG_TRACEPOINTS) || !sched_switch)
		return kpmc_fail(error, -EOPNOTSUPP, "this kernel has no sched_switch tracepoint");

	parked_pids = kvcalloc(BITS_TO_LONGS(PID_MAX_LIMIT), sizeof(long), KPMC_GFP);
	if (!parked_pids || kpmc_task_table_init(&parked_tasks, kpmc_task_table_sleepers(),
						 sizeof(struct kpmc_parked))) {
		kpmc_switch_free();
		return kpmc_fail(error, -ENOMEM, "no memory for sleeping tasks (-ENOMEM)");
	}

	/* Without the hook, a span's end may not have found the account that it began in. */
	for_each_possible_cpu(cpu) {
		per_cpu(kpmc_accounts, cpu).open = 0;
		kpmc_switch_new_history(per_cpu_ptr(&kpmc_accounts, cpu));
	}

	ret = tracepoint_probe_register(sched_switch, KPMC_HOOK(sched_switch, kpmc_switch_hook),
					parked_pids);
	if (ret) {
		kpmc_switch_free();
		return kpmc_fail(error, ret, "cannot attach to sched_switch (%pe)", ERR_PTR(ret));
	}
	return 0;
}

int kpmc_switch_get(struct kpmc_switch_client *client, struct kpmc_error *error)
{
	int ret = 0;

	mutex_lock(&switch_mutex);
	if (!users)
		ret = kpmc_switch_register(error);
	if (!ret)
		users++;
	if (!ret && client) {
		list_add_tail_rcu(&client->node, &clients);
		static_branch_inc(&has_clients);
	}
	mutex_unlock(&switch_mutex);
	return ret;
}

void kpmc_switch_put(struct kpmc_switch_client *client)
{
	mutex_lock(&switch_mutex);
	if (client) {
		static_branch_dec(&has_clients);
		list_del_rcu(&client->node);
	}
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && !--users)
		tracepoint_probe_unregister(sched_switch, kpmc_switch_hook, parked_pids);

	/* The hook runs with interrupts off, which makes it an RCU read section. */
	if (client || !users)
		synchronize_rcu_expedited();
	if (!users)
		kpmc_switch_free();
	mutex_unlock(&switch_mutex);
}
