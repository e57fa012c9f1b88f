// SPDX-License-Identifier: GPL-2.0
/*
 * Counts an event list for one thread, on whichever CPU it runs.
 *
 * With one core type, that takes one set. But a task's event belongs to one PMU,
 * and silently counts nothing on the others. Not every kernel lets a generic
 * event name its PMU, though each can find the PMU from a CPU. So with several
 * core types, the thread has a set for each CPU, and a reading is their sum.
 */
#include <linux/kprobes.h>
#include <linux/slab.h>

#include "core/pmu/cores.h"
#include "counter/thread_counter.h"

struct kpmc_thread_counter {
	unsigned int nr;		/* 1, or one for each CPU */
	struct kpmc_timed_set timed[];
};

static int kpmc_thread_counter_start(struct kpmc_thread_counter *counter,
				     const struct kpmc_events *events, struct kpmc_target target,
				     struct kpmc_error *error)
{
	int ret = 0;

	if (counter->nr == 1) {
		target.any_cpu = true;
		target.cpu = cpumask_first(&kpmc_cores_type(0)->cpus);
		return kpmc_timed_set_open(counter->timed, events, &target, error);
	}

	for_each_possible_cpu(target.cpu) {
		ret = kpmc_timed_set_open(&counter->timed[target.cpu], events, &target, error);
		if (ret)
			break;
	}
	return ret;
}

struct kpmc_thread_counter *kpmc_thread_counter_open(const struct kpmc_events *events,
						     const struct kpmc_target *target,
						     struct kpmc_error *error)
{
	unsigned int nr = kpmc_cores_are_mixed() ? nr_cpu_ids : 1;
	struct kpmc_thread_counter *counter = kvzalloc(struct_size(counter, timed, nr), GFP_KERNEL);
	int ret;

	if (!counter)
		return ERR_PTR(kpmc_fail(error, -ENOMEM, "no memory for a counter (-ENOMEM)"));

	counter->nr = nr;
	ret = kpmc_thread_counter_start(counter, events, *target, error);
	if (!ret)
		return counter;

	kpmc_thread_counter_close(counter);
	/* If the task exits while its events are being opened, they look like lost counters. */
	if (READ_ONCE(target->task->flags) & PF_EXITING)
		ret = kpmc_fail(error, -ESRCH, "task %d has exited", task_pid_nr(target->task));
	return ERR_PTR(ret);
}

void kpmc_thread_counter_close(struct kpmc_thread_counter *counter)
{
	unsigned int i;

	if (!counter)
		return;
	for (i = 0; i < counter->nr; i++)
		kpmc_timed_set_close(&counter->timed[i]);
	kvfree(counter);
}

void kpmc_thread_counter_add(const struct kpmc_thread_counter *counter, struct kpmc_reading *sum,
			     unsigned int nr)
{
	unsigned int i;

	for (i = 0; i < counter->nr; i++)
		kpmc_timed_set_add(&counter->timed[i], sum, nr);
}

bool __kprobes kpmc_thread_counter_add_atomic(const struct kpmc_thread_counter *counter, u64 *sum)
{
	unsigned int i, here = counter->nr == 1 ? 0 : smp_processor_id();

	if (!counter->timed[here].set.nr)
		return false;
	for (i = 0; i < counter->nr; i++)
		if (!kpmc_timed_set_add_atomic(&counter->timed[i], i == here, sum))
			return false;
	return true;
}

u64 kpmc_thread_counter_last_count(const struct kpmc_thread_counter *counter)
{
	unsigned int i;
	u64 sum = 0;

	for (i = 0; i < counter->nr; i++)
		sum += kpmc_timed_set_last_count(&counter->timed[i]);
	return sum;
}
