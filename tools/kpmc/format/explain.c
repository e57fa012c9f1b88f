// SPDX-License-Identifier: GPL-2.0
/* The sentences around a table of verdicts: what moved, what differs, and what to do next. */
#include <math.h>
#include <stdlib.h>

#include "dict.h"
#include "format/explain.h"
#include "format/view.h"
#include "stats/drops.h"

/* How many lines of one kind stand beside a table. JSON has all of them, with their rows. */
#define MAX_LINES	12

#define FIND_CHANGE \
	"look at what changed in the rows named; 'kpmc record --callees' looks inside a function"
#define FIND_RARE_WORK \
	"'kpmc report NEW' shows the slowest calls, and why they were slow"
#define MEASURE_BOTH \
	"measure both with the same load and events, or select others with GLOB or -e"
#define RECORD		"compare files from 'kpmc record': a snapshot does not show its noise"
#define MEASURE_MORE	"measure for longer or on a quieter machine, or widen the margin"
#define KEEP_SPANS	"see 'kpmc report' for why the spans were dropped, and for the remedy"
#define FOLLOW		"record again with --follow, which keeps spans that sleep or are preempted"
#define REPEAT_BENCH	"run the benchmark again on a quiet CPU, and compare the means as well"

#define OF_CALLEES \
	"a callee is left out below 1% of its root, and decides no gate unless GLOB omits the root"

/* The words for each reason, and what a user can do about it. */
static const struct {
	const char *remark;		/* follows the verdict */
	const char *advice;		/* unless it is to add runs */
	const char *if_unfollowed;	/* replaces @advice if "follow" would have kept spans */
} reasons[NR_REASONS] = {
	[REASON_NONE]		= { .advice = FIND_CHANGE },

	[REASON_NOT_MEASURED]	= { "not measured",
		"see 'kpmc doctor' for why the event is not counted, or leave it out with -e" },
	[REASON_NOT_IN_OLD]	= { "not measured in the old", MEASURE_BOTH },
	[REASON_NOT_IN_NEW]	= { "not measured in the new", MEASURE_BOTH },
	[REASON_ALL_DROPPED]	= { "all spans of one side were dropped", KEEP_SPANS, FOLLOW },
	[REASON_BENCH_FAILED]	= { "the benchmark failed",
		"see 'kpmc report NEW' for the benchmark's error" },

	[REASON_NO_INTERVALS]	= { "no intervals", RECORD },
	[REASON_SINCE]		= { "no intervals; new covers the calls since old", RECORD },
	[REASON_FEW_UNITS]	= { "fewer than 5 intervals or rounds",
		"record for longer or with a lower -I; give a benchmark more rounds with -r" },
	[REASON_NOT_IN_ALL_RUNS] = { "some runs lack it",
		"record every run with the same load, regions and events" },
	[REASON_CROSSES]	= { "the interval crosses the margin", MEASURE_MORE },
	[REASON_RUNS_CROSS]	= { "the interval crosses the margin", MEASURE_MORE },
	[REASON_CHANCE]		= { "could be chance, among so many rows",
		"measure again, and compare only the rows in doubt, with GLOB and -e" },
	[REASON_RUN_SPREAD]	= { "two runs of the same code can differ by as much" },
	[REASON_BEYOND_SPREAD]	= { "by more than runs usually differ", FIND_CHANGE },

	[REASON_MEAN]		= { "by the mean, not the typical cost", FIND_RARE_WORK },
	[REASON_MEAN_ROSE]	= { "the mean rose, by a stall or a disturbance",
		"record for longer, or several runs: a stall in the code will come back" },
	[REASON_MEAN_FELL]	= { "the mean fell, perhaps by chance", MEASURE_MORE },
	[REASON_TAIL]		= { "in the tail, not the typical cost", FIND_RARE_WORK },
	[REASON_TAIL_OF_FEW_RUNS] = { "the tail grew in some runs",
		"add runs to each side, on a quieter machine" },
	[REASON_REVERSE_OF_MEANS] = { "the mean moved the other way",
		"measure for longer, or decide whether the mean is what matters for this code" },
	[REASON_TYPICAL]	= { "in the typical cost, not the mean", FIND_CHANGE },
	[REASON_MANY_DROPS]	= { "too many spans were dropped", KEEP_SPANS, FOLLOW },
	[REASON_OTHER_DROPS]	= { "the share of dropped spans changed", KEEP_SPANS, FOLLOW },
	[REASON_OTHER_FOLLOW]	= { "only one side recorded the calls that left the CPU",
		"record the side that dropped them again, with 'follow' on" },
	[REASON_LOAD]		= { "the load differs",
		"record both under one load, or let the batch size vary widely during each" },
	[REASON_OTHERS_LOAD]	= { "the load differs in other rows",
		"record both under one load, or choose this row with GLOB if it has its own" },
	[REASON_MIX]		= { "the load is spread differently over its parts",
		"record both under one load, or choose the instances with GLOB" },

	[REASON_WAITS]		= { "the calls wait longer off the CPU",
		"find what the calls wait for; 'kpmc record --callees' shows where they sleep" },
	[REASON_WAITS_ROSE]	= { "the calls waited longer, perhaps by chance",
		"record for longer, or several runs: a wait in the code will come back" },
	[REASON_MORE_WAITS]	= { "more calls waited; they slept or were preempted",
		"it takes several runs on each side to tell; give them with --old and --new" },

	[REASON_OTHER_CALLEES]	= { "other callees were attached",
		"record both with the same -a" },
	[REASON_UNMEASURED_CALLS] = { "it includes unmeasured calls",
		"record without -s and filters; 'kpmc report' says if callees were dropped" },
	[REASON_INNER_CALLS]	= { "the change in inner calls can explain it",
		"record without attaching the short functions that it calls most" },

	[REASON_BY_MEANS]	= { "by the means, because of rare work",
		"look at the work that the benchmark does only now and then" },
	[REASON_BY_ROUNDS]	= { "by the rounds alone; too few operations for a mean",
		FIND_CHANGE },
	[REASON_MEANS_CLOSE]	= { "rare work, and the means are close",
		"give the rare work a benchmark of its own, or widen the margin" },
	[REASON_MEANS_DISSENT]	= { "the means do not confirm it", REPEAT_BENCH },
	[REASON_NO_MEAN]	= { "no mean, so rare work may be missing", REPEAT_BENCH },
	[REASON_RARE_WORK]	= { "rare work makes up for it",
		"decide whether the typical cost or the mean matters for this code" },
	[REASON_PLACEMENT]	= { "same instructions; code placement can explain it",
		"judge by the instructions, or give each operation more work" },

	[REASON_UNLIKE]		= { "the files were not measured alike; see --force",
		"measure all on one machine with the same settings, or give --force" },
	[REASON_NOTHING_IN_COMMON] = { "the files have nothing in common",
		"see with 'kpmc report' what each file holds, and measure the same code in both" },
};

/* What follows the verdict in brackets, or NULL. */
const char *explain_remark(const struct comparison *c)
{
	return reasons[c->found.reason].remark;
}

/* What to do next, allocated; or NULL if the verdict leaves nothing to do. */
char *explain_next(const struct comparisons *all, const struct comparison *c)
{
	const char *if_unfollowed = reasons[c->found.reason].if_unfollowed;
	enum verdict verdict = c->found.verdict;

	if (verdict_needs_runs(all, c))
		return xasprintf("add runs: it takes about %zu runs on each side to tell; %s",
				 all->runs_needed, "give them with --old and --new");
	if (if_unfollowed && (c->drops[OLD].needs_follow || c->drops[NEW].needs_follow))
		return xstrdup(if_unfollowed);
	/* A variant that is slower is an answer, not a fault. */
	if (verdict == VERDICT_INCONCLUSIVE || verdict == VERDICT_UNMEASURED ||
	    (verdict == VERDICT_SLOWER && !c->baseline))
		return xstrdup(reasons[c->found.reason].advice);
	return NULL;
}

/* Why the gate could not decide, allocated; or NULL if it could. */
char *explain_gate(const struct gate *gate)
{
	const char *remark = reasons[gate->reason].remark;

	if (gate->status == GATE_PASS || gate->status == GATE_REGRESSION)
		return NULL;
	if (!gate->row)
		return xstrdup(remark);
	return xasprintf("%s, %s: %s", gate->row->name, gate->row->event, remark);
}

/* As explain_next(), for the gate. */
char *explain_gate_next(const struct comparisons *all, const struct gate *gate)
{
	if (gate->row)
		return explain_next(all, gate->row);
	return gate->status == GATE_PASS ? NULL : xstrdup(reasons[gate->reason].advice);
}

/* A cost below the floor reads 0. */
double explain_cost(double value)
{
	return value < 0 ? 0 : value;
}

/* NAN if a percentage has no meaning. */
double explain_percent(const struct estimate *e, double difference)
{
	return e->relative ? 100 * difference / e->old : NAN;
}

struct figure explain_change(const struct estimate *e, double difference)
{
	struct figure f = { "n/a" };

	if (isfinite(explain_percent(e, difference)))
		snprintf(f.s, sizeof(f.s), "%+.1f%%", explain_percent(e, difference));
	else if (isfinite(difference))
		snprintf(f.s, sizeof(f.s), "%+.3g", difference);
	return f;
}

static void append_step(char **text, const char *what, double old, double new)
{
	append(text, "%s %s -> %s", what, figure_real(explain_cost(old)).s,
	       figure_real(explain_cost(new)).s);
}

/* Each of the next six returns an allocated sentence about @c, or NULL if none is needed. */
static char *what_moved(const struct comparison *c)
{
	static const char * const names[] = { "the typical cost", "the mean", "the tail" };
	const struct tail *tail = &c->tail;
	char *text = NULL;

	if (c->baseline)
		return NULL;
	for (int aspect = 0; aspect < NR_ASPECTS; aspect++) {
		bool last = aspect == ASPECT_TAIL || !c->moved[ASPECT_TAIL];

		if (c->moved[aspect])
			append(&text, "%s%s", !text ? "" : last ? " and " : ", ", names[aspect]);
	}
	if (!text)
		return NULL;
	append_step(&text, " moved: typical", c->typical.old, c->typical.new);
	append_step(&text, ", mean", c->mean.old, c->mean.new);
	if (c->moved[ASPECT_TAIL]) {
		append_step(&text, "; a call's p99", tail->p99[OLD], tail->p99[NEW]);
		append_step(&text, ", max", tail->max[OLD], tail->max[NEW]);
	}
	return text;
}

static char *how_load_differs(const struct comparison *c)
{
	const struct load *old = &c->load[OLD], *new = &c->load[NEW];
	char *text = NULL;

	if (!comparison_load_differs(c) && c->found.reason != REASON_LOAD)
		return NULL;
	append_step(&text, "the load differs: operations per call (batch)", old->batch, new->batch);
	if (!comparison_load_differs(c))
		append_step(&text, ", their relative spread", old->spread, new->spread);
	if (old->size > 0 && new->size > 0)
		append_step(&text, ", bytes per operation", old->size, new->size);
	return text;
}

static char *how_cost_divides(const struct comparison *c)
{
	const struct load *old = &c->load[OLD], *new = &c->load[NEW];
	char *text = NULL;

	if (!comparison_load_differs(c) || isnan(old->call_cost) || isnan(new->call_cost))
		return NULL;
	append_step(&text, "a call costs", old->call_cost, new->call_cost);
	append_step(&text, ", and each operation", old->op_cost, new->op_cost);
	return text;
}

static void append_waits(char **text, const struct waits *w, const char *side)
{
	append(text, "%.0f of %.0f %s calls", w->waited, w->calls, side);
	if (w->waited)
		append(text, ", for %.0f ns on average,", w->sum / w->waited);
}

static char *who_waited(const struct comparison *c)
{
	char *text = NULL;

	if (!same(c->event, WAIT_EVENT))
		return NULL;
	append_waits(&text, &c->waits[OLD], "old");
	append(&text, " and ");
	append_waits(&text, &c->waits[NEW], "new");
	append(&text, " waited off the CPU");
	return text;
}

static char *why_waits_are_unjudged(const struct comparison *c)
{
	char *text = NULL;

	if (!c->waits[OLD].unknown || c->waits[NEW].unknown || !c->waits[NEW].beyond_chance)
		return NULL;
	append_waits(&text, &c->waits[NEW], "new");
	append(&text, " waited off the CPU; that is not judged, since an old file has no off_cpu");
	return text;
}

static void append_drops(char **text, const struct drops *drops, const char *side)
{
	const char *reason, *separator = " (";
	json_t *count;

	append(text, "%.1f%% of the %s spans", 100 * drops_share(drops), side);
	json_object_foreach(drops->reasons, reason, count) {
		append(text, "%s%lld %s", separator, (s64)json_integer_value(count), reason);
		separator = ", ";
	}
	if (drops->reasons)
		append(text, ")");
}

static char *what_was_dropped(const struct comparison *c)
{
	char *text;

	if (!drops_matter(c))
		return NULL;
	text = xstrdup("dropped ");
	append_drops(&text, &c->drops[OLD], "old");
	append(&text, " and ");
	append_drops(&text, &c->drops[NEW], "new");
	return text;
}

json_t *explain_row(const struct comparison *c)
{
	json_t *lines = json_array();

	list_take(lines, what_moved(c));
	list_take(lines, how_load_differs(c));
	list_take(lines, how_cost_divides(c));
	list_take(lines, who_waited(c));
	list_take(lines, why_waits_are_unjudged(c));
	list_take(lines, what_was_dropped(c));
	return lines;
}

/* Add the sentence of each comparison that has one; with @per_row, once for all its events. */
static void add_each(json_t *lines, const struct comparisons *all,
		     char *(*sentence)(const struct comparison *), bool per_row)
{
	const char *last = NULL;
	size_t nr = 0;

	for (struct comparison *c = all->list; c != list_end(all); c++) {
		char *text = per_row && (c->is_self || same(c->name, last)) ? NULL : sentence(c);

		if (!text)
			continue;
		last = c->name;
		if (nr++ < MAX_LINES)
			list_take(lines, per_row ? xasprintf("%s: %s", c->name, text) :
				  xasprintf("%s, %s: %s", c->name, view_unit(c->event), text));
		free(text);
	}
	if (nr > MAX_LINES)
		list_take(lines, xasprintf("likewise %zu more; choose rows with GLOB to see them",
					   nr - MAX_LINES));
}

/* What the figures of a side lack. */
void explain_warnings(json_t *lines, const struct comparisons *all)
{
	add_each(lines, all, why_waits_are_unjudged, true);
	add_each(lines, all, what_was_dropped, true);
}

/* Frees @text, which may be NULL. */
static void add_once(json_t *lines, char *text)
{
	if (list_has(lines, text))
		free(text);
	else
		list_take(lines, text);
}

json_t *explain_rows(const struct comparisons *all)
{
	json_t *lines = json_array();

	add_each(lines, all, what_moved, false);
	add_each(lines, all, who_waited, true);
	add_each(lines, all, how_load_differs, true);
	add_each(lines, all, how_cost_divides, false);
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (c->is_callee)
			add_once(lines, xstrdup(OF_CALLEES));
	return lines;
}

/* Each piece of advice once, with the gate's first. */
json_t *explain_advice(const struct comparisons *all, const struct gate *gate)
{
	json_t *lines = json_array();

	add_once(lines, explain_gate_next(all, gate));
	for (struct comparison *c = all->list; c != list_end(all); c++)
		if (!c->is_callee)
			add_once(lines, explain_next(all, c));
	return lines;
}
