// SPDX-License-Identifier: GPL-2.0
/*
 * From estimates to verdicts. Each check looks at one aspect of a row and returns
 * a finding. A finding of a change is inconclusive if something other than the
 * code can account for it. The worst finding is the row's verdict, and the worst
 * row decides a gate.
 */
#include <math.h>
#include <stdlib.h>

#include "dict.h"
#include "stats/drops.h"
#include "stats/means.h"
#include "stats/rare.h"
#include "stats/spread.h"
#include "stats/tail.h"
#include "stats/verdict.h"

/* The chance of a false alarm from all the typical costs of a table. */
#define FALSE_ALARMS	0.025

/* What the verdict on one row needs to know of the others. */
struct table_facts {
	const struct comparisons *all;
	double significant[2];	/* see significance() */
	double load_ratio;	/* the most by which any row's batches differ */
	struct rare_table rare;
};

/* The higher, the worse for the new side. */
static int gravity(const struct comparison *c, const struct estimate *e, double percent)
{
	enum verdict verdict = comparison_place(c, e, percent);

	return (verdict != VERDICT_FASTER) + !comparison_is_within(c, e, percent) +
	       (verdict == VERDICT_SLOWER);
}

/* Code can lose at one load and not at the other, so the worse counts. */
static void choose_load(struct comparison *c, const struct drift *drift, double percent)
{
	int at;

	for (at = OLD; at <= NEW; at++) {
		stats_conclude(&c->typical_at[at], drift);
		stats_conclude(&c->mean_at[at], drift);
	}
	at = gravity(c, &c->typical_at[NEW], percent) > gravity(c, &c->typical_at[OLD], percent);
	c->typical = c->typical_at[at];
	c->mean = c->mean_at[at];
	c->found.estimate = c->typical;
}

/* Whether the loads are far apart, or account for more of the interval than noise does. */
static bool load_is_to_blame(const struct comparison *c, const struct estimate *e)
{
	return comparison_load_differs(c) ||
	       e->slack_below + e->slack_above > (e->high - e->low) / 2;
}

static struct finding typical_check(const struct table_facts *t, const struct comparison *c)
{
	const struct estimate *e = &c->typical;
	double percent = t->all->margin;
	bool gains = comparison_place(c, &c->typical_at[OLD], percent) == VERDICT_FASTER ||
		     comparison_place(c, &c->typical_at[NEW], percent) == VERDICT_FASTER;
	struct finding f = {
		comparison_place(c, e, percent), REASON_NONE, !comparison_is_within(c, e, percent),
		*e,
	};

	if (f.verdict == VERDICT_INCONCLUSIVE && load_is_to_blame(c, e))
		f.reason = REASON_LOAD;
	else if (f.verdict == VERDICT_INCONCLUSIVE)
		f.reason = c->by_run ? REASON_RUNS_CROSS : REASON_CROSSES;
	/* A loss at one load and a gain at the other is also what a cost that curves looks like. */
	else if (f.verdict == VERDICT_SLOWER && gains)
		f.reason = REASON_LOAD;
	else if (finding_is_change(&f) && e->p > t->significant[comparison_is_detail(c)])
		f.reason = REASON_CHANCE;
	if (f.reason)
		f.verdict = VERDICT_INCONCLUSIVE;
	return f;
}

/* The names of the totals that have a part which is tested. */
static json_t *totals_of_tested(const struct comparisons *all)
{
	json_t *names = json_object();

	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->tested && c->total)
			dict_mark(names, c->total);
	return names;
}

/* The p up to which a change in a typical cost is significant: of @details, or of the others. */
static double significance(const struct comparisons *all, bool details)
{
	double *p = xcalloc(all->nr, sizeof(*p)), limit;
	json_t *totals = totals_of_tested(all);
	size_t nr = 0;

	/* A total only repeats its parts, so it does not make their test stricter. */
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->tested && comparison_is_detail(c) == details &&
		    !json_object_get(totals, c->name))
			p[nr++] = c->typical.p;
	limit = stats_holm(p, nr, FALSE_ALARMS);
	json_decref(totals);
	free(p);
	return limit;
}

/* A total can change while none of its parts does, if the work moves between them. */
static bool parts_are_equivalent(const struct comparisons *all, const struct comparison *total)
{
	size_t parts = 0;

	for (struct comparison *c = all->list; c != list_end(all); c++) {
		if (!same(c->total, total->name) || !same(c->event, total->event))
			continue;
		if (c->found.verdict != VERDICT_EQUIVALENT)
			return false;
		parts++;
	}
	return parts > 1;
}

/* A benchmark's long loops give a better mean than its rounds, but a side may lack that one. */
static double best_mean(const struct comparison *c, int side)
{
	if (c->is_bench && !isnan(c->bench[side].mean))
		return c->bench[side].mean;
	return side == OLD ? c->mean.old : c->mean.new;
}

/* Variants, and benchmarks that have better means, are not judged by the mean of their rounds. */
static bool units_give_mean(const struct comparison *c)
{
	return c->tested && !c->baseline && !means_known(c);
}

/* What else than the code can account for the change that @f has found, if anything. */
static enum reason doubt(const struct table_facts *t, const struct comparison *c,
			 const struct finding *f)
{
	double rise = best_mean(c, NEW) - best_mean(c, OLD), percent = t->all->margin;
	bool faster = f->verdict == VERDICT_FASTER;
	enum reason reason = drops_doubt(c, f, percent);

	if (reason)
		return reason;
	if (faster && units_give_mean(c) && !rare_mean_moved(&t->rare, c, OLD) &&
	    c->rare[NEW].excess > RARE_HEAVY)
		return REASON_RARE_WORK;
	reason = c->is_bench ? means_doubt(t->all, c, f) : REASON_NONE;
	if (reason)
		return reason;
	if (faster ? rise > 0 : rise < 0)
		return REASON_REVERSE_OF_MEANS;
	if (c->caveat)
		return c->caveat;
	/* A row that counts no operations may still get the batches that another row shows. */
	if (c->hides_load && t->load_ratio > 1 && c->moved[ASPECT_TYPICAL] && c->typical.relative &&
	    !f->reason &&
	    stats_ratio(c->typical.old, c->typical.new) <= t->load_ratio * (1 + percent / 100))
		return REASON_OTHERS_LOAD;
	if (c->is_total && !c->parent && parts_are_equivalent(t->all, c))
		return REASON_MIX;
	return spread_doubt(t->all, c, f);
}

/* The higher, the worse. A gain ranks above no change only because it says more. */
static int rank(const struct finding *f)
{
	static const int ranks[NR_VERDICTS] = {
		[VERDICT_EQUIVALENT] = 1, [VERDICT_FASTER] = 2, [VERDICT_INCONCLUSIVE] = 3,
		[VERDICT_SLOWER] = 4,
	};

	return ranks[f->verdict] + f->blocks;
}

/* The checks, from the most general to the most specific. */
enum { CHECK_TYPICAL, CHECK_SPREAD, CHECK_BENCH, CHECK_MEAN, CHECK_TAIL, CHECK_DROPS, NR_CHECKS };

/* Note which aspects of the cost moved, whatever the cause. */
static void note_moves(const struct table_facts *t, struct comparison *c, const struct finding *f)
{
	const struct finding *typical = &f[CHECK_TYPICAL];
	double old = c->bench[OLD].mean, new = c->bench[NEW].mean;
	bool changed = finding_is_change(typical) || f[CHECK_SPREAD].verdict;

	c->moved[ASPECT_TYPICAL] = changed && !(means_decide(c) && c->by_run);
	if (means_known(c))
		c->moved[ASPECT_MEAN] = (changed || finding_is_change(&f[CHECK_BENCH])) &&
					fabs(new - old) > comparison_margin(c, old, t->all->margin);
	else if (units_give_mean(c))
		c->moved[ASPECT_MEAN] = f[CHECK_MEAN].verdict ||
			(changed && rare_mean_moved(&t->rare, c, typical->blocks ? NEW : OLD));
	c->moved[ASPECT_TAIL] = tail_moved(c);
}

/* What a change that stands rests on, where a reader would expect something else. */
static enum reason basis(const struct comparison *c)
{
	bool slower = c->found.verdict == VERDICT_SLOWER;

	if (means_decide(c))
		return REASON_BY_MEANS;
	if (slower && units_give_mean(c) && !c->moved[ASPECT_MEAN] &&
	    c->rare[OLD].excess > RARE_HEAVY)
		return REASON_TYPICAL;
	return c->bench[slower ? OLD : NEW].too_short ? REASON_BY_ROUNDS : REASON_NONE;
}

static void judge(struct table_facts *t, struct comparison *c)
{
	struct finding found[NR_CHECKS] = { [CHECK_TYPICAL] = c->found }, *worst = found;

	if (c->found.verdict == VERDICT_UNMEASURED || c->found.verdict == VERDICT_ADDED)
		return;
	if (c->tested) {
		found[CHECK_TYPICAL] = typical_check(t, c);
		found[CHECK_SPREAD] = spread_check(t->all, c);
		if (c->is_bench)
			found[CHECK_BENCH] = means_check(c, t->all->margin);
		if (units_give_mean(c))
			found[CHECK_MEAN] = rare_check(&t->rare, c);
		found[CHECK_TAIL] = tail_check(c);
		note_moves(t, c, found);
	}
	found[CHECK_DROPS] = drops_check(c);
	/* Rounds that miss rare work are no evidence. Over runs, the means were tested instead. */
	if (c->tested && means_decide(c) && !c->by_run)
		found[CHECK_TYPICAL] = (struct finding){};

	for (struct finding *f = found; f < found + NR_CHECKS; f++) {
		enum reason reason = finding_is_change(f) ? doubt(t, c, f) : REASON_NONE;

		if (reason) {
			f->verdict = VERDICT_INCONCLUSIVE;
			f->reason = reason;
		}
		/* Among equals, the most general change or the most specific doubt says most. */
		if (rank(f) > rank(worst) ||
		    (rank(f) == rank(worst) && f->verdict == VERDICT_INCONCLUSIVE))
			worst = f;
	}
	c->found = *worst;
	if (finding_is_change(worst) && !worst->reason)
		c->found.reason = basis(c);
}

/* Show a benchmark's own means. Over runs with rare work they were tested: see benches.c. */
static void show_bench_means(struct comparison *c)
{
	if (means_decide(c) && c->by_run) {
		c->mean = c->typical;
		c->typical = stats_untested(c->bench[OLD].median, c->bench[NEW].median);
	} else {
		c->mean = stats_untested(c->bench[OLD].mean, c->bench[NEW].mean);
	}
}

/* Whether doubt() asks for the verdicts on other rows: a total's parts, or the instructions. */
static bool depends_on_others(const struct comparison *c)
{
	return c->is_bench ? comparison_is_clock(c->event) : c->is_total && !c->parent;
}

/* Whether the row is in doubt for want of runs. */
bool verdict_needs_runs(const struct comparisons *all, const struct comparison *c)
{
	enum reason reason = c->found.reason;

	if (all->is_gate && (!c->found.blocks || comparison_is_detail(c)))
		return false;
	if (reason == REASON_CROSSES || reason == REASON_CHANCE)
		return all->is_gate;
	return reason == REASON_RUNS_CROSS || reason == REASON_RUN_SPREAD;
}

void verdict_decide(struct comparisons *all)
{
	struct table_facts t = { all, .load_ratio = 1 };
	struct comparison *c, *end = list_end(all);

	for (c = all->list; c != end; c++) {
		all->nr_tested[comparison_is_detail(c)] += c->tested;
		if (c->tested)
			choose_load(c, &all->drift, all->margin);
		if (comparison_load_differs(c))
			t.load_ratio = fmax(t.load_ratio,
					    stats_ratio(c->load[OLD].batch, c->load[NEW].batch));
	}
	t.significant[false] = significance(all, false);
	t.significant[true] = significance(all, true);
	rare_init(&t.rare, all);
	for (c = all->list; c != end; c++)
		if (!depends_on_others(c))
			judge(&t, c);
	for (c = all->list; c != end; c++) {
		if (depends_on_others(c))
			judge(&t, c);
		if (verdict_needs_runs(all, c))
			all->runs_needed = fmax(all->runs_needed, spread_runs_needed(all, c));
		if (c->tested && means_known(c))
			show_bench_means(c);
	}
	rare_uninit(&t.rare);
}

static enum gate_status status_of(const struct finding *f)
{
	if (f->verdict == VERDICT_SLOWER)
		return GATE_REGRESSION;
	if (f->verdict == VERDICT_UNMEASURED)
		return GATE_INVALID;
	return f->blocks ? GATE_INCONCLUSIVE : GATE_PASS;
}

struct gate verdict_gate(const struct comparisons *all, bool unlike)
{
	static const int ranks[] = {
		[GATE_INCONCLUSIVE] = 1, [GATE_REGRESSION] = 2, [GATE_INVALID] = 3,
	};
	struct gate gate = { GATE_PASS };
	bool compared = false;

	if (unlike)
		return (struct gate){ GATE_INVALID, REASON_UNLIKE };
	for (struct comparison *c = all->list; c != list_end(all); c++) {
		if (c->found.verdict == VERDICT_ADDED || comparison_is_detail(c))
			continue;
		compared = true;
		if (ranks[status_of(&c->found)] > ranks[gate.status])
			gate = (struct gate){ status_of(&c->found), c->found.reason, c };
	}
	return compared ? gate : (struct gate){ GATE_INVALID, REASON_NOTHING_IN_COMMON };
}
