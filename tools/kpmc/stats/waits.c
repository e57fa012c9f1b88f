// SPDX-License-Identifier: GPL-2.0
/*
 * A call can cost the same cycles as before, and yet take far longer because it
 * sleeps. So the time that calls spend off the CPU is judged too. A recording does
 * not say whether a call slept or was preempted, so the two are told apart by
 * number and by length: chance preempts few calls, and not for long.
 */
#include <math.h>

#include "stats/sides.h"
#include "stats/waits.h"

/* Chance may preempt this many calls of a short run, if they are at most this share of it. */
#define FEW_CALLS	5
#define FEW_SHARE	0.1

/* The longest that a chance preemption lasts, in ns: several time slices. */
#define PREEMPTION	30000000.0

/* If this share of the calls wait, the typical interval shows for how long. */
#define COMMON_SHARE	0.05

/* Waits differ from run to run far more than cycles do, so they get this many percent on top. */
#define EXTRA_MARGIN	25

/* A rise that needs this many of the longest waits is no single accident. */
#define REPEATED	4

/*
 * Chance may preempt BUSIER times as many calls in one run as in another. The square root of
 * a count also varies, by about 0.5 whatever its size, so it may be higher by ROOT_SLACK.
 */
#define BUSIER		3
#define ROOT_SLACK	5

/* The chance of a false alarm from one test. */
#define FALSE_ALARMS	0.005

/* Cycles or instructions in a nanosecond, roughly. It only scales the margin. */
#define PER_NS		3

static double few_calls(const struct row *r)
{
	return fmin(FEW_CALLS, FEW_SHARE * r->calls);
}

/* How many of its calls chance may have preempted. */
static double chance_calls(const struct row *r)
{
	return fmax(few_calls(r), PREEMPTED_SHARE * r->calls);
}

bool waits_beyond_chance(const struct row *r)
{
	return r->off_cpu.calls > chance_calls(r);
}

/* Its waiting in ns, less the most that can be due to @preempted calls. */
static double sum_without(const struct row *r, double preempted)
{
	const struct off_cpu *off = &r->off_cpu;

	return fmax(off->sum - fmin(preempted, off->calls) * fmin(off->max, PREEMPTION), 0);
}

/* @rows has one row for each run, or NULL. */
struct waits waits_of(const struct row * const *rows, size_t nr)
{
	struct waits w = {};

	for (size_t i = 0; i < nr; i++) {
		const struct row *r = rows[i];

		if (!r)
			continue;
		w.unknown |= r->off_cpu.unknown;
		w.beyond_chance |= waits_beyond_chance(r);
		w.calls += r->calls;
		w.waited += r->off_cpu.calls;
		w.sum += r->off_cpu.sum;
	}
	return w;
}

/* The nanoseconds that a call runs for, or 0 if no event tells. */
static double time_on_cpu(const struct profile *p, const struct row *r)
{
	double ns = 0;

	for (size_t e = 0; e < row_nr_events(p, r); e++) {
		const char *event = row_event(p, r, e);

		if (event_is(event, "time"))
			ns = fmax(ns, (double)row_sum(r, e) - r->off_cpu.sum);
		else if (comparison_is_clock(event) || event_is(event, "instructions"))
			ns = fmax(ns, (double)row_sum(r, e) / PER_NS);
	}
	return ns / r->calls;
}

/* Whether the old side dropped so many sleeping calls that they may be those that now wait. */
static bool old_dropped_them(const struct comparison *c, const struct row * const *rows, size_t nr)
{
	const struct waits *new = &c->waits[NEW];
	double switched = 0;

	for (size_t i = 0; i < nr; i++)
		if (!rows[i]->follow || rows[i]->clean)
			switched += row_switched(rows[i]);
	return 2 * switched / c->drops[OLD].spans >= new->waited / new->calls;
}

/* Without a series, nothing shows the stray preemptions, so the new side is excused a few. */
static struct side side_of(const struct runs *runs, const struct row * const *rows, int which)
{
	struct side side = { .nr_files = runs->nr };

	for (size_t i = 0; i < runs->nr; i++) {
		double sum = sum_without(rows[i], which == NEW ? few_calls(rows[i]) : 0);

		run_add(&side, run_of_waits(runs->files[i], rows[i], sum));
	}
	return side;
}

/* What the tests have found. Waits are in ns per call. */
struct evidence {
	struct estimate typical, mean;
	double old, new;		/* the means over the whole files */
	double on_cpu;			/* of an old call */
	bool common;			/* so many new calls waited that @typical tells */
	bool by_run;
	/* The new wait, less what chance explains: the runs' average. */
	double unexplained;
	/* Likewise less the REPEATED longest waits: that of the run with the least. */
	double repeated;
};

/* Only a damaged file has fewer intervals with calls than with operations. */
static bool can_test(const struct side *s, bool by_run)
{
	for_each_run(run, s)
		if (run->nr < (by_run ? 1 : MIN_UNITS))
			return false;
	return true;
}

static struct evidence gather(const struct comparison *c, const struct runs *runs[NR_SIDES],
			      const struct row * const *rows[NR_SIDES])
{
	const struct waits *w = c->waits;
	struct side old = side_of(runs[OLD], rows[OLD], OLD);
	struct side new = side_of(runs[NEW], rows[NEW], NEW);
	struct evidence ev = {
		.old = w[OLD].sum / w[OLD].calls,
		.new = w[NEW].sum / w[NEW].calls,
		.on_cpu = time_on_cpu(runs[OLD]->files[0], rows[OLD][0]),
		.common = w[NEW].beyond_chance && w[NEW].waited >= COMMON_SHARE * w[NEW].calls,
		.by_run = c->by_run,
		.repeated = INFINITY,
	};

	ev.typical = stats_untested(ev.old, ev.new);
	ev.mean = ev.typical;
	if (can_test(&old, c->by_run) && can_test(&new, c->by_run)) {
		ev.typical = sides_test(&old, &new, true);
		ev.mean = sides_test(&old, &new, false);
	}
	for (size_t i = 0; i < new.nr; i++) {
		const struct row *r = rows[NEW][i];
		double sum = sum_without(r, chance_calls(r));

		ev.unexplained += sum / r->calls / new.nr;
		ev.repeated = fmin(ev.repeated,
				   (sum - (double)REPEATED * r->off_cpu.max) / r->calls);
	}
	run_free_all(&old);
	run_free_all(&new);
	return ev;
}

/* The longest wait per call that passes, if it was @old and each call has @load times the work. */
static double limit(const struct evidence *ev, double old, double load, double percent)
{
	return load * old * (1 + (percent + EXTRA_MARGIN) / 100) + ev->on_cpu * percent / 100;
}

static bool surely_exceeds(const struct estimate *e, double most)
{
	return e->old + e->low > most && e->p <= FALSE_ALARMS;
}

static bool has_grown(const struct evidence *ev, double load, double percent)
{
	if (ev->common && surely_exceeds(&ev->typical, limit(ev, ev->typical.old, load, percent)))
		return true;
	/* Chance does not favour the new side in run after run, however few the waits are. */
	if (ev->by_run && surely_exceeds(&ev->mean, limit(ev, ev->mean.old, load, percent)))
		return true;
	return ev->repeated > limit(ev, ev->old, load, percent) && ev->mean.low > 0;
}

static bool may_have_grown(const struct evidence *ev, double percent)
{
	const struct estimate *typical = &ev->typical;

	if (ev->unexplained > limit(ev, ev->old, 1, percent))
		return true;
	return ev->common && typical->low > 0 && typical->new > limit(ev, typical->old, 1, percent);
}

/* Whether every new run has far more waits than the old side, and they slow the mean call. */
static bool are_more_frequent(const struct evidence *ev, const struct waits *old,
			      const struct row * const *rows, size_t nr, double percent)
{
	for (size_t i = 0; i < nr; i++) {
		const struct off_cpu *off = &rows[i]->off_cpu;
		double calls = rows[i]->calls, fewer = fmin(calls, old->calls);
		double before = fewer * old->waited / old->calls, now = fewer * off->calls / calls;

		if (sqrt(now) <= sqrt(BUSIER * before) + ROOT_SLACK ||
		    (off->sum - off->max) / calls <= limit(ev, ev->old, 1, percent))
			return false;
	}
	return true;
}

/*
 * @c is a tested comparison of the row, so each of @rows has calls and enough intervals.
 * The finding has no reason if there is nothing to object to.
 */
struct finding waits_judge(const struct comparison *c, const struct runs *runs[NR_SIDES],
			   const struct row * const *rows[NR_SIDES], double percent)
{
	double load = fmax(c->load[NEW].batch / c->load[OLD].batch, 1);
	struct finding found = { VERDICT_INCONCLUSIVE, .blocks = true };
	struct evidence ev;

	if (c->waits[OLD].unknown || c->waits[NEW].unknown || !c->waits[NEW].waited ||
	    old_dropped_them(c, rows[OLD], runs[OLD]->nr))
		return found;
	if (c->load[OLD].size > 0)
		load *= fmax(c->load[NEW].size / c->load[OLD].size, 1);
	ev = gather(c, runs, rows);
	/* Without a series, the test's mean is not the file's. */
	found.estimate = rows[NEW][0]->off_cpu.series ? ev.mean : stats_untested(ev.old, ev.new);
	if (found.estimate.new <= found.estimate.old)
		return found;
	if (has_grown(&ev, load, percent)) {
		found.verdict = VERDICT_SLOWER;
		found.reason = REASON_WAITS;
	} else if (has_grown(&ev, 1, percent) && comparison_load_differs(c)) {
		found.reason = REASON_LOAD;
	} else if (may_have_grown(&ev, percent)) {
		found.reason = REASON_WAITS_ROSE;
	} else if (are_more_frequent(&ev, &c->waits[OLD], rows[NEW], runs[NEW]->nr, percent)) {
		found.reason = REASON_MORE_WAITS;
	}
	return found;
}
