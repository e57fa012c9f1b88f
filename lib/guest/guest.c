// SPDX-License-Identifier: GPL-2.0
/*
 * The functions of <kpmc/guest.h>, and the one guest that the "vm" command counts.
 *
 * To the host, a virtual machine is a process, and a vCPU is whichever of its
 * threads calls KVM_RUN. So each thread gets two counters: one that counts only
 * in the guest, and one that counts only in the host. perf copies their events
 * to the threads that start later, and includes the copies in a reading.
 */
#include <linux/pid.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "core/pmu/counters.h"
#include "core/read_file.h"
#include "core/region/region.h"
#include "counter/counter.h"
#include "counter/thread_counter.h"
#include "guest/guest.h"

#define MAX_TRIES 8
#define MEDIATED_PMU(module) "/sys/module/" module "/parameters/enable_mediated_pmu"

enum kpmc_side { GUEST, HOST, NR_SIDES };

struct kpmc_guest_thread {
	struct list_head node;
	struct task_struct *task;	/* with a reference */
	struct kpmc_thread_counter *counter[NR_SIDES];	/* NULL if it exited first */
};

struct kpmc_guest {
	struct list_head threads;
	struct kpmc_events events[NR_SIDES];
};

static int kpmc_guest_split_events(struct kpmc_guest *guest, const char *text,
				   struct kpmc_error *error)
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

static bool kpmc_guest_has_thread(const struct kpmc_guest *guest, const struct task_struct *task)
{
	const struct kpmc_guest_thread *thread;

	list_for_each_entry(thread, &guest->threads, node)
		if (thread->task == task)
			return true;
	return false;
}

/* Add the threads of @process that are not on the list. Returns how many, or -ENOMEM. */
static int kpmc_guest_add_threads(struct kpmc_guest *guest, struct pid *process)
{
	struct task_struct *leader, *task;
	struct kpmc_guest_thread *thread;
	int added = 0;

	rcu_read_lock();
	leader = pid_task(process, PIDTYPE_TGID);
	if (!leader)
		goto unlock;

	for_each_thread(leader, task) {
		if (kpmc_guest_has_thread(guest, task))
			continue;
		thread = kzalloc(sizeof(*thread), GFP_NOWAIT | __GFP_NOWARN);
		if (!thread) {
			added = -ENOMEM;
			break;
		}
		thread->task = get_task_struct(task);
		list_add_tail(&thread->node, &guest->threads);
		added++;
	}
unlock:
	rcu_read_unlock();
	return added;
}

static void kpmc_guest_remove_threads(struct kpmc_guest *guest)
{
	struct kpmc_guest_thread *thread, *next;

	list_for_each_entry_safe(thread, next, &guest->threads, node) {
		kpmc_thread_counter_close(thread->counter[GUEST]);
		kpmc_thread_counter_close(thread->counter[HOST]);
		put_task_struct(thread->task);
		kfree(thread);
	}
	INIT_LIST_HEAD(&guest->threads);
}

/* Fails with -ESRCH only if every thread has exited. */
static int kpmc_guest_count_threads(struct kpmc_guest *guest, struct kpmc_error *error)
{
	struct kpmc_guest_thread *thread;
	enum kpmc_side side;
	int ret = -ESRCH;

	list_for_each_entry(thread, &guest->threads, node) {
		struct kpmc_target target = { .task = thread->task, .inherit = true };

		for (side = 0; side < NR_SIDES; side++) {
			struct kpmc_thread_counter *counter;

			counter = kpmc_thread_counter_open(&guest->events[side], &target, error);
			if (counter == ERR_PTR(-ESRCH))
				break;
			if (IS_ERR(counter))
				return PTR_ERR(counter);
			thread->counter[side] = counter;
			ret = 0;
		}
	}
	return ret;
}

/*
 * A thread that starts meanwhile may or may not have inherited the events, and
 * perf does not say which. Rather than miss it or count it twice, start again.
 */
static int kpmc_guest_count_process(struct kpmc_guest *guest, struct pid *process,
				    struct kpmc_error *error)
{
	unsigned int tries;
	int ret;

	for (tries = 0; tries < MAX_TRIES; tries++) {
		kpmc_guest_remove_threads(guest);
		ret = kpmc_guest_add_threads(guest, process);
		if (ret < 0)
			return ret;
		ret = kpmc_guest_count_threads(guest, error);
		if (ret)
			return ret;

		/* If this finds no new thread, all are counted. */
		ret = kpmc_guest_add_threads(guest, process);
		if (ret <= 0)
			return ret;
	}
	return -EAGAIN;
}

/* The process that the thread @pid is in, with a reference. */
static struct pid *kpmc_guest_find_process(pid_t pid)
{
	struct task_struct *task;
	struct pid *process;

	rcu_read_lock();
	task = pid_task(find_vpid(pid), PIDTYPE_PID);
	process = task ? get_task_pid(task, PIDTYPE_TGID) : NULL;
	rcu_read_unlock();
	return process;
}

static bool kpmc_guest_parameter_is_on(const char *path)
{
	char value = 'N';

	kpmc_read_file(path, &value, 1);
	return value == 'Y';
}

/*
 * With a mediated vPMU, KVM creates no guest at all while an event counts guests.
 * perf refuses such an event only if a guest exists already, and KVM shows the
 * setting to other modules only in sysfs.
 */
static bool kpmc_guest_pmu_is_mediated(void)
{
	return IS_ENABLED(CONFIG_X86) &&
	       (kpmc_guest_parameter_is_on(MEDIATED_PMU("kvm_intel")) ||
		kpmc_guest_parameter_is_on(MEDIATED_PMU("kvm_amd")));
}

static int kpmc_guest_start(struct kpmc_guest *guest, pid_t pid, struct kpmc_error *error)
{
	struct pid *process;
	int ret;

	if (kpmc_guest_pmu_is_mediated())
		return kpmc_fail(error, -EOPNOTSUPP, "KVM has enable_mediated_pmu on: %s",
				 "the host cannot count guests, and trying would keep new ones from starting");

	process = kpmc_guest_find_process(pid);
	if (!process)
		return kpmc_fail(error, -ESRCH, "no process has pid %d; has it exited?", pid);

	ret = kpmc_guest_count_process(guest, process, error);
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

	INIT_LIST_HEAD(&guest->threads);
	ret = kpmc_guest_split_events(guest, events, error);
	if (ret)
		goto close;
	ret = kpmc_guest_start(guest, pid, error);
	if (ret)
		goto close;
	return guest;

close:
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

int kpmc_guest_read(struct kpmc_guest *guest, struct kpmc_guest_reading *readings, unsigned int nr)
{
	struct kpmc_reading sum[NR_SIDES][KPMC_MAX_EVENTS] = {};
	const struct kpmc_guest_thread *thread;
	enum kpmc_side side;
	unsigned int i;

	if (IS_ERR_OR_NULL(guest))
		return -ENODATA;
	if (nr > guest->events[GUEST].nr)
		return -EINVAL;

	list_for_each_entry(thread, &guest->threads, node)
		for (side = 0; side < NR_SIDES && thread->counter[side]; side++)
			kpmc_thread_counter_add(thread->counter[side], sum[side], nr);

	for (i = 0; i < nr; i++) {
		readings[i].guest = sum[GUEST][i];
		readings[i].host = sum[HOST][i];
	}
	return 0;
}

void kpmc_guest_close(struct kpmc_guest *guest)
{
	if (IS_ERR_OR_NULL(guest))
		return;
	kpmc_guest_remove_threads(guest);
	kfree(guest);
}

static struct kpmc_vm vm;

static void kpmc_vm_replace(struct kpmc_guest *guest, pid_t pid)
{
	mutex_lock(&kpmc_mutex);
	swap(vm.guest, guest);
	vm.pid = pid;
	vm.epoch = kpmc_new_epoch();
	mutex_unlock(&kpmc_mutex);
	kpmc_guest_close(guest);
}

int kpmc_vm_start(pid_t pid, struct kpmc_error *error)
{
	struct kpmc_guest *guest;
	char *events;

	mutex_lock(&kpmc_mutex);
	events = kstrdup(kpmc_counters_events()->text, GFP_KERNEL);
	mutex_unlock(&kpmc_mutex);
	if (!events)
		return kpmc_fail(error, -ENOMEM, "no memory for the event list (-ENOMEM)");

	guest = kpmc_guest_create(events, pid, error);
	kfree(events);
	if (IS_ERR(guest))
		return PTR_ERR(guest);
	kpmc_vm_replace(guest, pid);
	return 0;
}

void kpmc_vm_stop(void)
{
	kpmc_vm_replace(NULL, 0);
}

const struct kpmc_vm *kpmc_vm_current(void)
{
	lockdep_assert_held(&kpmc_mutex);
	return vm.guest ? &vm : NULL;
}
