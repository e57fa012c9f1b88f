// SPDX-License-Identifier: GPL-2.0
/* Pair up the rows of two sides. */
#include <math.h>
#include <stdlib.h>

#include "dict.h"
#include "model/instances.h"
#include "model/tree.h"
#include "stats/drops.h"
#include "stats/regions.h"
#include "stats/sides.h"
#include "stats/waits.h"

/* A self is not judged if more than this share of its direct calls went unmeasured. */
#define UNMEASURED_SHARE	0.01

/* A callee is compared if it has this share of its root's cost, on either side. */
#define CALLEE_SHARE	0.01

/* One row in each file of a side. */
struct rows {
	const struct runs *runs;
	const struct row **list;	/* NULL where a file has no span of it */
	json_t *indexes;		/* index_callees() of each file */
	const struct row *first;	/* that has calls, or NULL */
	const struct profile *file;	/* of @first, or else the side's first */
	json_t *callees;		/* the index of @file */
	bool has_spans, lacks_ops;
	struct waits waits;
};

struct pair {
	struct rows old, new;
	const struct row *named;	/* the one that gives the comparison its name */
};

static struct side region_side(const struct rows *rows, const char *event, bool per_call,
			       enum cost cost)
{
	struct side side = { .nr_files = rows->runs->nr };

	for (size_t i = 0; i < rows->runs->nr; i++) {
		const struct profile *p = rows->runs->files[i];
		const struct row *r = rows->list[i];
		int e = r && r->calls ? row_find_event(p, r, event) : -1;
		struct run run;

		if (e < 0 || (cost == COST_SELF ? row_self(r, e) : row_sum(r, e)) == NONE)
			continue;
		run = run_of_row(p, r, e, per_call, cost);
		/* The histogram still has the waits, which would fill its tail. */
		if (cost == COST_ON_CPU && waits_beyond_chance(r))
			run.measure = NULL;
		run_add(&side, run);
	}
	return side;
}

static void count_drops(struct drops *drops, const struct rows *rows)
{
	for (size_t i = 0; i < rows->runs->nr; i++)
		if (rows->list[i])
			drops_add(drops, rows->list[i]);
}

/* Whether its "time" left the waiting out, as in files that follow but have no "off_cpu". */
static bool time_was_on_cpu(const struct rows *rows)
{
	return rows->first && rows->first->follow && rows->first->off_cpu.unknown;
}

/*
 * One preemption can outlast all the other calls together. So if waits are no more
 * than chance, "time" is compared without them, and waits.c alone judges them.
 */
static enum cost cost_to_compare(const struct pair *pair, const char *event, bool self)
{
	if (self)
		return COST_SELF;
	if (!event_is(event, "time"))
		return COST_WHOLE;
	if (time_was_on_cpu(&pair->old) || time_was_on_cpu(&pair->new))
		return COST_ON_CPU;
	if (pair->old.waits.beyond_chance || pair->new.waits.beyond_chance)
		return COST_WHOLE;
	return COST_ON_CPU;
}

/* The root that @r was recorded below, or NULL if it has none or a GLOB has left that out. */
static const struct row *root_of(const struct profile *p, const struct row *r)
{
	return r->below ? profile_find_region(p, r->below, r->core_type) : NULL;
}

/* Takes ownership of @name. */
static struct comparison *add(struct comparisons *all, const struct pair *pair, char *name,
			      const char *event, bool self)
{
	bool per_call = pair->old.lacks_ops || pair->new.lacks_ops;
	enum cost cost = cost_to_compare(pair, event, self);
	struct side old = region_side(&pair->old, event, per_call, cost);
	struct side new = region_side(&pair->new, event, per_call, cost);
	struct comparison *c = sides_compare(all, name, event, old, new, false);

	c->per_call = per_call;
	c->is_self = self;
	c->is_callee = root_of(pair->old.file, pair->named);
	c->hides_load = pair->named->latency || row_function(pair->named);
	count_drops(&c->drops[OLD], &pair->old);
	count_drops(&c->drops[NEW], &pair->new);
	c->waits[OLD] = pair->old.waits;
	c->waits[NEW] = pair->new.waits;
	return c;
}

static double per_byte(const struct rows *rows, const char *event)
{
	double sum = 0, bytes = 0;

	for (size_t i = 0; i < rows->runs->nr; i++) {
		const struct row *r = rows->list[i];
		int e = r ? row_find_event(rows->runs->files[i], r, event) : -1;

		if (e < 0 || row_sum(r, e) == NONE)
			continue;
		sum += row_sum(r, e);
		bytes += r->bytes;
	}
	return bytes > 0 ? sum / bytes : NAN;
}

static char *label_or_null(const struct row *r)
{
	return r ? row_label(r) : NULL;
}

/* The allocated label of the row that made @c's calls of @r. NULL if there is none, or no call. */
static char *caller_label(const struct row *r, const struct caller *c)
{
	struct row caller = { .name = c->name, .core_type = r->core_type };

	return c->name && c->calls > 0 ? row_label(&caller) : NULL;
}

/* By a function's label, and then by the position of each row that it called: the calls. */
static json_t *index_callees(const struct profile *p)
{
	json_t *index = json_object();

	for (struct row *r = p->rows; r != rows_end(p); r++) {
		for (size_t i = 0; i < r->nr_callers; i++) {
			char *label = caller_label(r, &r->callers[i]);

			if (label)
				dict_set(dict_child(index, label), id_key(r - p->rows).s,
					 json_integer(r->callers[i].calls));
			free(label);
		}
	}
	return index;
}

/* The calls that @label made to attached functions. Sets *@unlike if @other lacks one of those. */
static double direct_calls(const struct rows *rows, const char *label, const struct profile *other,
			   bool *unlike)
{
	const char *position;
	double calls = 0;
	json_t *count;

	json_object_foreach(json_object_get(rows->callees, label), position, count) {
		const struct row *there = profile_find(other, &rows->file->rows[atoll(position)]);

		calls += json_integer_value(count);
		*unlike |= !there || !there->enabled;
	}
	return calls;
}

/* A self also moves with what is attached, and with how well its inner calls were measured. */
static enum reason self_caveat(const struct pair *pair, const struct comparison *c)
{
	const struct profile *old = pair->old.file, *new = pair->new.file;
	const struct row *a = profile_find(old, pair->named), *b = profile_find(new, pair->named);
	double old_calls, new_calls, error;
	bool unlike = false;

	if (!a || !b)
		return REASON_NONE;
	old_calls = direct_calls(&pair->old, c->parent, new, &unlike);
	new_calls = direct_calls(&pair->new, c->parent, old, &unlike);
	if (unlike)
		return REASON_OTHER_CALLEES;
	if (a->unmeasured_calls > UNMEASURED_SHARE * old_calls ||
	    b->unmeasured_calls > UNMEASURED_SHARE * new_calls)
		return REASON_UNMEASURED_CALLS;
	error = tree_error_per_call(c->event) *
		fabs(new_calls / (c->per_call ? b->calls : b->ops) -
		     old_calls / (c->per_call ? a->calls : a->ops));
	if (fabs(c->found.estimate.new - c->found.estimate.old) <= error)
		return REASON_INNER_CALLS;
	return REASON_NONE;
}

static json_t *caller_labels(const struct row *r)
{
	json_t *labels = json_object();

	for (size_t i = 0; i < r->nr_callers; i++) {
		char *label = caller_label(r, &r->callers[i]);

		if (label)
			dict_mark(labels, label);
		free(label);
	}
	return labels;
}

static bool has_callees(const struct row *r, int e)
{
	return r->inner_calls > 0 || row_self(r, e) != row_sum(r, e);
}

/* Follow @whole, the comparison of an attached function, with one of its own cost. */
static void compare_self(struct comparisons *all, const struct pair *pair, struct comparison *whole)
{
	const struct row *old = pair->old.first, *new = pair->new.first;
	int old_e = row_find_event(pair->old.file, old, whole->event);
	int new_e = row_find_event(pair->new.file, new, whole->event);
	struct comparison *c;

	if (old_e < 0 || new_e < 0 || row_self(old, old_e) == NONE || row_self(new, new_e) == NONE)
		return;
	whole->callers = caller_labels(new);
	whole->is_own_cost = !has_callees(old, old_e) && !has_callees(new, new_e);
	if (whole->is_own_cost)
		return;
	c = add(all, pair, xasprintf("%s (self)", whole->name), whole->event, true);
	c->parent = row_label(pair->named);
	c->callers = caller_labels(new);
	c->is_own_cost = true;
	c->caveat = self_caveat(pair, c);
}

static bool all_dropped(const struct rows *rows)
{
	return rows->has_spans && !rows->first;
}

static void compare_event(struct comparisons *all, const struct pair *pair, const char *event)
{
	const struct profile *old = pair->old.file, *new = pair->new.file;
	const struct row *r = pair->named;
	struct comparison *c;

	if (!comparison_is_wanted(all, event))
		return;
	c = add(all, pair, row_label(r), event, false);
	c->is_total = r->total;
	c->latency = r->latency;
	c->old_per_byte = per_byte(&pair->old, event);
	c->new_per_byte = per_byte(&pair->new, event);
	c->total = label_or_null(instances_find_total(new, r));
	if (r->stage && instances_find_all(old, r))
		c->parent = label_or_null(instances_find_whole(old, r));
	else if (r->stage)
		c->parent = label_or_null(instances_find_whole(new, r));
	if (all_dropped(&pair->old) || all_dropped(&pair->new))
		c->found.reason = REASON_ALL_DROPPED;
	else if (!pair->old.first)
		comparison_mark_added(c);
	else if (pair->new.first && pair->new.first->has_callers)
		compare_self(all, pair, c);
}

static void compare_pair(struct comparisons *all, const struct pair *pair)
{
	const struct profile *old = pair->old.file, *new = pair->new.file;

	if (pair->named->latency) {
		compare_event(all, pair, LATENCY_EVENT);
		return;
	}
	for (size_t e = 0; e < old->nr_events; e++)
		compare_event(all, pair, old->events[e]);
	for (size_t e = 0; e < new->nr_events; e++)
		if (profile_event(old, new->events[e]) < 0)
			compare_event(all, pair, new->events[e]);
}

/* Add a line for the row's waiting, if that has grown. @like is a tested line of the row. */
static void compare_waits(struct comparisons *all, const struct pair *pair, size_t like)
{
	const struct row * const *rows[NR_SIDES] = { pair->old.list, pair->new.list };
	const struct runs *runs[NR_SIDES] = { pair->old.runs, pair->new.runs };
	struct finding found = waits_judge(&all->list[like], runs, rows, all->margin);
	const struct comparison *first;
	struct comparison *c;

	if (!found.reason)
		return;
	c = add(all, pair, row_label(pair->named), WAIT_EVENT, false);
	first = &all->list[like];
	c->per_call = true;
	c->is_total = first->is_total;
	c->parent = xstrdup(first->parent);
	c->total = xstrdup(first->total);
	c->callers = json_incref(first->callers);
	c->nr_old = first->nr_old;
	c->nr_new = first->nr_new;
	for (int side = OLD; side <= NEW; side++) {
		c->load[side] = first->load[side];
		c->load[side].call_cost = NAN;
		c->load[side].op_cost = NAN;
	}
	c->found = found;
}

static bool has_spans(const struct row *r)
{
	return r && r->kind == ROW_REGION && (r->calls || row_dropped(r));
}

/* Until a region has instances, its own row is all of it, and stands in for its total. */
static const struct row *find_busy(const struct profile *p, const struct row *like)
{
	const struct row *r = profile_find(p, like);

	if (!r && row_is_all(like))
		r = instances_find_own(p, like);
	return has_spans(r) ? r : NULL;
}

static void find_rows(struct rows *rows, const struct row *like)
{
	size_t file = 0;

	*rows = (struct rows){ rows->runs, rows->list, rows->indexes };
	for (size_t i = 0; i < rows->runs->nr; i++) {
		const struct row *r = find_busy(rows->runs->files[i], like);

		rows->list[i] = r;
		rows->has_spans |= !!r;
		if (!r || !r->calls)
			continue;
		rows->lacks_ops |= !r->ops;
		if (!rows->first) {
			rows->first = r;
			file = i;
		}
	}
	rows->file = rows->runs->files[file];
	rows->callees = json_array_get(rows->indexes, file);
}

/* Which rare callees are found at all differs from run to run, so they say nothing. */
static bool is_negligible(const struct rows *rows)
{
	const struct row *r = rows->first, *root = r ? root_of(rows->file, r) : NULL;

	if (!root)
		return !rows->has_spans;
	return (double)row_sum(r, 0) * r->sample < CALLEE_SHARE * row_sum(root, 0) * root->sample;
}

/* Put the calls made since the old snapshot in place of the new one's. Returns whether it did. */
static bool use_since(struct pair *pair, const struct profile *since)
{
	const struct row *added = since && pair->old.first ? find_busy(since, pair->named) : NULL;

	/* A total that restarted has kept some parts, so it too would be diluted. */
	if (!added || (added->restarts && !added->total))
		return false;
	pair->new.list[0] = added;
	pair->new.first = added->calls ? added : NULL;
	pair->new.lacks_ops = added->calls && !added->ops;
	return true;
}

static void compare_row(struct comparisons *all, struct pair *pair, const struct profile *since,
			const struct row *r)
{
	size_t first = all->nr;
	bool is_since;

	pair->named = r;
	find_rows(&pair->old, r);
	find_rows(&pair->new, r);
	if (is_negligible(&pair->old) && is_negligible(&pair->new))
		return;
	/* An own row that stands in for a total is compared under the total's name. */
	if (!r->parent &&
	    !instances_find_all(pair->old.file, r) != !instances_find_all(pair->new.file, r))
		return;
	is_since = use_since(pair, since);
	pair->old.waits = waits_of(pair->old.list, pair->old.runs->nr);
	pair->new.waits = waits_of(pair->new.list, pair->new.runs->nr);
	compare_pair(all, pair);
	for (size_t i = first; i < all->nr; i++) {
		if (!all->list[i].tested)
			continue;
		compare_waits(all, pair, i);
		break;
	}
	for (size_t i = first; is_since && i < all->nr; i++)
		if (all->list[i].found.verdict == VERDICT_INCONCLUSIVE)
			all->list[i].found.reason = REASON_SINCE;
}

/* The regions of all the files, each once, and without counts. */
static struct profile *all_regions(const struct runs *old, const struct runs *new)
{
	struct profile *rows = profile_new_like(old->files[0]);

	for_each_file(p, old)
		for (struct row *r = (*p)->rows; r != rows_end(*p); r++)
			if ((has_spans(r) || r->total) && !profile_find(rows, r))
				profile_add(rows, profile_find(new->files[0], r) ?: r);
	for_each_file(p, new)
		for (struct row *r = (*p)->rows; r != rows_end(*p); r++)
			if (r->kind == ROW_REGION && !profile_find(rows, r))
				profile_add(rows, r);
	instances_order(rows);
	return rows;
}

static struct rows rows_new(const struct runs *runs)
{
	struct rows rows = { runs, xcalloc(runs->nr, sizeof(*rows.list)), json_array() };

	for_each_file(p, runs)
		list_push(rows.indexes, index_callees(*p));
	return rows;
}

static void rows_free(struct rows *rows)
{
	free(rows->list);
	json_decref(rows->indexes);
}

/* If @new is a later snapshot of @old's records, @since is what it added; otherwise NULL. */
void regions_compare(struct comparisons *all, const struct runs *old, const struct runs *new,
		     const struct profile *since)
{
	struct profile *rows = all_regions(old, new);
	struct pair pair = { rows_new(old), rows_new(new) };

	for (struct row *r = rows->rows; r != rows_end(rows); r++)
		compare_row(all, &pair, since, r);
	rows_free(&pair.old);
	rows_free(&pair.new);
	profile_free(rows);
}
