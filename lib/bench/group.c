// SPDX-License-Identifier: GPL-2.0
/*
 * Measuring a group: the variants that are to be compared, or a benchmark alone.
 * All of this runs on the pool's leader.
 *
 * After the set-ups, the variants are checked to compute the same value. Then, for
 * each number of CPUs, each is warmed up to find how many iterations make a round.
 * Each pass calibrates the loop's own cost and then times the rounds. The variants
 * take turns in a random order, so that drift affects them alike, and a round that
 * was disturbed is repeated. The pass ends with the long loops that give the means.
 *
 * A variant that fails is skipped from then on, and the others continue.
 */
#include <linux/random.h>
#include <linux/slab.h>

#include "bench/group.h"
#include "bench/mean.h"
#include "bench/result.h"
#include "core/calibrate/turns.h"
#include "core/compat.h"
#include "core/stats.h"

/* A round takes one to two times this. That is far below a tick, so most see no interrupt. */
#define ROUND_NS	(100 * NSEC_PER_USEC)
#define WARM_UP_NS	(5 * NSEC_PER_MSEC)
#define MAX_ITERATIONS	BIT(26)

/* An operation that takes longer is likely to be preempted. */
#define SLOW_NS		NSEC_PER_MSEC

/* The limit for a round with interrupts or preemption off, or in a softirq. */
#define MAX_ROUND_MS	20

/* One round may be long by accident, so it takes this many in a row to count as long. */
#define LONG_STREAK	3

/* What the mean covers unless the user says: half a second, with the default rounds. */
#define MEAN_NS_PER_ROUND	(10 * NSEC_PER_MSEC)
#define MAX_DEFAULT_MEAN_NS	(2ULL * NSEC_PER_SEC)

#define CALIBRATION_ROUNDS	9
#define MAX_TRIES		20

/* A benchmark's state while its group is measured. */
struct kpmc_variant {
	struct kpmc_benchmark *benchmark;
	const struct __kpmc_benchmark *definition;
	struct kpmc_bench bench;
	bool is_set_up;
	void **thread_data;		/* for each worker of the pool */
	unsigned int nr_threads;	/* how many of those are set up */
	unsigned int long_rounds;
	int failure;
	struct kpmc_error cause;
	struct list_head results;
	struct kpmc_result *result;	/* the last of those */
	struct kpmc_variant *scheduled;	/* the variant that runs at this position in a round */
};

struct kpmc_group {
	struct kpmc_run *run;
	bool task_counters;		/* count by task, since rounds may lose their CPU */
	unsigned int nr_workers;
	unsigned int pass;
	struct kpmc_round round;
	u64 calibration[KPMC_MAX_EVENTS + 1][CALIBRATION_ROUNDS];
	unsigned int nr;
	struct kpmc_variant variant[];
};

#define for_each_variant(v, g) for ((v) = (g)->variant; (v) < (g)->variant + (g)->nr; (v)++)

#define fail(v, code, ...) ((v)->failure = kpmc_fail(&(v)->cause, code, __VA_ARGS__))

static void kpmc_group_fail_all(struct kpmc_group *g, int code, const struct kpmc_error *cause)
{
	struct kpmc_variant *v;

	for_each_variant(v, g)
		if (!v->failure)
			fail(v, code, "%s", cause->text);
}

/* The bodies for calibration: no work, one unit of known work, and two. */
static int kpmc_empty_body(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench) {
	}
	return 0;
}

static __always_inline int kpmc_work_body(struct kpmc_bench *bench, unsigned int units)
{
	unsigned long x = bench->arg;
	unsigned int i;

	kpmc_bench_loop(bench) {
		kpmc_for_each(i, units)
			x = kpmc_dependent_work(x);
		kpmc_bench_hide(x);
	}
	return 0;
}

static int kpmc_short_body(struct kpmc_bench *bench)
{
	return kpmc_work_body(bench, 1);
}

static int kpmc_long_body(struct kpmc_bench *bench)
{
	return kpmc_work_body(bench, 2);
}

static bool kpmc_run_is_atomic(const struct kpmc_run_options *options)
{
	return options->irqs_off || options->preempt_off;
}

static u64 kpmc_run_mean_ns(const struct kpmc_run_options *options)
{
	if (options->mean_ms >= 0)
		return (u64)options->mean_ms * NSEC_PER_MSEC;
	return min_t(u64, (u64)options->nr_rounds * MEAN_NS_PER_ROUND, MAX_DEFAULT_MEAN_NS);
}

static void kpmc_variant_refuse_sleeper(struct kpmc_variant *v)
{
	fail(v, -EINVAL, "it sleeps, so it cannot run with interrupts or preemption off");
}

static void kpmc_variant_check_length(struct kpmc_variant *v, const struct kpmc_round *round,
				      const char *context)
{
	if (round->longest_ns <= MAX_ROUND_MS * NSEC_PER_MSEC)
		v->long_rounds = 0;
	else if (++v->long_rounds == LONG_STREAK)
		fail(v, -ETIME, "a round takes over %d ms: too long %s", MAX_ROUND_MS, context);
}

/*
 * Fail a body that is unfit to run with interrupts or preemption off. They are still
 * on during the warm-up, so most such bodies are caught before they can do harm.
 */
static void kpmc_variant_check_atomic(struct kpmc_variant *v, const struct kpmc_round *round)
{
	if (round->slept)
		kpmc_variant_refuse_sleeper(v);
	else
		kpmc_variant_check_length(v, round, "with interrupts or preemption off");
}

/* A round of @v's body, with interrupts and preemption on. It lacks only its iterations. */
static struct kpmc_round kpmc_group_new_round(const struct kpmc_group *g, struct kpmc_variant *v)
{
	return (struct kpmc_round) {
		.body = v->definition->body,
		.bench = &v->bench,
		.thread_data = v->thread_data,
		.nr_workers = g->nr_workers,
		.softirq = v->definition->softirq,
		.task_counters = g->task_counters,
	};
}

/* Only @timed rounds turn interrupts or preemption off. Returns false once @v has failed. */
static bool kpmc_group_run_round(struct kpmc_group *g, struct kpmc_variant *v,
				 int (*body)(struct kpmc_bench *), unsigned long iterations,
				 bool timed)
{
	const struct kpmc_run_options *options = g->run->options;

	if (v->failure)
		return false;

	g->round = kpmc_group_new_round(g, v);
	g->round.body = body;
	g->round.iterations = iterations;
	g->round.irqs_off = timed && options->irqs_off;
	g->round.preempt_off = timed && options->preempt_off;
	v->failure = kpmc_pool_run_round(g->run->pool, &g->round, &v->cause);
	if (!v->failure && kpmc_run_is_atomic(options))
		kpmc_variant_check_atomic(v, &g->round);
	else if (!v->failure && g->round.softirq)
		kpmc_variant_check_length(v, &g->round, "for a softirq");
	return !v->failure;
}

static void kpmc_variant_refuse_cost(struct kpmc_variant *v, const struct kpmc_events *events,
				     unsigned int unknown)
{
	unsigned int i = __ffs(unknown);

	fail(v, -EINVAL,
	     "its loop runs enabled regions: disable them, or add %.64s to their events",
	     i == KPMC_COST_TIME ? "time" : events->event[i].name);
}

/*
 * Run a round, and repeat it until it is undisturbed. An unknown cost of kpmc's is a
 * disturbance too, since it may be an interrupt's. Returns false once @v has failed.
 */
static bool kpmc_group_time_round(struct kpmc_group *g, struct kpmc_variant *v,
				  int (*body)(struct kpmc_bench *))
{
	unsigned int tries = 0;

	while (!v->failure && kpmc_group_run_round(g, v, body, v->result->iterations, true)) {
		const char *disturbance = kpmc_round_disturbance(&g->round);

		if (!disturbance && !g->round.unknown)
			return true;
		if (++tries < MAX_TRIES)
			continue;
		if (disturbance)
			fail(v, -EAGAIN, "%d rounds in a row %s", MAX_TRIES, disturbance);
		else
			kpmc_variant_refuse_cost(v, g->run->pool->events, g->round.unknown);
	}
	return false;
}

/* What the functions for the thread that is next to be set up, or torn down, are passed. */
static struct kpmc_bench kpmc_variant_thread_bench(const struct kpmc_variant *v)
{
	struct kpmc_bench bench = v->bench;

	bench.thread = v->nr_threads;
	bench.thread_data = v->thread_data[v->nr_threads];
	return bench;
}

static void kpmc_variant_set_up_thread(void *data)
{
	struct kpmc_variant *v = data;
	struct kpmc_bench bench = kpmc_variant_thread_bench(v);
	int ret = v->definition->thread_setup ? v->definition->thread_setup(&bench) : 0;

	if (ret) {
		fail(v, ret < 0 ? ret : -EINVAL, "the thread's set-up failed on CPU %u (%pe)",
		     raw_smp_processor_id(), ERR_PTR(ret));
		return;
	}
	v->bench.bytes = bench.bytes;
	v->bench.items = bench.items;
	v->thread_data[v->nr_threads++] = bench.thread_data;
}

static void kpmc_variant_tear_down_thread(void *data)
{
	struct kpmc_variant *v = data;
	struct kpmc_bench bench = kpmc_variant_thread_bench(v);

	v->definition->thread_teardown(&bench);
}

static void kpmc_group_tear_down(struct kpmc_group *g, struct kpmc_variant *v)
{
	while (v->definition->thread_teardown && v->nr_threads)
		kpmc_pool_call_on(g->run->pool, --v->nr_threads, kpmc_variant_tear_down_thread, v);
	if (v->is_set_up && v->definition->teardown)
		v->definition->teardown(&v->bench);
	kfree(v->thread_data);
}

static void kpmc_group_set_up(struct kpmc_group *g, struct kpmc_variant *v)
{
	const struct kpmc_run_options *options = g->run->options;
	const struct __kpmc_benchmark *definition = v->definition;
	int ret;

	if (definition->sleeps && kpmc_run_is_atomic(options))
		return kpmc_variant_refuse_sleeper(v);
	if (definition->needs_irqs && options->irqs_off) {
		fail(v, -EINVAL, "it cannot run with interrupts off");
		return;
	}

	/* On PREEMPT_RT, a softirq does sleep when it waits for a spinlock. */
	if (definition->softirq && definition->sleeps && !IS_ENABLED(CONFIG_PREEMPT_RT)) {
		fail(v, -EINVAL, "it sleeps, so it cannot run in a softirq");
		return;
	}
	v->thread_data = kcalloc(g->run->pool->nr, sizeof(*v->thread_data), GFP_KERNEL);
	if (!v->thread_data) {
		fail(v, -ENOMEM, "no memory to run it (-ENOMEM)");
		return;
	}

	ret = definition->setup ? definition->setup(&v->bench) : 0;
	if (ret)
		fail(v, ret < 0 ? ret : -EINVAL, "the set-up failed (%pe)", ERR_PTR(ret));
	v->is_set_up = !ret;
	g->task_counters |= definition->sleeps;
	while (!v->failure && v->nr_threads < g->run->pool->nr)
		kpmc_pool_call_on(g->run->pool, v->nr_threads, kpmc_variant_set_up_thread, v);
}

/* Returns whether a round was long enough, or nothing is left to compare. */
static bool kpmc_group_compare_values(struct kpmc_group *g, unsigned long iterations)
{
	struct kpmc_variant *v, *baseline = NULL;
	struct kpmc_error cause;
	bool enough = false;

	for_each_variant(v, g) {
		if (!kpmc_group_run_round(g, v, v->definition->body, iterations, false))
			continue;
		enough |= g->round.longest_ns >= ROUND_NS;
		if (!baseline)
			baseline = v;
		if (v->bench.value == baseline->bench.value)
			continue;

		kpmc_fail(&cause, 0,
			  "values differ after %lu operations: %.64s gives %llu, %.64s gives %llu",
			  iterations, baseline->benchmark->name, baseline->bench.value,
			  v->benchmark->name, v->bench.value);
		kpmc_group_fail_all(g, -EDOM, &cause);
	}
	return enough || !baseline;
}

/*
 * A value may depend on all the operations since the set-up. So this comes before
 * any other round, and gives each variant the same numbers of iterations.
 */
static void kpmc_group_check_values(struct kpmc_group *g)
{
	unsigned long iterations = 1;
	unsigned int streak = 0;

	g->nr_workers = 1;
	while (g->nr > 1 && streak < LONG_STREAK && iterations <= MAX_ITERATIONS) {
		streak = kpmc_group_compare_values(g, iterations) ? streak + 1 : 0;
		iterations *= 2;
	}
}

/* Returns the iterations that make a round long enough once caches and clocks are warm. */
static unsigned long kpmc_group_warm_up(struct kpmc_group *g, struct kpmc_variant *v)
{
	unsigned long iterations = 1;
	unsigned int streak = 0;
	u64 spent = 0, shortest = U64_MAX;

	v->long_rounds = 0;
	while ((streak < LONG_STREAK || spent < WARM_UP_NS) &&
	       kpmc_group_run_round(g, v, v->definition->body, iterations, false)) {
		spent += g->round.longest_ns;
		shortest = min(shortest, g->round.longest_ns);
		g->task_counters |= g->round.slept;
		if (g->round.longest_ns >= ROUND_NS) {
			streak++;
			continue;
		}
		if (iterations == MAX_ITERATIONS)
			break;
		iterations *= 2;
		streak = 0;
	}
	g->task_counters |= !v->failure && shortest > SLOW_NS;
	return iterations;
}

static void kpmc_group_start_result(struct kpmc_group *g, struct kpmc_variant *v)
{
	struct kpmc_run *run = g->run;
	unsigned long iterations = kpmc_group_warm_up(g, v);
	unsigned int i;

	if (v->failure)
		return;
	v->result = kpmc_result_add(&v->results, &run->passes.events, g->nr_workers,
				    run->options->nr_rounds);
	if (!v->result) {
		fail(v, -ENOMEM, "no memory for the results (-ENOMEM)");
		return;
	}

	v->result->iterations = iterations;
	for (i = 0; i < g->nr_workers; i++)
		v->result->shares[i].cpu = run->pool->worker[i].cpu;
}

static struct kpmc_series *kpmc_group_pass_series(const struct kpmc_group *g,
						  const struct kpmc_variant *v)
{
	return v->result->series + g->run->passes.first[g->pass];
}

/* Set @medians to what a round of @body counts: each event's, and then time's. */
static bool kpmc_group_calibrate(struct kpmc_group *g, struct kpmc_variant *v,
				 int (*body)(struct kpmc_bench *), s64 *medians)
{
	unsigned int i, round, nr = g->run->pool->worker->set.nr;

	for (round = 0; round < CALIBRATION_ROUNDS; round++) {
		if (!kpmc_group_time_round(g, v, body))
			return false;
		for (i = 0; i <= nr; i++)
			g->calibration[i][round] = i < nr ? g->round.counts[i] : g->round.ns;
	}
	for (i = 0; i <= nr; i++)
		medians[i] = kpmc_twice_median(g->calibration[i], CALIBRATION_ROUNDS) / 2;
	return true;
}

/*
 * Find what the loop itself adds to a round. A real processor counts the loop down in
 * parallel with the body, so an empty loop overstates that, and is only the upper
 * bound. Instead, time one unit of work and two, and extrapolate to none.
 */
static void kpmc_group_measure_overhead(struct kpmc_group *g, struct kpmc_variant *v)
{
	s64 empty[KPMC_MAX_EVENTS + 1], once[KPMC_MAX_EVENTS + 1], twice[KPMC_MAX_EVENTS + 1];
	const struct kpmc_set *set = &g->run->pool->worker->set;
	unsigned int i;

	if (!kpmc_group_calibrate(g, v, kpmc_empty_body, empty) ||
	    !kpmc_group_calibrate(g, v, kpmc_short_body, once) ||
	    !kpmc_group_calibrate(g, v, kpmc_long_body, twice))
		return;

	for (i = 0; i <= set->nr; i++) {
		u64 overhead = clamp_t(s64, 2 * once[i] - twice[i], 0, empty[i]);

		if (i < set->nr) {
			kpmc_group_pass_series(g, v)[i].overhead = overhead;
			kpmc_group_pass_series(g, v)[i].absent = set->absent & BIT(i);
		} else if (!g->pass) {
			kpmc_result_time(v->result)->overhead = overhead;
		}
	}
}

/* Store the last round's counts. Times are stored in the first pass only. */
static void kpmc_group_store_round(const struct kpmc_group *g, struct kpmc_variant *v,
				   unsigned int round)
{
	const struct kpmc_worker *worker = g->run->pool->worker;
	struct kpmc_result *result = v->result;
	unsigned int i;

	WRITE_ONCE(v->benchmark->rounds_done, v->benchmark->rounds_done + 1);
	for (i = 0; i < worker->set.nr; i++)
		kpmc_group_pass_series(g, v)[i].rounds[round] = g->round.counts[i];
	if (g->pass)
		return;

	kpmc_result_time(result)->rounds[round] = g->round.ns;
	result->wall_ns[round] = g->round.wall_ns;
	result->busy_ns += g->round.longest_ns;
	for (i = 0; i < g->nr_workers; i++)
		result->shares[i].speed += __kpmc_ratio(g->round.ns, worker[i].ns,
							KPMC_BENCH_SCALE * KPMC_BENCH_SCALE);
}

/* Put the variants in a new random order: the inside-out Fisher-Yates shuffle. */
static void kpmc_group_shuffle(struct kpmc_group *g)
{
	unsigned int i, j;

	for (i = 0; i < g->nr; i++) {
		j = reciprocal_scale(get_random_u32(), i + 1);
		g->variant[i].scheduled = g->variant[j].scheduled;
		g->variant[j].scheduled = &g->variant[i];
	}
}

/* Work out @v's figures from the rounds so far, and add this pass's means. */
static void kpmc_group_finish_pass(struct kpmc_group *g, struct kpmc_variant *v)
{
	struct kpmc_round model = kpmc_group_new_round(g, v);
	struct kpmc_run *run = g->run;
	int ret;

	kpmc_result_finish(v->result);

	/* A long loop would seldom keep its CPU otherwise. */
	model.realtime = true;
	ret = kpmc_mean_measure(run->pool, &model, v->result, run->passes.first[g->pass],
				kpmc_run_mean_ns(run->options));
	if (ret == -EINTR)
		fail(v, ret, "interrupted by a signal");
	else if (ret)
		fail(v, ret, "no memory to measure the mean (-ENOMEM)");
}

static void kpmc_group_run_pass(struct kpmc_group *g)
{
	struct kpmc_run *run = g->run;
	struct kpmc_error cause;
	unsigned int round;
	struct kpmc_variant *v;
	int ret;

	ret = kpmc_passes_open(&run->passes, g->pass, run->pool, g->nr_workers,
			       g->task_counters, &cause);
	if (ret)
		return kpmc_group_fail_all(g, ret, &cause);

	for_each_variant(v, g)
		kpmc_group_measure_overhead(g, v);
	for (round = 0; round < run->options->nr_rounds; round++) {
		kpmc_group_shuffle(g);
		for_each_variant(v, g)
			if (kpmc_group_time_round(g, v->scheduled, v->scheduled->definition->body))
				kpmc_group_store_round(g, v->scheduled, round);
	}
	for_each_variant(v, g)
		if (!v->failure)
			kpmc_group_finish_pass(g, v);
	kpmc_passes_close(run->pool);
}

static bool kpmc_group_any_left(const struct kpmc_group *g)
{
	const struct kpmc_variant *v;

	for_each_variant(v, g)
		if (!v->failure)
			return true;
	return false;
}

static void kpmc_group_measure(struct kpmc_group *g)
{
	struct kpmc_variant *v;

	for (g->nr_workers = 1; g->nr_workers <= g->run->pool->nr; g->nr_workers++) {
		for_each_variant(v, g)
			kpmc_group_start_result(g, v);
		for (g->pass = 0; g->pass < g->run->passes.nr && kpmc_group_any_left(g); g->pass++)
			kpmc_group_run_pass(g);
	}
}

static void kpmc_benchmark_set_running(struct kpmc_benchmark *b, const struct kpmc_run *run)
{
	mutex_lock(&kpmc_benchmarks_mutex);
	kpmc_results_free(&b->results);
	b->state = KPMC_BENCH_RUNNING;
	b->run = run->id;
	b->rounds_done = 0;
	b->rounds_total = run->options->nr_rounds * run->passes.nr * run->options->nr_cpus;
	mutex_unlock(&kpmc_benchmarks_mutex);
}

static void kpmc_variant_publish(struct kpmc_variant *v)
{
	struct kpmc_benchmark *b = v->benchmark;

	if (v->failure)
		kpmc_results_free(&v->results);

	mutex_lock(&kpmc_benchmarks_mutex);
	b->state = v->failure ? KPMC_BENCH_FAILED : KPMC_BENCH_DONE;
	b->failure = v->failure;
	b->cause = v->cause;
	b->bytes = v->bench.bytes;
	b->items = v->bench.items;
	list_splice(&v->results, &b->results);
	mutex_unlock(&kpmc_benchmarks_mutex);
}

static void kpmc_variant_start(struct kpmc_variant *v, struct kpmc_benchmark *b,
			       const struct kpmc_run *run)
{
	v->benchmark = b;
	v->definition = b->definition;
	v->bench.arg = b->arg;
	INIT_LIST_HEAD(&v->results);
	kpmc_benchmark_set_running(b, run);
}

void kpmc_benchmark_fail_unstarted(struct kpmc_benchmark *b, const struct kpmc_run *run, int code,
				   const char *cause)
{
	struct kpmc_variant v = {};

	kpmc_variant_start(&v, b, run);
	fail(&v, code, "%s", cause);
	kpmc_variant_publish(&v);
}

void kpmc_group_run(struct kpmc_run *run, struct kpmc_benchmark *b, unsigned int nr)
{
	struct kpmc_group *g = kvzalloc(struct_size(g, variant, nr), GFP_KERNEL);
	struct kpmc_variant *v;

	for (; nr--; b = list_next_entry(b, held)) {
		if (g)
			kpmc_variant_start(&g->variant[g->nr++], b, run);
		else
			kpmc_benchmark_fail_unstarted(b, run, -ENOMEM,
						      "no memory to run it (-ENOMEM)");
	}
	if (!g)
		return;
	g->run = run;

	for_each_variant(v, g)
		kpmc_group_set_up(g, v);
	kpmc_group_check_values(g);
	kpmc_group_measure(g);
	for_each_variant(v, g) {
		kpmc_group_tear_down(g, v);
		kpmc_variant_publish(v);
	}
	kvfree(g);
}
