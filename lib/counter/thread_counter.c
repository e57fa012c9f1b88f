// SPDX-License-Identifier: GPL-2.0
#include <linux/kprobes.h>
#include <linux/slab.h>

#include "core/counters/cores.h"
#include "counter/thread_counter.h"

static int open_gauges(struct kpmc_thread_counter *thread, const struct kpmc_events *events,
		       struct kpmc_target target, struct kpmc_error *error)
{
	int ret = 0;

	if (thread->nr == 1) {
		target.roams = true;
		target.cpu = cpumask_first(&kpmc_cores_type(0)->cpus);
		return kpmc_timed_set_open(thread->gauge, events, &target, error);
	}

	for_each_possible_cpu(target.cpu)
		ret = ret ?: kpmc_timed_set_open(&thread->gauge[target.cpu], events, &target, error);
	return ret;
}

struct kpmc_thread_counter *kpmc_thread_counter_open(const struct kpmc_events *events,
				     const struct kpmc_target *how, struct kpmc_error *error)
{
	unsigned int nr = kpmc_cores_are_mixed() ? nr_cpu_ids : 1;
	struct kpmc_thread_counter *thread = kvzalloc(struct_size(thread, gauge, nr), GFP_KERNEL);
	int ret;

	if (!thread)
		return ERR_PTR(kpmc_fail(error, -ENOMEM, "no memory for a counter (-ENOMEM)"));

	thread->nr = nr;
	ret = open_gauges(thread, events, *how, error);
	if (!ret)
		return thread;

	kpmc_thread_counter_close(thread);
	/* An exit part of the way through can look like a lost counter. */
	if (READ_ONCE(how->task->flags) & PF_EXITING)
		ret = kpmc_fail(error, -ESRCH, "task %d has exited", task_pid_nr(how->task));
	return ERR_PTR(ret);
}

void kpmc_thread_counter_close(struct kpmc_thread_counter *thread)
{
	unsigned int i;

	if (!thread)
		return;
	for (i = 0; i < thread->nr; i++)
		kpmc_timed_set_close(&thread->gauge[i]);
	kvfree(thread);
}

void kpmc_thread_counter_add(const struct kpmc_thread_counter *thread, struct kpmc_reading *sum, unsigned int nr)
{
	unsigned int i;

	for (i = 0; i < thread->nr; i++)
		kpmc_timed_set_add(&thread->gauge[i], sum, nr);
}

bool __kprobes kpmc_thread_counter_add_atomic(const struct kpmc_thread_counter *thread, u64 *sum)
{
	unsigned int i, here = thread->nr == 1 ? 0 : smp_processor_id();

	if (!thread->gauge[here].set.nr)
		return false;
	for (i = 0; i < thread->nr; i++)
		if (!kpmc_timed_set_add_atomic(&thread->gauge[i], i == here, sum))
			return false;
	return true;
}

u64 kpmc_thread_counter_last_count(const struct kpmc_thread_counter *thread)
{
	unsigned int i;
	u64 sum = 0;

	for (i = 0; i < thread->nr; i++)
		sum += kpmc_timed_set_last_count(&thread->gauge[i]);
	return sum;
}
