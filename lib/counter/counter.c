// SPDX-License-Identifier: GPL-2.0
/*
 * <kpmc/counter.h>
 */
#include <linux/kprobes.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "counter/counter.h"
#include "counter/plain.h"

static int check_request(const struct kpmc_request *request, const struct kpmc_events *events,
			 struct kpmc_error *error)
{
	if (request->on_task && !request->how.task)
		return kpmc_fail(error, -ESRCH, "there is no such task; has it exited?");
	if (!request->how.overflow)
		return 0;

	if (events->nr > 1)
		return kpmc_fail(error, -EINVAL, "%.64s: a callback takes one event", events->text);
	if (!request->how.period || request->how.period > S64_MAX)
		return kpmc_fail(error, -EINVAL, "the period must be from 1 to %lld", S64_MAX);
	if (!request->fn)
		return kpmc_fail(error, -EINVAL, "the callback is NULL");
	return 0;
}

static int start(struct kpmc_counter *counter, const struct kpmc_request *request,
		 struct kpmc_error *error)
{
	struct kpmc_target how = request->how;

	how.perf_clock = true;
	how.context = counter;
	if (!request->on_task) {
		counter->cpus = kpmc_cpu_counter_open(&counter->events, request->cpu, &how, error);
		return PTR_ERR_OR_ZERO(counter->cpus);
	}

	counter->thread = kpmc_thread_counter_open(&counter->events, &how, error);
	if (IS_ERR(counter->thread))
		return PTR_ERR(counter->thread);
	counter->task = get_task_struct(how.task);
	return 0;
}

struct kpmc_counter *kpmc_counter_create(const struct kpmc_request *request)
{
	struct kpmc_counter *counter = kzalloc(sizeof(*counter), GFP_KERNEL);
	struct kpmc_error error;
	int ret = -ENOMEM;

	if (counter)
		ret = kpmc_counter_parse(&counter->events, request->events, &error) ?:
		      check_request(request, &counter->events, &error) ?:
		      start(counter, request, &error);
	if (ret) {
		kfree(counter);
		return kpmc_counter_refuse(ret, &error);
	}

	counter->fn = request->fn;
	counter->data = request->data;
	/* Pairs with the acquire in the overflow handler. */
	smp_store_release(&counter->armed, !!request->fn);
	return counter;
}

struct kpmc_counter *kpmc_counter_open(const char *events, int cpu)
{
	struct kpmc_request request = { .events = events, .cpu = cpu };

	return kpmc_counter_create(&request);
}
EXPORT_SYMBOL_GPL(kpmc_counter_open);

struct kpmc_counter *kpmc_counter_open_task(const char *events, struct task_struct *task)
{
	struct kpmc_request request = { .events = events, .on_task = true, .how.task = task };

	return kpmc_counter_create(&request);
}
EXPORT_SYMBOL_GPL(kpmc_counter_open_task);

int kpmc_counter_read_sleeping(struct kpmc_counter *counter, int cpu,
			       struct kpmc_reading *readings, unsigned int nr)
{
	struct kpmc_reading sum[KPMC_MAX_EVENTS] = {};
	int ret = 0;

	might_sleep();
	if (IS_ERR_OR_NULL(counter))
		return -ENODATA;
	if (nr > counter->events.nr || (counter->thread && cpu != KPMC_ALL_CPUS))
		return -EINVAL;

	if (counter->thread)
		kpmc_thread_counter_add(counter->thread, sum, nr);
	else
		ret = kpmc_cpu_counter_add(counter->cpus, cpu, sum, nr);
	if (!ret)
		memcpy(readings, sum, nr * sizeof(*sum));
	return ret;
}
EXPORT_SYMBOL_GPL(kpmc_counter_read_sleeping);

int __kprobes kpmc_counter_read_atomic(struct kpmc_counter *counter, u64 *counts, unsigned int nr)
{
	u64 sum[KPMC_MAX_EVENTS] = {};
	unsigned int i;
	int ret;

	if (IS_ERR_OR_NULL(counter))
		return -ENODATA;
	if (nr > counter->events.nr)
		return -EINVAL;

	preempt_disable_notrace();
	if (counter->cpus)
		ret = kpmc_cpu_counter_add_atomic(counter->cpus, sum);
	else if (counter->task != current)
		ret = -EXDEV;
	else
		ret = kpmc_thread_counter_add_atomic(counter->thread, sum) ? 0 : -EBUSY;
	preempt_enable_notrace();

	for (i = 0; !ret && i < nr; i++)
		counts[i] = sum[i];
	return ret;
}
EXPORT_SYMBOL_GPL(kpmc_counter_read_atomic);

void kpmc_counter_close(struct kpmc_counter *counter)
{
	if (IS_ERR_OR_NULL(counter))
		return;

	/* Handlers run with interrupts off, and so as RCU readers. */
	if (counter->armed) {
		WRITE_ONCE(counter->armed, false);
		synchronize_rcu();
	}

	if (counter->cpus) {
		kpmc_cpu_counter_close(counter->cpus);
	} else {
		kpmc_thread_counter_close(counter->thread);
		put_task_struct(counter->task);
	}
	kfree(counter);
}
EXPORT_SYMBOL_GPL(kpmc_counter_close);
