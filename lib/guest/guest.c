// SPDX-License-Identifier: GPL-2.0
/*
 * <kpmc/guest.h>
 *
 * A vCPU is whichever thread calls KVM_RUN, so every thread is counted twice:
 * with the guest filter and with the host's. perf copies these events to the
 * threads that come later, and adds the copies to them.
 */
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "counter/plain.h"
#include "counter/thread_counter.h"
#include "guest/guest.h"

#define TRIES 8

enum world { GUEST, HOST, NR_WORLDS };

struct member {
	struct list_head node;
	struct task_struct *task;	/* with a reference */
	struct kpmc_thread_counter *thread[NR_WORLDS];	/* NULL if it exited first */
};

struct kpmc_guest {
	struct list_head members;
	struct kpmc_events events[NR_WORLDS];
};

static int split_events(struct kpmc_guest *guest, const char *text, struct kpmc_error *error)
{
	struct kpmc_events *events = &guest->events[GUEST];
	int ret = kpmc_counter_parse(events, text, error);
	unsigned int i;

	if (ret)
		return ret;
	if (events->nr == 1 && events->event[0].type == KPMC_TYPE_TIME)
		return kpmc_fail(error, -EINVAL, "time: only a PMU can tell guest from host");

	guest->events[HOST] = *events;
	for (i = 0; i < events->nr; i++) {
		if (events->event[i].modifiers & KPMC_MOD_WORLDS)
			return kpmc_fail(error, -EINVAL,
					 "%s: drop G and H; guest and host each get a column",
					 events->event[i].name);
		guest->events[GUEST].event[i].modifiers |= KPMC_MOD_GUEST;
		guest->events[HOST].event[i].modifiers |= KPMC_MOD_HOST;
	}
	return 0;
}

static bool is_member(const struct kpmc_guest *guest, const struct task_struct *task)
{
	const struct member *member;

	list_for_each_entry(member, &guest->members, node)
		if (member->task == task)
			return true;
	return false;
}

/* Add the threads of @process that are not members. Returns how many, or -ENOMEM. */
static int add_members(struct kpmc_guest *guest, struct pid *process)
{
	struct task_struct *leader, *task;
	struct member *member;
	int added = 0;

	rcu_read_lock();
	leader = pid_task(process, PIDTYPE_TGID);
	if (!leader)
		goto unlock;

	for_each_thread(leader, task) {
		if (is_member(guest, task))
			continue;
		member = kzalloc(sizeof(*member), GFP_NOWAIT | __GFP_NOWARN);
		if (!member) {
			added = -ENOMEM;
			break;
		}
		member->task = get_task_struct(task);
		list_add_tail(&member->node, &guest->members);
		added++;
	}
unlock:
	rcu_read_unlock();
	return added;
}

static void remove_members(struct kpmc_guest *guest)
{
	struct member *member, *next;

	list_for_each_entry_safe(member, next, &guest->members, node) {
		kpmc_thread_counter_close(member->thread[GUEST]);
		kpmc_thread_counter_close(member->thread[HOST]);
		put_task_struct(member->task);
		kfree(member);
	}
	INIT_LIST_HEAD(&guest->members);
}

/* Fails with -ESRCH only if every member has exited. */
static int count_members(struct kpmc_guest *guest, struct kpmc_error *error)
{
	struct member *member;
	enum world world;
	int ret = -ESRCH;

	list_for_each_entry(member, &guest->members, node) {
		struct kpmc_target how = { .task = member->task, .later_threads = true };

		for (world = 0; world < NR_WORLDS; world++) {
			struct kpmc_thread_counter *thread;

			thread = kpmc_thread_counter_open(&guest->events[world], &how, error);
			if (thread == ERR_PTR(-ESRCH))
				break;
			if (IS_ERR(thread))
				return PTR_ERR(thread);
			member->thread[world] = thread;
			ret = 0;
		}
	}
	return ret;
}

/*
 * A thread that starts meanwhile may or may not have inherited the events, and
 * perf does not say which. Rather than miss it or count it twice, start again.
 */
static int count_process(struct kpmc_guest *guest, struct pid *process, struct kpmc_error *error)
{
	unsigned int tries;
	int ret;

	for (tries = 0; tries < TRIES; tries++) {
		remove_members(guest);
		ret = add_members(guest, process);
		if (ret >= 0)
			ret = count_members(guest, error) ?: add_members(guest, process);
		if (ret <= 0)
			return ret;
	}
	return -EAGAIN;
}

/* The process that the thread @pid is in, with a reference. */
static struct pid *find_process(pid_t pid)
{
	struct task_struct *task;
	struct pid *process;

	rcu_read_lock();
	task = pid_task(find_vpid(pid), PIDTYPE_PID);
	process = task ? get_task_pid(task, PIDTYPE_TGID) : NULL;
	rcu_read_unlock();
	return process;
}

static int attach(struct kpmc_guest *guest, pid_t pid, struct kpmc_error *error)
{
	struct pid *process = find_process(pid);
	int ret;

	if (!process)
		return kpmc_fail(error, -ESRCH, "no process has pid %d; has it exited?", pid);

	ret = count_process(guest, process, error);
	put_pid(process);
	if (ret == -ESRCH)
		return kpmc_fail(error, ret, "process %d has exited", pid);
	if (ret == -EAGAIN)
		return kpmc_fail(error, ret, "process %d keeps starting threads; try again", pid);
	if (ret == -ENOMEM)
		return kpmc_fail(error, ret, "no memory for the threads of %d (-ENOMEM)", pid);
	return ret;
}

struct kpmc_guest *kpmc_guest_create(const char *events, pid_t pid, struct kpmc_error *error)
{
	struct kpmc_guest *guest = kzalloc(sizeof(*guest), GFP_KERNEL);
	int ret;

	if (!guest)
		return ERR_PTR(kpmc_fail(error, -ENOMEM, "no memory for a guest (-ENOMEM)"));

	INIT_LIST_HEAD(&guest->members);
	ret = split_events(guest, events, error) ?: attach(guest, pid, error);
	if (!ret)
		return guest;
	kpmc_guest_close(guest);
	return ERR_PTR(ret);
}

const struct kpmc_events *kpmc_guest_events(const struct kpmc_guest *guest)
{
	return &guest->events[GUEST];
}

struct kpmc_guest *kpmc_guest_open(const char *events, pid_t pid)
{
	struct kpmc_error error;
	struct kpmc_guest *guest = kpmc_guest_create(events, pid, &error);

	return IS_ERR(guest) ? kpmc_counter_refuse(PTR_ERR(guest), &error) : guest;
}
EXPORT_SYMBOL_GPL(kpmc_guest_open);

int kpmc_guest_read(struct kpmc_guest *guest, struct kpmc_guest_reading *readings, unsigned int nr)
{
	struct kpmc_reading sum[NR_WORLDS][KPMC_MAX_EVENTS] = {};
	const struct member *member;
	enum world world;
	unsigned int i;

	if (IS_ERR_OR_NULL(guest))
		return -ENODATA;
	if (nr > guest->events[GUEST].nr)
		return -EINVAL;

	list_for_each_entry(member, &guest->members, node)
		for (world = 0; world < NR_WORLDS && member->thread[world]; world++)
			kpmc_thread_counter_add(member->thread[world], sum[world], nr);

	for (i = 0; i < nr; i++) {
		readings[i].guest = sum[GUEST][i];
		readings[i].host = sum[HOST][i];
	}
	return 0;
}
EXPORT_SYMBOL_GPL(kpmc_guest_read);

void kpmc_guest_close(struct kpmc_guest *guest)
{
	if (IS_ERR_OR_NULL(guest))
		return;
	remove_members(guest);
	kfree(guest);
}
EXPORT_SYMBOL_GPL(kpmc_guest_close);
