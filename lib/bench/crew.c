// SPDX-License-Identifier: GPL-2.0
#include <linux/completion.h>
#include <linux/ktime.h>
#include <linux/slab.h>

#include "bench/crew.h"
#include "core/regions/span.h"

/* How long a thread spins for the others to reach the loop. */
#define START_TIMEOUT HZ

struct errand {
	struct kthread_work work;
	void (*fn)(void *data);
	void *data;
	struct completion done;
};

/* The body may hold locks by now, so this cannot yield. The counter orders nothing else. */
static bool wait_for_start(struct kpmc_crew *crew)
{
	unsigned long deadline = jiffies + START_TIMEOUT;

	atomic_inc(&crew->ready);
	while (atomic_read(&crew->ready) < crew->round->nr_threads) {
		if (time_after(jiffies, deadline))
			return false;
		cpu_relax();
	}
	return true;
}

/* From its read to the one in __kpmc_bench_stop(), the empty loop takes the same path. */
unsigned long __kpmc_bench_start(struct kpmc_bench *bench)
{
	struct kpmc_thread *thread = container_of(bench, struct kpmc_thread, bench);
	const struct kpmc_round *round = thread->crew->round;

	if (thread->loops++)
		return 0;

	thread->started = true;
	thread->late = !wait_for_start(thread->crew);
	if (round->preempt_off)
		preempt_disable();
	if (round->irqs_off)
		local_irq_save(thread->flags);

	preempt_disable();
	thread->switches = kpmc_switches();
	thread->sleeps = current->nvcsw;
	kpmc_stopwatch_start(&thread->stopwatch, current->stime);
	thread->start_ns = ktime_get_mono_fast_ns();
	thread->counting = kpmc_set_read(&thread->set, thread->start);
	preempt_enable();
	return round->iterations;
}
EXPORT_SYMBOL_GPL(__kpmc_bench_start);

/* A counter may also stand still or wrap without perf's knowledge. */
static bool kept_counting(const struct kpmc_thread *thread)
{
	s64 delta[KPMC_MAX_EVENTS];
	unsigned int i;

	for (i = 0; i < thread->set.nr; i++)
		delta[i] = thread->stop[i] - thread->start[i];
	if (kpmc_set_stood_still(&thread->set, delta))
		return false;
	return !thread->set.nr_counters || thread->switches ||
	       !kpmc_stopwatch_allows_wrap(&thread->stopwatch, current->stime);
}

void __kpmc_bench_stop(struct kpmc_bench *bench, unsigned long left)
{
	struct kpmc_thread *thread = container_of(bench, struct kpmc_thread, bench);
	const struct kpmc_round *round = thread->crew->round;

	/* Of a body's several loops, the first to end stops the one that was started. */
	if (!thread->started)
		return;

	preempt_disable();
	thread->counting &= kpmc_set_read(&thread->set, thread->stop);
	thread->stop_ns = ktime_get_mono_fast_ns();
	thread->switches = kpmc_switches() - thread->switches;
	thread->sleeps = current->nvcsw - thread->sleeps;
	thread->counting &= kept_counting(thread);
	preempt_enable();

	if (round->irqs_off)
		local_irq_restore(thread->flags);
	if (round->preempt_off)
		preempt_enable();
	thread->started = false;
	thread->left = left;
}
EXPORT_SYMBOL_GPL(__kpmc_bench_stop);

static void call_body(struct kthread_work *work)
{
	struct kpmc_thread *thread = container_of(work, struct kpmc_thread, work);
	struct kpmc_crew *crew = thread->crew;
	const struct kpmc_round *round = crew->round;

	thread->bench = *round->bench;
	thread->bench.thread = thread - crew->thread;
	thread->loops = 0;

	/* Waking can take long, so it has a barrier of its own, which yields. */
	atomic_inc(&crew->awake);
	do {
		cond_resched();
		cpu_relax();
	} while (atomic_read(&crew->awake) < round->nr_threads);

	thread->status = round->body(&thread->bench);
	if (!thread->loops)
		atomic_inc(&crew->ready);
}

static int check(const struct kpmc_thread *thread, struct kpmc_error *error)
{
	if (thread->status < 0)
		return kpmc_fail(error, thread->status, "the body failed on CPU %u (%pe)",
				 thread->cpu, ERR_PTR(thread->status));
	if (thread->status)
		return kpmc_fail(error, -EINVAL, "the body returned %d, not 0", thread->status);
	if (thread->loops != 1)
		return kpmc_fail(error, -EINVAL,
				 "the body ran kpmc_bench_loop() %u times, not once",
				 thread->loops);
	if (thread->left)
		return kpmc_fail(error, -EINVAL, "the body left its loop early");
	return 0;
}

static void gather(const struct kpmc_crew *crew, struct kpmc_round *round)
{
	const struct kpmc_thread *thread, *end = crew->thread + round->nr_threads;
	u64 first = U64_MAX, last = 0, sum = 0;
	unsigned int i;

	round->longest_ns = 0;
	round->switched = false;
	round->slept = false;
	round->late = false;
	round->lost = false;
	for (thread = crew->thread; thread < end; thread++) {
		sum += thread->stop_ns - thread->start_ns;
		first = min(first, thread->start_ns);
		last = max(last, thread->stop_ns);
		round->longest_ns = max(round->longest_ns, thread->stop_ns - thread->start_ns);
		round->switched |= !!thread->switches;
		round->slept |= !!thread->sleeps;
		round->late |= thread->late;
		round->lost |= !thread->counting;
	}
	round->ns = DIV_ROUND_CLOSEST_ULL(sum, round->nr_threads);
	round->wall_ns = last - first;

	for (i = 0; i < crew->thread->set.nr; i++) {
		sum = 0;
		for (thread = crew->thread; thread < end; thread++)
			sum += thread->stop[i] - thread->start[i];
		round->counts[i] = DIV_ROUND_CLOSEST_ULL(sum, round->nr_threads);
	}
}

int kpmc_crew_run(struct kpmc_crew *crew, struct kpmc_round *round, struct kpmc_error *error)
{
	unsigned int i;
	int ret = 0;

	if (READ_ONCE(crew->interrupted))
		return kpmc_fail(error, -EINTR, "interrupted by a signal");

	crew->round = round;
	atomic_set(&crew->awake, 0);
	atomic_set(&crew->ready, 0);
	for (i = 1; i < round->nr_threads; i++)
		kthread_queue_work(&crew->thread[i].worker, &crew->thread[i].work);
	call_body(&crew->thread->work);
	for (i = 1; i < round->nr_threads; i++)
		kthread_flush_work(&crew->thread[i].work);

	for (i = 0; !ret && i < round->nr_threads; i++)
		ret = check(&crew->thread[i], error);
	if (ret)
		return ret;
	*round->bench = crew->thread->bench;
	gather(crew, round);
	return 0;
}

static void run_errand(struct kthread_work *work)
{
	struct errand *errand = container_of(work, struct errand, work);

	errand->fn(errand->data);
	complete(&errand->done);
}

void kpmc_crew_lead(struct kpmc_crew *crew, void (*fn)(void *data), void *data)
{
	struct errand errand = {
		.work = KTHREAD_WORK_INIT(errand.work, run_errand),
		.fn = fn,
		.data = data,
		.done = COMPLETION_INITIALIZER_ONSTACK(errand.done),
	};

	kthread_queue_work(&crew->thread->worker, &errand.work);
	if (wait_for_completion_interruptible(&errand.done))
		WRITE_ONCE(crew->interrupted, true);
	kthread_flush_work(&errand.work);
}

static int add_thread(struct kpmc_crew *crew, unsigned int cpu)
{
	struct kpmc_thread *thread = &crew->thread[crew->nr];

	thread->crew = crew;
	thread->cpu = cpu;
	kthread_init_worker(&thread->worker);
	kthread_init_work(&thread->work, call_body);
	thread->task = kthread_create_on_cpu(kthread_worker_fn, &thread->worker, cpu,
					     "kpmc_bench/%u");
	if (IS_ERR(thread->task))
		return PTR_ERR(thread->task);

	wake_up_process(thread->task);
	crew->nr++;
	return 0;
}

struct kpmc_crew *kpmc_crew_create(const struct cpumask *cpus, unsigned int first, unsigned int nr,
				   struct kpmc_error *error)
{
	struct kpmc_crew *crew = kvzalloc(struct_size(crew, thread, nr), GFP_KERNEL);
	unsigned int cpu;
	int ret = 0;

	if (!crew)
		return ERR_PTR(kpmc_fail(error, -ENOMEM, "no memory for the threads (-ENOMEM)"));

	for_each_cpu_wrap(cpu, cpus, first)
		if (!ret && crew->nr < nr)
			ret = add_thread(crew, cpu);
	if (!ret)
		return crew;

	kpmc_crew_destroy(crew);
	return ERR_PTR(kpmc_fail(error, ret, "cannot start a thread (%pe)", ERR_PTR(ret)));
}

void kpmc_crew_destroy(struct kpmc_crew *crew)
{
	while (crew->nr)
		kthread_stop(crew->thread[--crew->nr].task);
	kvfree(crew);
}
