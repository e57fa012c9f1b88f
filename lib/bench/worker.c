// SPDX-License-Identifier: GPL-2.0
/*
 * The threads that run benchmarks. A pool has one kthread worker bound to each CPU
 * of a run, and a round is one work item on each, which calls the body.
 *
 * The first worker is the leader. It does the whole run as a single work item, and
 * calls the body directly, so its CPU does not go idle between rounds.
 *
 * The body's kpmc_bench_loop() calls __kpmc_bench_start() and __kpmc_bench_stop(),
 * which read the counters. That is why this file is built without ftrace's hooks.
 */
#include <linux/completion.h>
#include <linux/ktime.h>
#include <linux/slab.h>

#include "bench/worker.h"
#include "core/pmu/clock.h"
#include "core/pmu/read.h"
#include "core/span/account.h"

/* How long a worker spins for the others to reach the loop. */
#define START_TIMEOUT HZ

/* A function for a worker to call. */
struct kpmc_pool_work {
	struct kthread_work work;
	void (*fn)(void *data);
	void *data;
	struct completion done;
};

/*
 * Spin until all workers are at their loops. The body may hold locks by now, so this
 * cannot yield. No data is passed through @ready, so it needs no memory barrier.
 */
static bool kpmc_worker_wait_for_start(struct kpmc_pool *pool)
{
	unsigned long deadline = jiffies + START_TIMEOUT;

	atomic_inc(&pool->ready);
	while (atomic_read(&pool->ready) < pool->round->nr_workers) {
		if (time_after(jiffies, deadline))
			return false;
		cpu_relax();
	}
	return true;
}

/*
 * Returns how many times the loop is to run. What lies between the read here and
 * the one in __kpmc_bench_stop() is the same for every body, and is subtracted.
 */
unsigned long __kpmc_bench_start(struct kpmc_bench *bench)
{
	struct kpmc_worker *worker = container_of(bench, struct kpmc_worker, bench);
	const struct kpmc_round *round = worker->pool->round;

	/* A second loop does not run, and fails the round. */
	if (worker->loops++)
		return 0;

	worker->started = true;
	worker->late = !kpmc_worker_wait_for_start(worker->pool);
	if (round->preempt_off)
		preempt_disable();
	if (round->irqs_off)
		local_irq_save(worker->flags);

	preempt_disable();
	kpmc_loop_cost_begin(&worker->cost, &worker->set);
	worker->switches = kpmc_task_switches();
	worker->sleeps = current->nvcsw;
	kpmc_stopwatch_start(&worker->stopwatch, current->stime);
	worker->start_ns = ktime_get_mono_fast_ns();
	worker->counting = kpmc_set_read(&worker->set, worker->start);
	preempt_enable();
	return round->iterations;
}

/* A counter may also stand still or wrap without perf's knowledge. */
static bool kpmc_worker_kept_counting(const struct kpmc_worker *worker)
{
	s64 delta[KPMC_MAX_EVENTS];
	unsigned int i;

	for (i = 0; i < worker->set.nr; i++)
		delta[i] = worker->stop[i] - worker->start[i];
	if (kpmc_set_stood_still(&worker->set, delta))
		return false;
	return !worker->set.nr_counters || worker->switches ||
	       !kpmc_stopwatch_allows_wrap(&worker->stopwatch, current->stime);
}

void __kpmc_bench_stop(struct kpmc_bench *bench, unsigned long left)
{
	struct kpmc_worker *worker = container_of(bench, struct kpmc_worker, bench);
	const struct kpmc_round *round = worker->pool->round;

	/* If a body has several loops, only the first to end has anything to undo. */
	if (!worker->started)
		return;

	preempt_disable();
	worker->counting &= kpmc_set_read(&worker->set, worker->stop);
	worker->stop_ns = ktime_get_mono_fast_ns();
	kpmc_loop_cost_end(&worker->cost, worker->pool->events);
	worker->switches = kpmc_task_switches() - worker->switches;
	worker->sleeps = current->nvcsw - worker->sleeps;
	worker->counting &= kpmc_worker_kept_counting(worker);
	preempt_enable();

	if (round->irqs_off)
		local_irq_restore(worker->flags);
	if (round->preempt_off)
		preempt_enable();
	worker->started = false;
	worker->left = left;
}

static void kpmc_worker_tasklet(struct tasklet_struct *tasklet)
{
	struct kpmc_worker *worker = container_of(tasklet, struct kpmc_worker, tasklet);

	worker->status = worker->pool->round->body(&worker->bench);
}

static void kpmc_worker_call_in_softirq(struct kpmc_worker *worker)
{
	/* Enabling bottom halves runs the tasklet here and now, and not in ksoftirqd. */
	local_bh_disable();
	tasklet_schedule(&worker->tasklet);
	local_bh_enable();
	/* This cancels nothing. It waits, in case the kernel has put the tasklet off. */
	tasklet_kill(&worker->tasklet);
}

static void kpmc_worker_call_body(struct kthread_work *work)
{
	struct kpmc_worker *worker = container_of(work, struct kpmc_worker, work);
	struct kpmc_pool *pool = worker->pool;
	const struct kpmc_round *round = pool->round;

	worker->bench = *round->bench;
	worker->bench.thread = worker - pool->worker;
	worker->bench.thread_data = round->thread_data[worker->bench.thread];
	worker->loops = 0;

	/* A worker can be slow to wake. Wait for that here, where yielding is still allowed. */
	atomic_inc(&pool->awake);
	do {
		cond_resched();
		cpu_relax();
	} while (atomic_read(&pool->awake) < round->nr_workers);

	if (round->realtime)
		sched_set_fifo_low(current);
	if (round->softirq)
		kpmc_worker_call_in_softirq(worker);
	else
		worker->status = round->body(&worker->bench);
	if (round->realtime)
		sched_set_normal(current, 0);

	round->thread_data[worker - pool->worker] = worker->bench.thread_data;
	/* If the body never reached its loop, the others must not wait for it. */
	if (!worker->loops)
		atomic_inc(&pool->ready);
}

static int kpmc_worker_check_body(const struct kpmc_worker *worker, struct kpmc_error *error)
{
	if (worker->status < 0)
		return kpmc_fail(error, worker->status, "the body failed on CPU %u (%pe)",
				 worker->cpu, ERR_PTR(worker->status));
	if (worker->status)
		return kpmc_fail(error, -EINVAL, "the body returned %d, not 0", worker->status);
	if (worker->loops != 1)
		return kpmc_fail(error, -EINVAL,
				 "the body ran kpmc_bench_loop() %u times, not once",
				 worker->loops);
	if (worker->left)
		return kpmc_fail(error, -EINVAL, "the body left its loop early");
	return 0;
}

/* The cost is calibrated, not measured, so it may exceed what was counted. */
static u64 kpmc_worker_net(u64 start, u64 stop, u64 cost)
{
	return stop - start - min(stop - start, cost);
}

/* Combine what the workers have measured. */
static void kpmc_pool_gather(struct kpmc_pool *pool, struct kpmc_round *round)
{
	struct kpmc_worker *worker, *end = pool->worker + round->nr_workers;
	u64 first = U64_MAX, last = 0, sum = 0;
	unsigned int i;

	round->longest_ns = 0;
	round->switched = false;
	round->slept = false;
	round->late = false;
	round->lost = false;
	round->unknown = 0;
	for (worker = pool->worker; worker < end; worker++) {
		worker->ns = kpmc_worker_net(worker->start_ns, worker->stop_ns, worker->cost.ns);
		sum += worker->ns;
		first = min(first, worker->start_ns);
		last = max(last, worker->start_ns + worker->ns);
		round->longest_ns = max(round->longest_ns, worker->stop_ns - worker->start_ns);
		round->switched |= !!worker->switches;
		round->slept |= !!worker->sleeps;
		round->late |= worker->late;
		round->lost |= !worker->counting;
		/* A round that is preempted is not followed, and is repeated for that reason. */
		round->lost |= worker->cost.lost && (round->task_counters || !worker->switches);
		round->unknown |= worker->cost.unknown;
	}
	round->ns = DIV_ROUND_CLOSEST_ULL(sum, round->nr_workers);
	round->wall_ns = last - first;

	for (i = 0; i < pool->worker->set.nr; i++) {
		sum = 0;
		for (worker = pool->worker; worker < end; worker++)
			sum += kpmc_worker_net(worker->start[i], worker->stop[i],
					       worker->cost.counts[i]);
		round->counts[i] = DIV_ROUND_CLOSEST_ULL(sum, round->nr_workers);
	}
}

const char *kpmc_round_disturbance(const struct kpmc_round *round)
{
	if (round->lost)
		return "lost a counter";
	if (round->late)
		return "waited in vain for a CPU to start";
	/* A CPU's counters would have counted another task. */
	if (round->switched && !round->task_counters)
		return "were preempted; try preempt=off, or another CPU";
	return NULL;
}

int kpmc_pool_run_round(struct kpmc_pool *pool, struct kpmc_round *round, struct kpmc_error *error)
{
	unsigned int i;
	int ret = 0;

	if (READ_ONCE(pool->interrupted))
		return kpmc_fail(error, -EINTR, "interrupted by a signal");

	pool->round = round;
	atomic_set(&pool->awake, 0);
	atomic_set(&pool->ready, 0);
	for (i = 1; i < round->nr_workers; i++)
		kthread_queue_work(&pool->worker[i].kworker, &pool->worker[i].work);
	kpmc_worker_call_body(&pool->worker->work);
	for (i = 1; i < round->nr_workers; i++)
		kthread_flush_work(&pool->worker[i].work);

	for (i = 0; !ret && i < round->nr_workers; i++)
		ret = kpmc_worker_check_body(&pool->worker[i], error);
	if (ret)
		return ret;
	*round->bench = pool->worker->bench;
	kpmc_pool_gather(pool, round);
	return 0;
}

static void kpmc_pool_work_fn(struct kthread_work *work)
{
	struct kpmc_pool_work *call = container_of(work, struct kpmc_pool_work, work);

	call->fn(call->data);
	complete(&call->done);
}

void kpmc_pool_call(struct kpmc_pool *pool, void (*fn)(void *data), void *data)
{
	struct kpmc_pool_work call = {
		.work = KTHREAD_WORK_INIT(call.work, kpmc_pool_work_fn),
		.fn = fn,
		.data = data,
		.done = COMPLETION_INITIALIZER_ONSTACK(call.done),
	};

	kthread_queue_work(&pool->worker->kworker, &call.work);
	if (wait_for_completion_interruptible(&call.done))
		WRITE_ONCE(pool->interrupted, true);
	kthread_flush_work(&call.work);
}

void kpmc_pool_call_on(struct kpmc_pool *pool, unsigned int index, void (*fn)(void *data),
		       void *data)
{
	struct kpmc_pool_work call = {
		.work = KTHREAD_WORK_INIT(call.work, kpmc_pool_work_fn),
		.fn = fn,
		.data = data,
		.done = COMPLETION_INITIALIZER_ONSTACK(call.done),
	};

	if (!index)
		return fn(data);
	kthread_queue_work(&pool->worker[index].kworker, &call.work);
	kthread_flush_work(&call.work);
}

static int kpmc_pool_add_worker(struct kpmc_pool *pool, unsigned int cpu)
{
	struct kpmc_worker *worker = &pool->worker[pool->nr];

	worker->pool = pool;
	worker->cpu = cpu;
	kthread_init_worker(&worker->kworker);
	kthread_init_work(&worker->work, kpmc_worker_call_body);
	tasklet_setup(&worker->tasklet, kpmc_worker_tasklet);
	worker->task = kthread_create_on_node(kthread_worker_fn, &worker->kworker, cpu_to_node(cpu),
					      "kpmc_bench/%u", cpu);
	if (IS_ERR(worker->task))
		return PTR_ERR(worker->task);

	kthread_bind(worker->task, cpu);
	wake_up_process(worker->task);
	pool->nr++;
	return 0;
}

struct kpmc_pool *kpmc_pool_create(const struct cpumask *cpus, unsigned int first, unsigned int nr,
				   struct kpmc_error *error)
{
	struct kpmc_pool *pool = kvzalloc(struct_size(pool, worker, nr), GFP_KERNEL);
	unsigned int cpu;
	int ret = 0;

	if (!pool)
		return ERR_PTR(kpmc_fail(error, -ENOMEM, "no memory for the threads (-ENOMEM)"));

	for_each_cpu_wrap(cpu, cpus, first)
		if (!ret && pool->nr < nr)
			ret = kpmc_pool_add_worker(pool, cpu);
	if (!ret)
		return pool;

	kpmc_pool_destroy(pool);
	return ERR_PTR(kpmc_fail(error, ret, "cannot start a thread (%pe)", ERR_PTR(ret)));
}

void kpmc_pool_destroy(struct kpmc_pool *pool)
{
	while (pool->nr)
		kthread_stop(pool->worker[--pool->nr].task);
	kvfree(pool);
}
