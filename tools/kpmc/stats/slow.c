// SPDX-License-Identifier: GPL-2.0
/* Find why a kept call was slow, by setting it beside the typical call of its row. */
#include <math.h>
#include <string.h>

#include "dict.h"
#include "model/paths.h"
#include "model/slowest.h"
#include "stats/slow.h"
#include "stats/spread.h"

/* A call stands out if it has this many times the typical cost or wait. */
#define STANDS_OUT	2
/* With fewer calls, none is typical. */
#define MIN_CALLS	5
/* Up to this many times the typical instructions count as the same. */
#define SAME_WORK	1.25
/* A part is listed if it has this share of the call's extra cost, and blamed if it has that. */
#define NOTABLE_SHARE	0.1
#define MAIN_SHARE	0.5
/* A function's median stands for its calls below a row if they are this share of all. */
#define MOST_CALLS	0.9
/* A function is where a row's calls wait if it has this share of all their waiting. */
#define MOST_WAITING	0.9
/* Two estimates of a part agree if they differ by up to this share of the typical call. */
#define AGREEMENT	0.1
/* Two calls are alike if their costs differ by up to this share. */
#define ALIKE		0.1
/* A part may be a call's whole body if the rest is below this share of the typical call. */
#define SMALL_REST	0.25

/* The median, or NAN. @event may be -1. */
double slow_typical(const struct row *r, int event)
{
	if (event < 0 || !r->measures[event].measured || r->measures[event].p50 == NONE)
		return NAN;
	return r->measures[event].p50;
}

/* A typical call waits only if most calls do. Otherwise this is NAN. */
double slow_typical_wait(const struct row *r)
{
	const struct off_cpu *off = &r->off_cpu;

	return off->calls > r->calls / 2 ? (double)off->sum / off->calls : NAN;
}

/* What the call cost beyond a typical one, or 0 if that is ordinary. */
static double extra_cost(const struct profile *p, const struct row *r, size_t event, json_t *call)
{
	double cost = call_cost(call, row_event(p, r, event)), typical = slow_typical(r, event);

	return cost >= STANDS_OUT * typical ? cost - typical : 0;
}

/* The same for its wait. */
static double extra_wait(const struct row *r, json_t *call)
{
	double wait = call_number(call, "off_cpu"), typical = fmax(slow_typical_wait(r), 0);

	return wait >= STANDS_OUT * typical ? wait - typical : 0;
}

/* How far a call stands out, or 0. A nanosecond of waiting weighs as much as one count. */
double slow_excess(const struct profile *p, const struct row *r, size_t event, json_t *call)
{
	if (r->calls < MIN_CALLS)
		return 0;
	return fmax(extra_cost(p, r, event, call), extra_wait(r, call));
}

/*
 * What a part costs in a typical call of @r, from its @mean over all calls of @r. The slow calls
 * have raised the row's mean above its median, and the part's mean by its share of that.
 * The slow @call, in which the part took @cost, shows how large that share is.
 */
static double without_slow_calls(const struct profile *p, const struct row *r, size_t event,
				 json_t *call, double cost, double mean)
{
	double row_mean = row_per(r, event, r->calls);
	double raised = fmax(row_mean - slow_typical(r, event), 0);
	double share = (cost - mean) / (call_cost(call, row_event(p, r, event)) - row_mean);

	return fmax(mean - fmin(fmax(share, 0), 1) * raised, 0);
}

/* Whether @path of another row extends a path of @r. */
static bool is_below(const struct profile *p, const struct path *path, const struct row *r)
{
	struct link link;

	return paths_get(p->shape, path->id, &link) &&
	       paths_lead_through(p->shape, link.parent, r->name);
}

/*
 * What @part of the slow @call costs in a typical call of @r, or NAN. @inner is its row.
 * Several calls may differ in length, so only their mean adds up to their total.
 */
static double typical_part(const struct profile *p, const struct row *r, size_t event,
			   json_t *call, const struct slow_part *part, const struct row *inner)
{
	double scale, per_call, by_median, by_mean, below = 0, sum = 0;

	if (!inner || inner->latency != r->latency)
		return NAN;
	/* From the recorded calls of @inner to those in one call of @r. */
	scale = (double)inner->sample / r->calls / r->sample;
	if (!r->has_paths || !inner->has_paths) {
		double calls = inner->calls * scale;

		/* Only a row's own stages are known to run nowhere else. */
		if (!inner->stage || !same(inner->region, r->region))
			calls = fmin(calls, part->calls);
		if (round(calls) > 1)
			return without_slow_calls(p, r, event, call, part->cost,
						  calls * row_per(inner, event, inner->calls));
		return round(calls) * slow_typical(inner, event);
	}

	for (size_t i = 0; i < inner->nr_paths; i++) {
		const struct path *path = &inner->paths[i];

		if (is_below(p, path, r)) {
			below += path->calls;
			sum += path->sums[event];
		}
	}
	per_call = round(below * scale);
	by_median = per_call * slow_typical(inner, event);
	by_mean = without_slow_calls(p, r, event, call, part->cost, sum * scale);
	if (per_call > 1)
		return by_mean;
	if (!per_call || below >= MOST_CALLS * inner->calls)
		return by_median;

	/* The median is the more exact, but it is also of the calls that had other callers. */
	return fabs(by_median - by_mean) <= AGREEMENT * slow_typical(r, event) ? by_median :
										 by_mean;
}

/* The row of @item, which is a part of a call of @r, or NULL. */
const struct row *slow_part_row(const struct profile *p, const struct row *r, json_t *item)
{
	struct row like = {
		.name = (char *)dict_text(item, "name"),
		.core_type = r->core_type,
		.latency = r->latency,
	};

	return profile_find(p, &like);
}

/*
 * Whether @item, a part of the call @outer, accounts for @call of the part's row @r. Each row
 * keeps its own choice from many alike calls, so this compares costs and not times.
 */
bool slow_accounts_for(const struct profile *p, const struct row *r, size_t event, json_t *call,
		       json_t *outer, json_t *item)
{
	double cost = call_cost(call, row_event(p, r, event));
	double others = (call_number(item, "calls") - 1) * slow_typical(r, event);
	s64 result = call_return(call);

	/* An error may be the reason, so it must stay in sight. */
	if (result < 0 && result >= -MAX_ERRNO && result != call_return(outer))
		return false;
	return fabs(call_cost(item, row_event(p, r, event)) - others - cost) <= ALIKE * cost &&
	       call_number(outer, "off_cpu") >= (1 - ALIKE) * call_number(call, "off_cpu");
}

/* The stage that a part is, or NULL. @inner is its row, which the file may lack. */
static const char *stage_of(const struct row *inner, const char *name)
{
	const char *dot = strrchr(name, '.');

	if (inner)
		return inner->stage;
	/* The name of a function or of an instance may have a dot of its own. */
	if (!dot || strchr(name, ':') || after(name, PROBE_PREFIX))
		return NULL;
	return dot + 1;
}

static void find_grown(struct slow_finding *f, const struct profile *p, const struct row *r,
		       size_t event, json_t *call)
{
	double extra = extra_cost(p, r, event, call), callee = INFINITY, stage = INFINITY;
	json_t *item;
	size_t i;

	json_array_foreach(extra ? json_object_get(call, "inner") : NULL, i, item) {
		struct slow_part part = {
			.name = dict_text(item, "name"),
			.calls = call_number(item, "calls"),
			.cost = call_cost(item, row_event(p, r, event)),
		};
		const struct row *inner = slow_part_row(p, r, item);
		const char *stage_name = stage_of(inner, part.name);
		double growth, rest;

		if (!(part.cost >= NOTABLE_SHARE * extra))
			continue;
		part.typical = typical_part(p, r, event, call, &part, inner);
		rest = call_cost(call, row_event(p, r, event)) - part.cost;
		if (isnan(part.typical) && rest < SMALL_REST * slow_typical(r, event))
			continue;
		/* No part of a typical call costs more than the whole. */
		if (part.typical > slow_typical(r, event))
			part.typical = slow_typical(r, event);
		growth = part.cost - fmin(part.typical, slow_typical(r, event));
		if (growth < NOTABLE_SHARE * extra)
			continue;
		f->grown = xgrow(f->grown, f->nr_grown, sizeof(*f->grown));
		f->grown[f->nr_grown++] = part;

		/* Parts that each have most of the growth are nested. The cheapest is innermost. */
		if (growth <= MAIN_SHARE * extra)
			continue;
		if (stage_name && part.cost <= stage) {
			stage = part.cost;
			f->stage = stage_name;
		} else if (!stage_name && part.cost <= callee) {
			callee = part.cost;
			f->callee = part.name;
		}
	}
}

/* Whether nearly all waiting of @r was in the function @inner. Only its whole row has waits. */
static bool has_the_waits(const struct profile *p, const struct row *r, const struct row *inner)
{
	for (size_t i = 0; i < inner->nr_paths; i++)
		if (inner->paths[i].calls && !is_below(p, &inner->paths[i], r))
			return false;
	return inner->nr_paths && inner->off_cpu.sum >= MOST_WAITING * r->off_cpu.sum;
}

/* A part has no wait of its own, but its row tells whether it ever waited so long. */
static void place_wait(struct slow_finding *f, const struct profile *p, const struct row *r,
		       json_t *call)
{
	double most = MAIN_SHARE * call_number(call, "off_cpu");
	size_t nr_stages = 0, i;
	json_t *item;

	json_array_foreach(json_object_get(call, "inner"), i, item) {
		const struct row *inner = slow_part_row(p, r, item);

		/* The maximum may be only a bound, from before the recording. */
		if (!inner || fmin(inner->off_cpu.max, inner->off_cpu.sum) <= most)
			continue;
		if (inner->stage)
			f->waited_in = nr_stages++ ? NULL : inner->stage;
		else if (f->nr_sleepers < MAX_SLEEPERS && has_the_waits(p, r, inner))
			f->sleepers[f->nr_sleepers++] = inner->name;
	}

	/* To sleep has a cost, so it is no news that the same parts grew. */
	if (f->nr_sleepers || same(f->stage, f->waited_in))
		f->stage = NULL;
	if (f->nr_sleepers)
		f->callee = NULL;
}

static int instructions_event(const struct profile *p)
{
	for (size_t e = 0; e < p->nr_events; e++)
		if (event_is(p->events[e], "instructions"))
			return e;
	return -1;
}

static bool ran_same_instructions(const struct profile *p, const struct row *r, size_t event,
				  json_t *call)
{
	int e = instructions_event(p);

	return e >= 0 && event_is(row_event(p, r, event), "cycles") &&
	       call_cost(call, p->events[e]) <= SAME_WORK * slow_typical(r, e);
}

/* Whether the call grew by no more than a tick. Other events stand in for instructions. */
static bool fits_a_tick(const struct profile *p, const struct row *r, size_t event, json_t *call)
{
	int e = instructions_event(p);

	if (e < 0)
		return extra_cost(p, r, event, call) <= TICK;
	return call_cost(call, p->events[e]) - slow_typical(r, e) <= TICK;
}

/* The caller frees the finding's @grown. */
struct slow_finding slow_judge(const struct profile *p, const struct row *r, size_t event,
			       json_t *call)
{
	struct slow_finding f = { r->calls < MIN_CALLS ? SLOW_TOO_FEW : SLOW_ORDINARY };
	double extra = extra_cost(p, r, event, call), ops = (double)r->ops / fmax(r->calls, 1);

	if (!slow_excess(p, r, event, call))
		return f;
	f.interrupted = json_is_true(json_object_get(call, "interrupted"));
	find_grown(&f, p, r, event, call);

	if (extra_wait(r, call) > MAIN_SHARE * extra)
		f.cause = SLOW_WAITED;
	else if (ran_same_instructions(p, r, event, call))
		f.cause = SLOW_IPC;
	else if (ops && (call_number(call, "ops") / ops - 1) * slow_typical(r, event) >
			MAIN_SHARE * extra)
		f.cause = SLOW_OPERATIONS;
	else if (f.interrupted && fits_a_tick(p, r, event, call))
		f.cause = SLOW_INTERRUPTED;
	else if (f.callee || f.stage)
		f.cause = SLOW_PART;
	else
		f.cause = SLOW_ELSEWHERE;
	if (f.cause == SLOW_WAITED)
		place_wait(&f, p, r, call);
	return f;
}
