// SPDX-License-Identifier: GPL-2.0
/*
 * <kpmc/overflow.h>
 */
#include <linux/export.h>

#include "counter/counter.h"

static void overflowed(struct perf_event *event, struct perf_sample_data *sample,
		       struct pt_regs *regs)
{
	struct kpmc_counter *counter = kpmc_overflow_context(event);
	struct kpmc_overflow overflow = {
		.regs = regs,
		.throttled = kpmc_overflow_is_throttled(event),
	};

	/* Pairs with the release in kpmc_counter_create(). */
	if (!smp_load_acquire(&counter->armed))
		return;

	if (counter->thread)
		overflow.count = kpmc_thread_counter_last_count(counter->thread);
	else if (!kpmc_cpu_counter_last_count(counter->cpus, &overflow.count))
		return;

	if (overflow.throttled)
		atomic_long_inc(&counter->throttles);
	counter->fn(&overflow, counter->data);
}

struct kpmc_counter *kpmc_overflow_open(const char *event, int cpu, u64 period,
					kpmc_overflow_fn fn, void *data)
{
	struct kpmc_request request = {
		.events = event,
		.cpu = cpu,
		.how = { .period = period, .overflow = overflowed },
		.fn = fn,
		.data = data,
	};

	return kpmc_counter_create(&request);
}
EXPORT_SYMBOL_GPL(kpmc_overflow_open);

struct kpmc_counter *kpmc_overflow_open_task(const char *event, struct task_struct *task,
					     u64 period, kpmc_overflow_fn fn, void *data)
{
	struct kpmc_request request = {
		.events = event,
		.on_task = true,
		.how = { .task = task, .period = period, .overflow = overflowed },
		.fn = fn,
		.data = data,
	};

	return kpmc_counter_create(&request);
}
EXPORT_SYMBOL_GPL(kpmc_overflow_open_task);

unsigned long kpmc_overflow_throttles(const struct kpmc_counter *counter)
{
	return IS_ERR_OR_NULL(counter) ? 0 : atomic_long_read(&counter->throttles);
}
EXPORT_SYMBOL_GPL(kpmc_overflow_throttles);
