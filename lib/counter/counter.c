// SPDX-License-Identifier: GPL-2.0
/*
 * The functions of <kpmc/counter.h> and <kpmc/overflow.h>. Each one that opens
 * a counter fills in a request, which is checked and then becomes either a CPU
 * counter or a thread counter. An overflow callback is such a counter with a
 * period and a handler.
 *
 *	cpu_counter.c		counts on one CPU or on all, with timed sets
 *	thread_counter.c	counts one thread, with timed sets
 *	timed_set.c		a set that also keeps its times and past totals
 */
#include <kpmc/overflow.h>
#include <linux/kprobes.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "core/arch/arch.h"
#include "core/pmu/cores.h"
#include "counter/counter.h"
#include "counter/cpu_counter.h"
#include "counter/thread_counter.h"
#include "debugfs/feature.h"

struct kpmc_counter {
	/* One of these two is set. */
	struct kpmc_cpu_counter *cpus;
	struct kpmc_thread_counter *thread;
	struct task_struct *task;	/* the thread's, with a reference */

	/* The overflow handler uses the counter only while it is armed. */
	bool armed;
	kpmc_overflow_fn fn;
	void *data;
	atomic_long_t throttles;

	struct kpmc_events events;
};

/* What a caller has asked for. */
struct kpmc_counter_request {
	const char *events;
	int cpu;
	bool on_task;
	struct kpmc_target target;	/* only its task, period and handler */
	kpmc_overflow_fn fn;
	void *data;
};

/* Built-in code can call before kpmc's own initcall. */
static bool ready;

int kpmc_counter_parse(struct kpmc_events *events, const char *text, struct kpmc_error *error)
{
	unsigned int i;
	int ret;

	/* Pairs with the release in kpmc_counter_init(). */
	if (!smp_load_acquire(&ready))
		return kpmc_fail(error, -EAGAIN, "kpmc has not started yet");

	ret = kpmc_events_parse(events, text ? text : "", kpmc_arch_vendor(), error);
	if (ret)
		return ret;

	ret = kpmc_cores_identify_online(error);
	for (i = 0; !ret && i < events->nr; i++)
		ret = kpmc_cores_check_event(&events->event[i], error);
	return ret;
}

void *kpmc_counter_refuse(int code, const struct kpmc_error *error)
{
	pr_err("cannot open a counter: %s\n", code == -ENOMEM ? "out of memory" : error->text);
	/* A module's init often returns this code, and insmod calls -ENOENT "unknown symbol". */
	if (code == -ENOENT)
		return ERR_PTR(-EOPNOTSUPP);
	/* In a guest, Intel's driver has a code of its own for some events that the CPU lacks. */
	return ERR_PTR(code == -ENXIO ? -EOPNOTSUPP : code);
}

static int kpmc_counter_check(const struct kpmc_counter_request *request,
			      const struct kpmc_events *events, struct kpmc_error *error)
{
	if (request->on_task && !request->target.task)
		return kpmc_fail(error, -ESRCH, "there is no such task; has it exited?");
	if (!request->target.overflow)
		return 0;

	if (events->nr > 1)
		return kpmc_fail(error, -EINVAL, "%.64s: a callback takes one event", events->text);
	if (!request->target.period || request->target.period > S64_MAX)
		return kpmc_fail(error, -EINVAL, "the period must be from 1 to %lld", S64_MAX);
	if (!request->fn)
		return kpmc_fail(error, -EINVAL, "the callback is NULL");
	return 0;
}

static int kpmc_counter_start(struct kpmc_counter *counter,
			      const struct kpmc_counter_request *request, struct kpmc_error *error)
{
	struct kpmc_target target = request->target;

	target.perf_clock = true;
	target.context = counter;
	if (!request->on_task) {
		counter->cpus = kpmc_cpu_counter_open(&counter->events, request->cpu, &target,
						      error);
		return PTR_ERR_OR_ZERO(counter->cpus);
	}

	counter->thread = kpmc_thread_counter_open(&counter->events, &target, error);
	if (IS_ERR(counter->thread))
		return PTR_ERR(counter->thread);
	counter->task = get_task_struct(target.task);
	return 0;
}

static struct kpmc_counter *kpmc_counter_create(const struct kpmc_counter_request *request)
{
	struct kpmc_counter *counter = kzalloc(sizeof(*counter), GFP_KERNEL);
	struct kpmc_error error;
	int ret = -ENOMEM;

	if (!counter)
		goto refuse;

	ret = kpmc_counter_parse(&counter->events, request->events, &error);
	if (ret)
		goto refuse;
	ret = kpmc_counter_check(request, &counter->events, &error);
	if (ret)
		goto refuse;
	ret = kpmc_counter_start(counter, request, &error);
	if (ret)
		goto refuse;

	counter->fn = request->fn;
	counter->data = request->data;
	/* Pairs with the acquire in the overflow handler. */
	smp_store_release(&counter->armed, !!request->fn);
	return counter;

refuse:
	kfree(counter);
	return kpmc_counter_refuse(ret, &error);
}

struct kpmc_counter *kpmc_counter_open(const char *events, int cpu)
{
	struct kpmc_counter_request request = { .events = events, .cpu = cpu };

	return kpmc_counter_create(&request);
}

struct kpmc_counter *kpmc_counter_open_task(const char *events, struct task_struct *task)
{
	struct kpmc_counter_request request = {
		.events = events,
		.on_task = true,
		.target.task = task,
	};

	return kpmc_counter_create(&request);
}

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

void kpmc_counter_close(struct kpmc_counter *counter)
{
	if (IS_ERR_OR_NULL(counter))
		return;

	/* Handlers run with interrupts off, so a grace period waits for them. */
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

static void kpmc_overflow_handler(struct perf_event *event, struct perf_sample_data *sample,
				  struct pt_regs *regs)
{
	struct kpmc_counter *counter = event->overflow_handler_context;
	struct kpmc_overflow overflow = {
		.regs = regs,
		/* This is MAX_INTERRUPTS, which is private to perf's core. */
		.throttled = event->hw.interrupts == U64_MAX,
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
	struct kpmc_counter_request request = {
		.events = event,
		.cpu = cpu,
		.target = { .period = period, .overflow = kpmc_overflow_handler },
		.fn = fn,
		.data = data,
	};

	return kpmc_counter_create(&request);
}

struct kpmc_counter *kpmc_overflow_open_task(const char *event, struct task_struct *task,
					     u64 period, kpmc_overflow_fn fn, void *data)
{
	struct kpmc_counter_request request = {
		.events = event,
		.on_task = true,
		.target = { .task = task, .period = period, .overflow = kpmc_overflow_handler },
		.fn = fn,
		.data = data,
	};

	return kpmc_counter_create(&request);
}

unsigned long kpmc_overflow_throttles(const struct kpmc_counter *counter)
{
	return IS_ERR_OR_NULL(counter) ? 0 : atomic_long_read(&counter->throttles);
}

static int kpmc_counter_init(void)
{
	kpmc_cpu_counter_init();
	/* A caller that sees this must also see the core as started. */
	smp_store_release(&ready, true);
	return 0;
}

const struct kpmc_feature kpmc_counter_feature = {
	.name = "counter",
	.init = kpmc_counter_init,
	.exit = kpmc_cpu_counter_exit,
	.layout = __KPMC_COUNTER_LAYOUT,
};
