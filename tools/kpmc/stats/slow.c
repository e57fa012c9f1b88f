// SPDX-License-Identifier: GPL-2.0
/* Find why a kept call was slow, by setting it beside the typical call of its row. */
#include <math.h>
#include <string.h>

#include "model/paths.h"
#include "model/slowest.h"
#include "stats/slow.h"

/* A call stands out if it has this many times the typical cost or wait. */
#define STANDS_OUT	2
/* With fewer calls, none is typical. */
#define MIN_CALLS	5
/* Up to this many times the typical instructions count as the same. */
#define SAME_WORK	1.25
/* A part is listed if it has this share of the call's extra cost, and blamed if it has that. */
#define NOTABLE_SHARE	0.1
#define MAIN_SHARE	0.5

/* The median, or NAN. @event may be -1. */
double slow_typical(const struct row *r, int event)
{
	if (event < 0 || !r->measures[event].measured || r->measures[event].p50 == NONE)
		return NAN;
	return r->measures[event].p50;
}

/* What the call cost beyond a typical one, or 0 if that is ordinary. */
static double extra_cost(const struct profile *p, const struct row *r, size_t event, json_t *call)
{
	double cost = call_cost(call, row_event(p, r, event)), typical = slow_typical(r, event);

	return cost >= STANDS_OUT * typical ? cost - typical : 0;
}

/* The same for its wait. A typical call waits only if most calls do. */
static double extra_wait(const struct row *r, json_t *call)
{
	const struct off_cpu *off = &r->off_cpu;
	double wait = call_number(call, "off_cpu"), typical = 0;

	if (off->calls > r->calls / 2)
		typical = (double)off->sum / off->calls;
	return wait >= STANDS_OUT * typical ? wait - typical : 0;
}

/* How far a call stands out, or 0. A nanosecond of waiting weighs as much as one count. */
double slow_excess(const struct profile *p, const struct row *r, size_t event, json_t *call)
{
	if (r->calls < MIN_CALLS)
		return 0;
	return fmax(extra_cost(p, r, event, call), extra_wait(r, call));
}

/* What the row @inner costs in a typical call of @r, or NAN. A slow call had @calls of it. */
static double typical_part(const struct profile *p, const struct row *r, const struct row *inner,
			   size_t event, s64 calls)
{
	double each, below = 0, sum = 0;

	if (!inner || inner->latency != r->latency)
		return NAN;
	each = slow_typical(inner, event);
	if (!r->has_paths || !inner->has_paths) {
		double ratio = (double)inner->calls * inner->sample / r->calls / r->sample;

		/* Only a row's own stages are known to run nowhere else. */
		if (!inner->stage || !same(inner->region, r->region))
			ratio = fmin(ratio, calls);
		return round(ratio) * each;
	}

	for (size_t i = 0; i < inner->nr_paths; i++) {
		const struct path *path = &inner->paths[i];
		struct link link;

		if (paths_get(p->shape, path->id, &link) &&
		    paths_lead_through(p->shape, link.parent, r->name)) {
			below += path->calls;
			sum += path->sums[event];
		}
	}
	/* The median is of all its calls, so it says little if many had other callers. */
	if (below && below < 0.9 * inner->calls)
		each = fmax(sum / below, 0);
	return round(below * inner->sample / r->calls / r->sample) * each;
}

/* The stage that a part is, or NULL. @inner is its row, which the file may lack. */
static const char *stage_of(const struct row *inner, const char *name)
{
	const char *dot = strrchr(name, '.');

	if (inner)
		return inner->stage;
	/* The name of a function or of an instance may have a dot of its own. */
	if (!dot || strchr(name, ':') || !strncmp(name, PROBE_PREFIX, strlen(PROBE_PREFIX)))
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
			.name = call_text(item, "name"),
			.calls = call_number(item, "calls"),
			.cost = call_cost(item, row_event(p, r, event)),
		};
		struct row like = {
			.name = (char *)part.name, .core_type = r->core_type, .latency = r->latency,
		};
		const struct row *inner = profile_find(p, &like);
		const char *stage_name = stage_of(inner, part.name);
		double growth;

		if (!(part.cost >= NOTABLE_SHARE * extra))
			continue;
		part.typical = typical_part(p, r, inner, event, part.calls);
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

static bool ran_same_instructions(const struct profile *p, const struct row *r, size_t event,
				  json_t *call)
{
	if (!event_is(row_event(p, r, event), "cycles"))
		return false;
	for (size_t e = 0; e < p->nr_events; e++)
		if (event_is(p->events[e], "instructions"))
			return call_cost(call, p->events[e]) <= SAME_WORK * slow_typical(r, e);
	return false;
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
	else if (f.callee || f.stage)
		f.cause = SLOW_PART;
	else
		f.cause = f.interrupted ? SLOW_INTERRUPTED : SLOW_ELSEWHERE;
	return f;
}
