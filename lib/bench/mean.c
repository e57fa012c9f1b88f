// SPDX-License-Identifier: GPL-2.0
/*
 * The mean: what an operation costs when rare, heavy work, such as a refill, is
 * spread over all. Short rounds cannot tell. Most of them miss that work, and a body
 * may start afresh in each. So the mean comes from one long loop. If that disagrees
 * with the median, there is rare work, and longer loops follow to take in more of it.
 *
 * A long loop is bound to be interrupted. So each is followed by short rounds of
 * steady work, the control rounds, in which whatever exceeds the median is due to
 * interrupts. That gives their cost for each nanosecond, which is subtracted.
 */
#include <linux/slab.h>

#include "bench/mean.h"
#include "core/calibrate/turns.h"
#include "core/stats.h"

/* The first loop grows with the number of rounds, by this time or this many operations. */
#define NS_PER_ROUND	(320 * NSEC_PER_USEC)
#define OPS_PER_ROUND	40000

/* No loop is planned to take longer: it keeps other tasks from the CPU. */
#define MAX_LOOP_NS	(200 * NSEC_PER_MSEC)

/* Fewer operations than this give no mean. */
#define MIN_OPS		1000

#define MAX_LOOPS	3
#define MAX_TRIES	3

/* The control rounds take a quarter of the loops' time, in batches that each have a median. */
#define CONTROL_DIVISOR		4
#define CONTROL_ITERATIONS	8192
#define BATCH			9

/* Sums over some loops. Here and below, the events' counts are followed by the time. */
struct kpmc_loops {
	u64 nr;
	u64 ops;
	u64 counts[KPMC_MAX_EVENTS + 1];
};

struct kpmc_mean {
	struct kpmc_pool *pool;
	const struct kpmc_round *model;
	const struct kpmc_result *result;
	unsigned int time;			/* its index, which is the number of events */
	unsigned int nr_series;			/* with the time, if that is wanted */
	struct kpmc_series *series[KPMC_MAX_EVENTS + 1];
	struct kpmc_round round;
	struct kpmc_error error;
	struct kpmc_loops all, last;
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

	while (m->control_ns < m->all.counts[m->time] / CONTROL_DIVISOR) {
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

static bool kpmc_mean_run_loop(struct kpmc_mean *m, unsigned long ops)
{
	unsigned int i;

	if (!kpmc_mean_run_round(m, m->model->body, ops))
		return false;

	m->last.nr = 1;
	m->last.ops = ops;
	m->all.nr++;
	m->all.ops += ops;
	for (i = 0; i <= m->time; i++) {
		m->last.counts[i] = kpmc_mean_count(m, i);
		m->all.counts[i] += m->last.counts[i];
	}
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
	interrupts = mul_u64_u64_div_u64(max_t(s64, m->interrupts[i], 0), loops->counts[m->time],
					 m->control_ns ?: 1);
	gross = kpmc_less(gross, overhead);
	net = kpmc_less(gross, __kpmc_ratio(interrupts, loops->ops, KPMC_BENCH_SCALE));

	/* The interrupts' cost is an estimate. They cannot explain more than the excess. */
	return gross >= series->median ? max(net, series->median) : net;
}

static bool kpmc_mean_sees_rare_work(const struct kpmc_mean *m)
{
	unsigned int i;

	for (i = 0; i < m->nr_series; i++)
		if (kpmc_costs_differ(kpmc_mean_of(m, &m->all, i), m->series[i]->median,
				      KPMC_RARE_PERCENT))
			return true;
	return false;
}

static bool kpmc_mean_run_loops(struct kpmc_mean *m, unsigned long ops)
{
	if (!kpmc_mean_run_batch(m, 0, m->fixed) || !kpmc_mean_run_loop(m, ops))
		return false;
	if (!kpmc_mean_sees_rare_work(m))
		return true;

	while (m->all.nr < MAX_LOOPS) {
		u64 most = div64_u64((u64)ops * MAX_LOOP_NS, m->last.counts[m->time] ?: 1);

		ops = clamp_t(u64, most, ops, 2ULL * ops);
		if (!kpmc_mean_run_loop(m, ops))
			return false;
	}
	return true;
}

/* How many operations the first loop has, if they cost what the median round's did. */
static unsigned long kpmc_mean_first_ops(struct kpmc_result *result)
{
	const struct kpmc_series *time = kpmc_result_time(result);
	u64 round_ns = div_u64(time->median * result->iterations, KPMC_BENCH_SCALE) +
		       time->overhead;
	u64 ns = min_t(u64, (u64)result->nr_rounds * NS_PER_ROUND, MAX_LOOP_NS);

	return min_t(u64, div64_u64(ns * result->iterations, round_ns ?: 1),
		     result->nr_rounds * OPS_PER_ROUND);
}

int kpmc_mean_measure(struct kpmc_pool *pool, const struct kpmc_round *model,
		      struct kpmc_result *result, unsigned int first)
{
	unsigned long ops = kpmc_mean_first_ops(result);
	struct kpmc_mean *m;
	unsigned int i;
	bool complete;

	if (ops < MIN_OPS)
		return 0;
	m = kzalloc(sizeof(*m), GFP_KERNEL);
	if (!m)
		return -ENOMEM;

	m->pool = pool;
	m->model = model;
	m->result = result;
	m->time = pool->worker->set.nr;
	for (i = 0; i < m->time; i++)
		m->series[m->nr_series++] = &result->series[first + i];
	if (!first)
		m->series[m->nr_series++] = kpmc_result_time(result);

	complete = kpmc_mean_run_loops(m, ops);
	for (i = 0; i < m->nr_series; i++) {
		struct kpmc_series *series = m->series[i];

		series->mean_ops = m->all.ops ?: ops;
		series->mean = kpmc_mean_of(m, &m->all, i);
		/* Loops differ if each has seen the rare work only a few times. */
		series->has_mean = complete && !series->absent &&
				   !kpmc_costs_differ(kpmc_mean_of(m, &m->last, i), series->mean,
						      KPMC_SETTLED_PERCENT);
	}
	kfree(m);
	return READ_ONCE(pool->interrupted) ? -EINTR : 0;
}
