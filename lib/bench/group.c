// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>
#include <linux/slab.h>

#include "bench/group.h"
#include "bench/result.h"
#include "core/regions/floor.h"
#include "core/stats.h"

/* A round takes this to twice this: so much less than a tick that most see no interrupt. */
#define ROUND_NS	(100 * NSEC_PER_USEC)
#define WARM_UP_NS	(5 * NSEC_PER_MSEC)
#define MAX_ITERATIONS	BIT(26)

/* An operation that takes longer is likely to be preempted. */
#define SLOW_NS		NSEC_PER_MSEC

/* With interrupts or preemption off. */
#define MAX_ROUND_MS	20

/* A round can be long by accident. This many in a row are not. */
#define STREAK		3

#define OWN_ROUNDS	9
#define MAX_TRIES	20

/* A benchmark in the course of its run. Once it has failed it takes no further part. */
struct trial {
	struct kpmc_benchmark *benchmark;
	const struct __kpmc_benchmark *definition;
	struct kpmc_bench bench;
	bool is_set_up;
	unsigned int long_rounds;
	int failure;
	struct kpmc_error cause;
	struct list_head results;
	struct kpmc_result *result;	/* the last of those */
	struct trial *turn;		/* whose turn it is at this place in the round */
};

struct group {
	struct kpmc_run *setting;
	bool task_counters;		/* some rounds cannot be expected to keep their CPU */
	unsigned int nr_workers;
	unsigned int pass;
	struct kpmc_round round;
	u64 own[KPMC_MAX_EVENTS + 1][OWN_ROUNDS];	/* rounds of kpmc's own bodies */
	unsigned int nr;
	struct trial trial[];
};

#define for_each_trial(t, g) for ((t) = (g)->trial; (t) < (g)->trial + (g)->nr; (t)++)

#define fail(t, code, ...) ((t)->failure = kpmc_fail(&(t)->cause, code, __VA_ARGS__))

static void fail_all(struct group *g, int code, const struct kpmc_error *cause)
{
	struct trial *t;

	for_each_trial(t, g)
		if (!t->failure)
			fail(t, code, "%s", cause->text);
}

static int empty_body(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench) {
	}
	return 0;
}

static __always_inline int work_body(struct kpmc_bench *bench, unsigned int units)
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

static int short_body(struct kpmc_bench *bench)
{
	return work_body(bench, 1);
}

static int long_body(struct kpmc_bench *bench)
{
	return work_body(bench, 2);
}

static bool is_atomic(const struct kpmc_run_options *options)
{
	return options->irqs_off || options->preempt_off;
}

static void refuse_sleeper(struct trial *t)
{
	fail(t, -EINVAL, "it sleeps, so it cannot run with interrupts or preemption off");
}

/* The warm-up turns nothing off, so this stops most offenders before they do harm. */
static void check_atomic(struct trial *t, const struct kpmc_round *round)
{
	if (round->slept)
		refuse_sleeper(t);
	else if (round->longest_ns <= MAX_ROUND_MS * NSEC_PER_MSEC)
		t->long_rounds = 0;
	else if (++t->long_rounds == STREAK)
		fail(t, -ETIME,
		     "a round takes over %d ms: too long with interrupts or preemption off",
		     MAX_ROUND_MS);
}

/* Only @timed rounds turn anything off. Returns whether @t is still going. */
static bool run_round(struct group *g, struct trial *t, int (*body)(struct kpmc_bench *),
		      unsigned long iterations, bool timed)
{
	const struct kpmc_run_options *options = g->setting->options;

	if (t->failure)
		return false;

	g->round = (struct kpmc_round) {
		.body = body,
		.bench = &t->bench,
		.iterations = iterations,
		.nr_workers = g->nr_workers,
		.irqs_off = timed && options->irqs_off,
		.preempt_off = timed && options->preempt_off,
	};
	t->failure = kpmc_pool_run_round(g->setting->pool, &g->round, &t->cause);
	if (!t->failure && is_atomic(options))
		check_atomic(t, &g->round);
	return !t->failure;
}

static const char *disturbance(const struct group *g)
{
	if (g->round.lost)
		return "lost a counter";
	if (g->round.late)
		return "waited in vain for a CPU to start";
	/* A CPU's counters would have counted another task. */
	if (g->round.switched && !g->task_counters)
		return "were preempted; try preempt=off, or another CPU";
	return NULL;
}

static bool time_round(struct group *g, struct trial *t, int (*body)(struct kpmc_bench *))
{
	unsigned int tries = 0;

	while (!t->failure && run_round(g, t, body, t->result->iterations, true)) {
		if (!disturbance(g))
			return true;
		if (++tries == MAX_TRIES)
			fail(t, -EAGAIN, "%d rounds in a row %s", MAX_TRIES, disturbance(g));
	}
	return false;
}

static void set_up(struct group *g, struct trial *t)
{
	const struct kpmc_run_options *options = g->setting->options;
	const struct __kpmc_benchmark *definition = t->definition;
	int ret;

	if (definition->sleeps && is_atomic(options))
		return refuse_sleeper(t);
	if (definition->needs_irqs && options->irqs_off) {
		fail(t, -EINVAL, "it cannot run with interrupts off");
		return;
	}

	ret = definition->setup ? definition->setup(&t->bench) : 0;
	if (ret)
		fail(t, ret < 0 ? ret : -EINVAL, "the set-up failed (%pe)", ERR_PTR(ret));
	t->is_set_up = !ret;
	g->task_counters |= definition->sleeps;
}

/* Returns whether a round was long enough, or nothing is left to compare. */
static bool compare_values(struct group *g, unsigned long iterations)
{
	struct trial *t, *baseline = NULL;
	struct kpmc_error cause;
	bool enough = false;

	for_each_trial(t, g) {
		if (!run_round(g, t, t->definition->body, iterations, false))
			continue;
		enough |= g->round.longest_ns >= ROUND_NS;
		baseline = baseline ?: t;
		if (t->bench.value == baseline->bench.value)
			continue;

		kpmc_fail(&cause, 0,
			  "values differ after %lu operations: %.64s gives %llu, %.64s gives %llu",
			  iterations, baseline->benchmark->name, baseline->bench.value,
			  t->benchmark->name, t->bench.value);
		fail_all(g, -EDOM, &cause);
	}
	return enough || !baseline;
}

/* First of all, and in step: so each variant has done the same since its set-up. */
static void check_values(struct group *g)
{
	unsigned long iterations = 1;
	unsigned int streak = 0;

	g->nr_workers = 1;
	while (g->nr > 1 && streak < STREAK && iterations <= MAX_ITERATIONS) {
		streak = compare_values(g, iterations) ? streak + 1 : 0;
		iterations *= 2;
	}
}

/* Returns the iterations that make a round long enough once caches and clocks are warm. */
static unsigned long warm_up(struct group *g, struct trial *t)
{
	unsigned long iterations = 1;
	unsigned int streak = 0;
	u64 spent = 0, shortest = U64_MAX;

	t->long_rounds = 0;
	while ((streak < STREAK || spent < WARM_UP_NS) &&
	       run_round(g, t, t->definition->body, iterations, false)) {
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
	g->task_counters |= !t->failure && shortest > SLOW_NS;
	return iterations;
}

static void start_result(struct group *g, struct trial *t)
{
	struct kpmc_run *s = g->setting;
	unsigned long iterations = warm_up(g, t);
	unsigned int i;

	if (t->failure)
		return;
	t->result = kpmc_result_add(&t->results, &s->passes.events, g->nr_workers,
				    s->options->nr_rounds);
	if (!t->result) {
		fail(t, -ENOMEM, "no memory for the results (-ENOMEM)");
		return;
	}

	t->result->iterations = iterations;
	for (i = 0; i < g->nr_workers; i++)
		t->result->shares[i].cpu = s->pool->worker[i].cpu;
}

static struct kpmc_series *pass_series(const struct group *g, const struct trial *t)
{
	return t->result->series + g->setting->passes.first[g->pass];
}

/* Set @medians to what a round of @body counts: each event's, and then time's. */
static bool time_own_body(struct group *g, struct trial *t, int (*body)(struct kpmc_bench *),
			  s64 *medians)
{
	unsigned int i, round, nr = g->setting->pool->worker->set.nr;

	for (round = 0; round < OWN_ROUNDS; round++) {
		if (!time_round(g, t, body))
			return false;
		for (i = 0; i <= nr; i++)
			g->own[i][round] = i < nr ? g->round.counts[i] : g->round.ns;
	}
	for (i = 0; i <= nr; i++)
		medians[i] = kpmc_twice_median(g->own[i], OWN_ROUNDS) / 2;
	return true;
}

/*
 * A real processor counts the loop down beside the operation, in no time. So the
 * loop's share is what is left of a loop with known work, once that is taken off.
 * The empty loop is only an upper bound.
 */
static void measure_overhead(struct group *g, struct trial *t)
{
	s64 empty[KPMC_MAX_EVENTS + 1], once[KPMC_MAX_EVENTS + 1], twice[KPMC_MAX_EVENTS + 1];
	const struct kpmc_set *set = &g->setting->pool->worker->set;
	unsigned int i;

	if (!time_own_body(g, t, empty_body, empty) || !time_own_body(g, t, short_body, once) ||
	    !time_own_body(g, t, long_body, twice))
		return;

	for (i = 0; i <= set->nr; i++) {
		u64 overhead = clamp_t(s64, 2 * once[i] - twice[i], 0, empty[i]);

		if (i < set->nr) {
			pass_series(g, t)[i].overhead = overhead;
			pass_series(g, t)[i].absent = set->absent & BIT(i);
		} else if (!g->pass) {
			kpmc_result_time(t->result)->overhead = overhead;
		}
	}
}

/* The times are those of the first pass. */
static void record(const struct group *g, struct trial *t, unsigned int round)
{
	const struct kpmc_worker *worker = g->setting->pool->worker;
	struct kpmc_result *result = t->result;
	unsigned int i;

	WRITE_ONCE(t->benchmark->rounds_done, t->benchmark->rounds_done + 1);
	for (i = 0; i < worker->set.nr; i++)
		pass_series(g, t)[i].rounds[round] = g->round.counts[i];
	if (g->pass)
		return;

	kpmc_result_time(result)->rounds[round] = g->round.ns;
	result->wall_ns[round] = g->round.wall_ns;
	for (i = 0; i < g->nr_workers; i++)
		result->shares[i].speed += __kpmc_ratio(g->round.ns,
							worker[i].stop_ns - worker[i].start_ns,
							KPMC_BENCH_SCALE * KPMC_BENCH_SCALE);
}

/* Fisher and Yates's, inside out. */
static void shuffle_turns(struct group *g)
{
	unsigned int i, j;

	for (i = 0; i < g->nr; i++) {
		j = reciprocal_scale(get_random_u32(), i + 1);
		g->trial[i].turn = g->trial[j].turn;
		g->trial[j].turn = &g->trial[i];
	}
}

static void run_pass(struct group *g)
{
	struct kpmc_run *s = g->setting;
	struct kpmc_error cause;
	unsigned int round;
	struct trial *t;
	int ret;

	ret = kpmc_passes_open(&s->passes, g->pass, s->pool, g->nr_workers, g->task_counters,
			       &cause);
	if (ret)
		return fail_all(g, ret, &cause);

	for_each_trial(t, g)
		measure_overhead(g, t);
	for (round = 0; round < s->options->nr_rounds; round++) {
		shuffle_turns(g);
		for_each_trial(t, g)
			if (time_round(g, t->turn, t->turn->definition->body))
				record(g, t->turn, round);
	}
	kpmc_passes_close(s->pool);
}

static bool is_going(const struct group *g)
{
	const struct trial *t;

	for_each_trial(t, g)
		if (!t->failure)
			return true;
	return false;
}

static void measure(struct group *g)
{
	struct trial *t;

	for (g->nr_workers = 1; g->nr_workers <= g->setting->pool->nr; g->nr_workers++) {
		for_each_trial(t, g)
			start_result(g, t);
		for (g->pass = 0; g->pass < g->setting->passes.nr && is_going(g); g->pass++)
			run_pass(g);
		for_each_trial(t, g)
			if (!t->failure)
				kpmc_result_finish(t->result);
	}
}

static void announce(struct kpmc_benchmark *b, const struct kpmc_run *s)
{
	mutex_lock(&kpmc_benchmarks_mutex);
	kpmc_results_free(&b->results);
	b->state = KPMC_BENCH_RUNNING;
	b->run = s->id;
	b->rounds_done = 0;
	b->rounds_total = s->options->nr_rounds * s->passes.nr * s->pool->nr;
	mutex_unlock(&kpmc_benchmarks_mutex);
}

static void publish(struct trial *t)
{
	struct kpmc_benchmark *b = t->benchmark;

	if (t->failure)
		kpmc_results_free(&t->results);

	mutex_lock(&kpmc_benchmarks_mutex);
	b->state = t->failure ? KPMC_BENCH_FAILED : KPMC_BENCH_DONE;
	b->failure = t->failure;
	b->cause = t->cause;
	b->bytes = t->bench.bytes;
	b->items = t->bench.items;
	list_splice(&t->results, &b->results);
	mutex_unlock(&kpmc_benchmarks_mutex);
}

static void start_trial(struct trial *t, struct kpmc_benchmark *b, const struct kpmc_run *s)
{
	t->benchmark = b;
	t->definition = b->definition;
	t->bench.arg = b->arg;
	INIT_LIST_HEAD(&t->results);
	announce(b, s);
}

static void fail_unstarted(struct kpmc_benchmark *b, const struct kpmc_run *s)
{
	struct trial t = {};

	start_trial(&t, b, s);
	fail(&t, -ENOMEM, "no memory to run it (-ENOMEM)");
	publish(&t);
}

void kpmc_group_run(struct kpmc_run *setting, struct kpmc_benchmark *b, unsigned int nr)
{
	struct group *g = kvzalloc(struct_size(g, trial, nr), GFP_KERNEL);
	struct trial *t;

	for (; nr--; b = list_next_entry(b, held)) {
		if (g)
			start_trial(&g->trial[g->nr++], b, setting);
		else
			fail_unstarted(b, setting);
	}
	if (!g)
		return;
	g->setting = setting;

	for_each_trial(t, g)
		set_up(g, t);
	check_values(g);
	measure(g);
	for_each_trial(t, g) {
		if (t->is_set_up && t->definition->teardown)
			t->definition->teardown(&t->bench);
		publish(t);
	}
	kvfree(g);
}
