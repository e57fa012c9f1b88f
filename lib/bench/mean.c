// SPDX-License-Identifier: GPL-2.0
/*
 * The mean: what an operation costs when rare, heavy work, such as a refill, is
 * spread over all. Short rounds cannot tell. Most of them miss that work, and a body
 * may start afresh in each. So the mean comes from long loops, which follow each other
 * until their time is used up.
 *
 * A long loop is bound to be interrupted. So each is followed by short rounds of
 * steady work, the control rounds, in which whatever exceeds the median is due to
 * interrupts. That gives their cost for each nanosecond, which is subtracted.
 */
#include <linux/slab.h>

#include "bench/mean.h"
#include "core/calibrate/turns.h"
#include "core/stats.h"

/*
 * A loop keeps other tasks from the CPU, so none is planned to take longer than the
 * maximum. Rare work makes a loop take longer than planned, so they start short and
 * grow. In a softirq they stay short.
 */
#define FIRST_LOOP_NS	(16 * NSEC_PER_MSEC)
#define MAX_LOOP_NS	(200 * NSEC_PER_MSEC)
#define GROWTH		4

/* The mean is off by up to one piece of rare work, so such a body gets more time. */
#define RARE_FACTOR	4

/* Fewer operations than this give no mean. */
#define MIN_OPS		1000

#define MAX_TRIES	3

/* The control rounds take a quarter of the loops' time, in batches that each have a median. */
#define CONTROL_DIVISOR		4
#define CONTROL_ITERATIONS	8192
#define BATCH			9

/* Sums over some loops. Here and below, the events' counts are followed by the time. */
struct kpmc_loops {
	u64 nr;
	u64 ops;
	u64 busy_ns;				/* with kpmc's own cost */
	u64 counts[KPMC_MAX_EVENTS + 1];
};

struct kpmc_mean {
	struct kpmc_pool *pool;
	const struct kpmc_round *model;
	const struct kpmc_result *result;
	unsigned int time;			/* its index, which is the number of events */
	struct kpmc_series *series[KPMC_MAX_EVENTS + 1];
	struct kpmc_round round;
	struct kpmc_error error;
	struct kpmc_loops all, half[2];
	unsigned int unknown;			/* as a round's, for any of the loops */
	u64 batch[KPMC_MAX_EVENTS + 1][BATCH];
	u64 fixed[KPMC_MAX_EVENTS + 1];		/* the cost of a loop of no operations */
	s64 interrupts[KPMC_MAX_EVENTS + 1];	/* their cost in @control_ns */
	u64 control_ns;
};

static int kpmc_mean_control_body(struct kpmc_bench *bench)
{
	unsigned long x = bench->arg;

	kpmc_bench_loop(bench) {
		x = kpmc_dependent_work(kpmc_dependent_work(x));
		kpmc_bench_hide(x);
	}
	return 0;
}

static u64 kpmc_mean_count(const struct kpmc_mean *m, unsigned int i)
{
	return i == m->time ? m->round.ns : m->round.counts[i];
}

static bool kpmc_mean_run_round(struct kpmc_mean *m, int (*body)(struct kpmc_bench *),
				unsigned long iterations)
{
	unsigned int tries;

	for (tries = 0; tries < MAX_TRIES; tries++) {
		m->round = *m->model;
		m->round.body = body;
		m->round.iterations = iterations;
		if (kpmc_pool_run_round(m->pool, &m->round, &m->error))
			return false;
		if (!kpmc_round_disturbance(&m->round))
			return true;
	}
	return false;
}

/* Fill @m->batch with control rounds, and set @medians. */
static bool kpmc_mean_run_batch(struct kpmc_mean *m, unsigned long iterations, u64 *medians)
{
	unsigned int i, round;

	for (round = 0; round < BATCH; round++) {
		if (!kpmc_mean_run_round(m, kpmc_mean_control_body, iterations))
			return false;
		for (i = 0; i <= m->time; i++)
			m->batch[i][round] = kpmc_mean_count(m, i);
	}
	for (i = 0; i <= m->time; i++)
		medians[i] = kpmc_twice_median(m->batch[i], BATCH) / 2;
	return true;
}

static bool kpmc_mean_watch_interrupts(struct kpmc_mean *m)
{
	u64 medians[KPMC_MAX_EVENTS + 1];
	unsigned int i, round;

	while (m->control_ns < m->all.busy_ns / CONTROL_DIVISOR) {
		if (!kpmc_mean_run_batch(m, CONTROL_ITERATIONS, medians))
			return false;
		for (round = 0; round < BATCH; round++) {
			for (i = 0; i <= m->time; i++)
				m->interrupts[i] += m->batch[i][round] - medians[i];
			/* A coarse clock may not have moved, and the loop must still end. */
			m->control_ns += m->batch[m->time][round] ?: 1;
		}
	}
	return true;
}

static void kpmc_mean_add_round(const struct kpmc_mean *m, struct kpmc_loops *loops)
{
	unsigned int i;

	loops->nr++;
	loops->ops += m->round.iterations;
	/* A coarse clock may not have moved, and the loops must still end. */
	loops->busy_ns += max_t(u64, m->round.longest_ns, 1);
	for (i = 0; i <= m->time; i++)
		loops->counts[i] += kpmc_mean_count(m, i);
}

static bool kpmc_mean_run_loop(struct kpmc_mean *m, unsigned long ops)
{
	if (!kpmc_mean_run_round(m, m->model->body, ops))
		return false;

	m->unknown |= m->round.unknown;
	kpmc_mean_add_round(m, &m->all);
	kpmc_mean_add_round(m, &m->half[m->half[1].ops < m->half[0].ops]);
	return kpmc_mean_watch_interrupts(m);
}

static u64 kpmc_less(u64 value, u64 amount)
{
	return value - min(value, amount);
}

/* The cost of an operation in @loops, for series @i, times KPMC_BENCH_SCALE. */
static u64 kpmc_mean_of(const struct kpmc_mean *m, const struct kpmc_loops *loops, unsigned int i)
{
	const struct kpmc_series *series = m->series[i];
	u64 gross, overhead, interrupts, net;

	gross = __kpmc_ratio(kpmc_less(loops->counts[i], loops->nr * m->fixed[i]), loops->ops,
			     KPMC_BENCH_SCALE);
	overhead = __kpmc_ratio(kpmc_less(series->overhead, m->fixed[i]), m->result->iterations,
				KPMC_BENCH_SCALE);
	interrupts = mul_u64_u64_div_u64(max_t(s64, m->interrupts[i], 0), loops->busy_ns,
					 m->control_ns ?: 1);
	gross = kpmc_less(gross, overhead);
	net = kpmc_less(gross, __kpmc_ratio(interrupts, loops->ops, KPMC_BENCH_SCALE));

	/* The interrupts' cost is an estimate. They cannot explain more than the excess. */
	return gross >= series->median ? max(net, series->median) : net;
}

/* How many operations take @ns, at the speed of the loops so far or else of the rounds. */
static unsigned long kpmc_mean_ops_in(const struct kpmc_mean *m, u64 ns)
{
	const struct kpmc_result *result = m->result;
	u64 ops = m->all.ops, busy_ns = m->all.busy_ns;

	if (!ops) {
		ops = (u64)result->nr_rounds * result->iterations;
		busy_ns = max_t(u64, result->busy_ns, 1);
	}
	return clamp_t(u64, mul_u64_u64_div_u64(ns, ops, busy_ns), 1, ULONG_MAX);
}

/* Run loops until all of them together have taken about @ns. */
static bool kpmc_mean_run_until(struct kpmc_mean *m, u64 ns)
{
	u64 longest = m->model->softirq ? FIRST_LOOP_NS : MAX_LOOP_NS;

	/* What is left at the end is not worth a loop, which would be a short one. */
	while (m->all.busy_ns < ns - ns / 16) {
		u64 left = ns - m->all.busy_ns;
		u64 most = clamp_t(u64, GROWTH * m->all.busy_ns, FIRST_LOOP_NS, longest);
		u64 length = div64_u64(left, DIV64_U64_ROUND_UP(left, most));

		if (!kpmc_mean_run_loop(m, kpmc_mean_ops_in(m, length)))
			return false;
	}
	return true;
}

static bool kpmc_mean_run_loops(struct kpmc_mean *m, u64 ns)
{
	if (!kpmc_mean_run_batch(m, 0, m->fixed) || !kpmc_mean_run_until(m, ns))
		return false;
	if (kpmc_costs_differ(kpmc_mean_of(m, &m->all, m->time), m->series[m->time]->median,
			      KPMC_RARE_PERCENT))
		return kpmc_mean_run_until(m, RARE_FACTOR * ns);
	return true;
}

/* The halves differ if each has seen the rare work only a few times. */
static bool kpmc_mean_is_settled(const struct kpmc_mean *m, unsigned int i)
{
	const struct kpmc_loops *half;

	for (half = m->half; half < m->half + ARRAY_SIZE(m->half); half++)
		if (half->nr && kpmc_costs_differ(kpmc_mean_of(m, half, i), m->series[i]->mean,
						  KPMC_SETTLED_PERCENT))
			return false;
	return true;
}

static void kpmc_mean_store(const struct kpmc_mean *m, unsigned int i, bool complete)
{
	bool known = !(m->unknown & BIT(i == m->time ? KPMC_COST_TIME : i));
	struct kpmc_series *series = m->series[i];

	/* Readers take 0 to mean that no loop was tried. */
	series->mean_ops = max_t(u64, m->all.ops, 1);
	series->mean = kpmc_mean_of(m, &m->all, i);
	series->has_mean = complete && known && !series->absent && kpmc_mean_is_settled(m, i);
}

int kpmc_mean_measure(struct kpmc_pool *pool, const struct kpmc_round *model,
		      struct kpmc_result *result, unsigned int first, u64 ns)
{
	struct kpmc_mean *m = kzalloc(sizeof(*m), GFP_KERNEL);
	unsigned int i;

	if (!m)
		return -ENOMEM;

	m->pool = pool;
	m->model = model;
	m->result = result;
	m->time = pool->worker->set.nr;
	for (i = 0; i < m->time; i++)
		m->series[i] = &result->series[first + i];
	m->series[m->time] = kpmc_result_time(result);

	if (kpmc_mean_ops_in(m, ns) >= MIN_OPS) {
		bool complete = kpmc_mean_run_loops(m, ns);

		for (i = 0; i < m->time; i++)
			kpmc_mean_store(m, i, complete);
		if (!first)
			kpmc_mean_store(m, m->time, complete);
	}
	kfree(m);
	return READ_ONCE(pool->interrupted) ? -EINTR : 0;
}
