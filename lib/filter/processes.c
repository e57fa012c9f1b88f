// SPDX-License-Identifier: GPL-2.0
/*
 * Sets of processes. A span must find out in a constant time whether its process is in one,
 * so a set is a bitmap. A hook on fork keeps each bitmap true: it sets the bit of a
 * descendant, and clears that of any other process which gets an old number.
 */
#include <linux/rculist.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <trace/events/sched.h>

#include "core/lock.h"
#include "core/region/memory.h"
#include "core/tracepoint.h"
#include "debugfs/command.h"
#include "filter/processes.h"

#define BITMAP_BYTES (BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long))

/* The list counts as one user of each set. The mutex is taken before kpmc_lock(). */
static LIST_HEAD(sets);
static DEFINE_MUTEX(sets_mutex);
static struct tracepoint *fork_tracepoint;	/* NULL unless it is hooked */

static bool kpmc_processes_inherit(const struct kpmc_processes *set, struct task_struct *parent)
{
	unsigned int i;

	for (i = 0; i < set->nr; i++)
		if (set->named[i].pid == task_tgid(parent) && set->named[i].with_descendants)
			return true;
	for (i = 0; i < set->nr; i++)
		if (set->named[i].pid == task_tgid(parent))
			return false;
	return test_bit(parent->tgid, set->bits);
}

/* Runs in the parent, before the child does. */
static void kpmc_processes_forked(void *unused, struct task_struct *parent,
				  struct task_struct *child)
{
	struct kpmc_processes *set;

	if (!thread_group_leader(child))
		return;
	rcu_read_lock();
	list_for_each_entry_rcu(set, &sets, node)
		assign_bit(child->tgid, set->bits, kpmc_processes_inherit(set, parent));
	rcu_read_unlock();
}

/* A process lives while any of its threads does, even if the first is a zombie. */
static bool kpmc_process_is_alive(struct pid *process)
{
	struct task_struct *task;
	bool alive;

	rcu_read_lock();
	task = pid_task(process, PIDTYPE_TGID);
	alive = task && atomic_read(&task->signal->live);
	rcu_read_unlock();
	return alive;
}

bool kpmc_processes_have_exited(const struct kpmc_processes *set)
{
	unsigned int i;

	for (i = 0; i < set->nr; i++)
		if (set->named[i].with_descendants || kpmc_process_is_alive(set->named[i].pid))
			return false;
	return true;
}

/* Add the process that @word names, such as "133+". */
static int kpmc_processes_add(struct kpmc_processes *set, char *word, struct kpmc_error *error)
{
	struct kpmc_process *process = &set->named[set->nr];
	char *plus = strchr(word, '+');
	struct task_struct *task;
	pid_t leader;
	u64 number;

	if (set->nr == KPMC_MAX_PIDS)
		return kpmc_fail(error, -E2BIG, "a filter can name at most %d processes",
				 KPMC_MAX_PIDS);
	process->with_descendants = plus && plus != word && !plus[1];
	if (process->with_descendants)
		*plus = '\0';
	if (kpmc_parse_number(word, "the PID", 1, PID_MAX_LIMIT, &number, error))
		return -EINVAL;

	process->pid = find_get_pid(number);
	if (!set->nr++)
		set->first = number;
	if (kpmc_process_is_alive(process->pid))
		return 0;

	rcu_read_lock();
	task = pid_task(process->pid, PIDTYPE_PID);
	leader = task ? task_tgid_vnr(task) : 0;
	rcu_read_unlock();
	if (leader && leader != number)
		return kpmc_fail(error, -EINVAL, "%llu is a thread; its process is %d", number,
				 leader);
	return kpmc_fail(error, -ESRCH, "no process %llu is running", number);
}

static void kpmc_processes_free(struct kpmc_processes *set)
{
	while (set->nr)
		put_pid(set->named[--set->nr].pid);
	kvfree(set->bits);
	kfree(set);
}

static int kpmc_processes_no_memory(struct kpmc_error *error)
{
	return kpmc_fail(error, -ENOMEM, "no memory for a filter's processes (-ENOMEM)");
}

/* A set that has its named processes, but no bitmap yet. */
static struct kpmc_processes *kpmc_processes_read(const char *list, struct kpmc_error *error)
{
	size_t size = strlen(list) + 1;
	struct kpmc_processes *set = kzalloc(struct_size(set, text, size), GFP_KERNEL);
	char *rest = set ? set->text : NULL;
	int ret = 0;

	if (!set)
		return ERR_PTR(kpmc_processes_no_memory(error));

	memcpy(set->text, list, size);
	while (rest && !ret)
		ret = kpmc_processes_add(set, strsep(&rest, ","), error);
	if (ret) {
		kpmc_processes_free(set);
		return ERR_PTR(ret);
	}
	memcpy(set->text, list, size);
	return set;
}

/* Give @set its bitmap, and have the hook look after it. */
static int kpmc_processes_start(struct kpmc_processes *set, struct kpmc_error *error)
{
	struct tracepoint *tracepoint = kpmc_tracepoint_find("sched_process_fork");
	unsigned int i;
	int ret;

	if (IS_ENABLED(CONFIG_TRACEPOINTS) && tracepoint && !fork_tracepoint) {
		if (tracepoint_probe_register(tracepoint,
					      KPMC_HOOK(sched_process_fork, kpmc_processes_forked),
					      NULL))
			return kpmc_processes_no_memory(error);
		fork_tracepoint = tracepoint;
	}
	if (!fork_tracepoint && strchr(set->text, '+'))
		return kpmc_fail(error, -EOPNOTSUPP, "descendants need a kernel with tracepoints");

	set->bits = kvzalloc(BITMAP_BYTES, KPMC_GFP);
	if (!set->bits)
		return kpmc_processes_no_memory(error);
	mutex_lock(&kpmc_mutex);
	ret = kpmc_memory_take(BITMAP_BYTES, "a filter's processes", error);
	mutex_unlock(&kpmc_mutex);
	if (ret)
		return ret;

	for (i = 0; i < set->nr; i++)
		set_bit(pid_nr(set->named[i].pid), set->bits);
	refcount_set(&set->users, 1);
	list_add_rcu(&set->node, &sets);
	return 0;
}

/* Sets with descendants differ by when they were made, so only a session shares those. */
static bool kpmc_processes_equal(const struct kpmc_processes *a, const struct kpmc_processes *b)
{
	return !strchr(a->text, '+') && !strcmp(a->text, b->text) &&
	       !memcmp(a->named, b->named, sizeof(a->named));
}

static struct kpmc_processes *kpmc_processes_find(const char *list, unsigned int owner,
						  struct kpmc_error *error)
{
	struct kpmc_processes *set, *new;
	int ret;

	/* A later command runs in whoever loads a module, and perhaps after a process has gone. */
	list_for_each_entry(set, &sets, node)
		if ((set->holders & BIT(owner)) && !strcmp(set->text, list))
			return set;

	new = kpmc_processes_read(list, error);
	if (IS_ERR(new))
		return new;
	list_for_each_entry(set, &sets, node) {
		if (kpmc_processes_equal(set, new)) {
			kpmc_processes_free(new);
			return set;
		}
	}

	ret = kpmc_processes_start(new, error);
	if (!ret)
		return new;
	kpmc_processes_free(new);
	return ERR_PTR(ret);
}

struct kpmc_processes *kpmc_processes_parse(const char *list, unsigned int owner,
					    struct kpmc_error *error)
{
	struct kpmc_processes *set;

	mutex_lock(&sets_mutex);
	set = kpmc_processes_find(list, owner, error);
	if (!IS_ERR(set)) {
		kpmc_processes_get(set);
		if (owner != KPMC_BY_HAND)
			set->holders |= BIT(owner);
	}
	mutex_unlock(&sets_mutex);
	return set;
}

void kpmc_processes_get(struct kpmc_processes *set)
{
	if (set)
		refcount_inc(&set->users);
}

void kpmc_processes_put(struct kpmc_processes *set)
{
	if (set)
		refcount_dec(&set->users);
}

void kpmc_processes_session_closed(unsigned int owner)
{
	struct kpmc_processes *set;

	mutex_lock(&sets_mutex);
	list_for_each_entry(set, &sets, node)
		set->holders &= ~BIT(owner);
	mutex_unlock(&sets_mutex);
}

void kpmc_processes_tidy(void)
{
	struct kpmc_processes *set, *next;

	mutex_lock(&sets_mutex);
	list_for_each_entry_safe(set, next, &sets, node) {
		if (set->holders || refcount_read(&set->users) > 1)
			continue;
		list_del_rcu(&set->node);
		synchronize_rcu_expedited();
		kpmc_processes_free(set);
		mutex_lock(&kpmc_mutex);
		kpmc_memory_give_back(BITMAP_BYTES);
		mutex_unlock(&kpmc_mutex);
	}
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && fork_tracepoint && list_empty(&sets)) {
		tracepoint_probe_unregister(fork_tracepoint, kpmc_processes_forked, NULL);
		tracepoint_synchronize_unregister();
		fork_tracepoint = NULL;
	}
	mutex_unlock(&sets_mutex);
}
