// SPDX-License-Identifier: GPL-2.0
/* Pair up what is to be compared, and estimate each change. */
#include <math.h>
#include <stdlib.h>

#include "model/instances.h"
#include "model/save.h"
#include "model/tree.h"
#include "stats/compare.h"

/* Longer recordings are cut into this many batches, which are closer to independent. */
#define MAX_UNITS	64

/* A self is not judged if more than this share of its direct calls went unmeasured. */
#define UNMEASURED_SHARE	0.01

/* One side of a comparison. @whole is NAN if it was not measured. */
struct side {
	double whole;
	struct sample sample;
};

static bool wanted(const struct comparisons *all, const char *event)
{
	return !all->events || json_object_get(all->events, event);
}

/* Takes ownership of @name. */
static struct comparison *add(struct comparisons *all, char *name, const char *event,
			      struct side old, struct side new, bool paired)
{
	struct comparison *c;

	all->list = xgrow(all->list, all->nr, sizeof(*c));
	c = &all->list[all->nr++];
	c->name = name;
	c->event = event;
	c->old_per_byte = NAN;
	c->new_per_byte = NAN;
	c->nr_old = old.sample.nr;
	c->nr_new = new.sample.nr;
	c->estimate = (struct estimate){
		old.whole, new.whole, .relative = old.whole > 0, .error = NAN, .p = NAN,
	};
	c->verdict = VERDICT_INCONCLUSIVE;
	if (isnan(old.whole) || isnan(new.whole)) {
		c->verdict = VERDICT_UNMEASURED;
		c->remark = !isnan(old.whole) ? "not measured in the new" :
			    !isnan(new.whole) ? "not measured in the old" : "not measured";
	} else if (c->nr_old < MIN_UNITS || c->nr_new < MIN_UNITS) {
		c->remark = c->nr_old && c->nr_new ? "fewer than 5 intervals or rounds" :
						     "no intervals";
	} else {
		c->tested = true;
		stats_estimate(&c->estimate, &all->drift, old.sample, new.sample, paired);
	}
	return c;
}

static void mark_added(struct comparison *c)
{
	if (!isnan(c->estimate.new)) {
		c->verdict = VERDICT_ADDED;
		c->remark = NULL;
	}
}

/* The cost in each interval that has any work; @values has room for MAX_UNITS. */
static size_t batch(double *values, const s64 *sums, const s64 *divisors, size_t nr_intervals)
{
	size_t busy = 0, seen = 0, nr = 0, units;
	double sum = 0, divisor = 0;

	for (size_t i = 0; i < nr_intervals; i++)
		busy += divisors[i] > 0;
	units = busy < MAX_UNITS ? busy : MAX_UNITS;
	for (size_t i = 0; i < nr_intervals; i++) {
		/* An idle interval's calls can have a cost; it goes to the next operations. */
		sum += sums[i];
		divisor += divisors[i];
		if (!divisors[i] || ++seen * units < (nr + 1) * busy)
			continue;
		values[nr++] = sum / divisor;
		sum = 0;
		divisor = 0;
	}
	return nr;
}

static struct side region_side(const struct profile *p, const struct row *r, const char *event,
			       bool per_call, double *values)
{
	int e = r ? row_find_event(p, r, event) : -1;
	struct side side = { NAN, { values, 0 } };

	if (e >= 0)
		side.whole = row_per(r, e, per_call ? r->calls : r->ops);
	if (!isnan(side.whole) && r->call_series)
		side.sample.nr = batch(values, r->measures[e].series,
				       per_call ? r->call_series : r->op_series, p->nr_intervals);
	return side;
}

static double per_byte(const struct profile *p, const struct row *r, const char *event)
{
	int e = r ? row_find_event(p, r, event) : -1;

	return e < 0 ? NAN : row_per(r, e, r->bytes);
}

static char *label_or_null(const struct row *r)
{
	return r ? row_label(r) : NULL;
}

struct pair {
	const struct profile *old_profile, *new_profile;
	const struct row *old, *new;	/* NULL if there were no calls */
	const struct row *named;	/* the one that gives the comparison its name */
};

static struct side self_side(const struct profile *p, const struct row *r, int e, bool per_call,
			     double *values)
{
	struct side side = { (double)row_self(r, e) / (per_call ? r->calls : r->ops), { values } };

	if (r->measures[e].self_series)
		side.sample.nr = batch(values, r->measures[e].self_series,
				       per_call ? r->call_series : r->op_series, p->nr_intervals);
	return side;
}

/* The calls that @r made to attached functions. Sets *@unlike if @other lacks one of those. */
static double direct_calls(const struct profile *p, const struct row *r,
			   const struct profile *other, bool *unlike)
{
	double calls = 0;

	for (struct row *callee = p->rows; callee != rows_end(p); callee++) {
		for (size_t i = 0; i < callee->nr_callers; i++) {
			const struct caller *c = &callee->callers[i];
			const struct row *there;

			if (c->calls <= 0 || !same(c->name, r->name) ||
			    !same(callee->core_type, r->core_type))
				continue;
			calls += c->calls;
			there = profile_find(other, callee);
			*unlike |= !there || !there->enabled;
		}
	}
	return calls;
}

/* A self also moves with what is attached, and with how well its inner calls were measured. */
static const char *self_caveat(const struct pair *pair, const struct comparison *c)
{
	const struct profile *old = pair->old_profile, *new = pair->new_profile;
	const struct row *a = profile_find(old, pair->named), *b = profile_find(new, pair->named);
	double old_calls, new_calls, error;
	bool unlike = false;

	if (!a || !b)
		return NULL;
	old_calls = direct_calls(old, a, new, &unlike);
	new_calls = direct_calls(new, b, old, &unlike);
	if (unlike)
		return "other callees were attached";
	if (a->unmeasured_calls > UNMEASURED_SHARE * old_calls ||
	    b->unmeasured_calls > UNMEASURED_SHARE * new_calls)
		return "it includes unmeasured calls";
	error = tree_error_per_call(c->event) *
		fabs(new_calls / (c->per_call ? b->calls : b->ops) -
		     old_calls / (c->per_call ? a->calls : a->ops));
	if (fabs(c->estimate.new - c->estimate.old) <= error)
		return "the change in inner calls can do this";
	return NULL;
}

static json_t *caller_labels(const struct row *r)
{
	json_t *labels = must(json_object());

	for (size_t i = 0; i < r->nr_callers; i++) {
		struct row caller = { .name = r->callers[i].name, .core_type = r->core_type };
		char *label = caller.name && r->callers[i].calls > 0 ? row_label(&caller) : NULL;

		if (label)
			save_set(labels, label, json_true());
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
	int old_e = row_find_event(pair->old_profile, pair->old, whole->event);
	int new_e = row_find_event(pair->new_profile, pair->new, whole->event);
	double a[MAX_UNITS], b[MAX_UNITS];
	bool per_call = whole->per_call;
	struct comparison *c;

	if (old_e < 0 || new_e < 0 || row_self(pair->old, old_e) == NONE ||
	    row_self(pair->new, new_e) == NONE)
		return;
	whole->callers = caller_labels(pair->new);
	whole->is_own_cost = !has_callees(pair->old, old_e) && !has_callees(pair->new, new_e);
	if (whole->is_own_cost)
		return;
	c = add(all, xasprintf("%s (self)", whole->name), whole->event,
		self_side(pair->old_profile, pair->old, old_e, per_call, a),
		self_side(pair->new_profile, pair->new, new_e, per_call, b), false);
	c->parent = row_label(pair->named);
	c->callers = caller_labels(pair->new);
	c->per_call = per_call;
	c->is_self = true;
	c->is_own_cost = true;
	c->caveat = self_caveat(pair, c);
}

static void compare_event(struct comparisons *all, const struct pair *pair, const char *event)
{
	bool per_call = (pair->old && !pair->old->ops) || (pair->new && !pair->new->ops);
	const struct profile *old = pair->old_profile, *new = pair->new_profile;
	const struct row *r = pair->named;
	double a[MAX_UNITS], b[MAX_UNITS];
	struct comparison *c;

	if (!wanted(all, event))
		return;
	c = add(all, row_label(r), event, region_side(old, pair->old, event, per_call, a),
		region_side(new, pair->new, event, per_call, b), false);
	c->per_call = per_call;
	c->is_total = r->total;
	c->latency = r->latency;
	c->old_per_byte = per_byte(old, pair->old, event);
	c->new_per_byte = per_byte(new, pair->new, event);
	c->total = label_or_null(instances_find_total(new, r));
	if (r->stage && instances_find_all(old, r))
		c->parent = label_or_null(instances_find_whole(old, r));
	else if (r->stage)
		c->parent = label_or_null(instances_find_whole(new, r));
	if (!pair->old)
		mark_added(c);
	else if (pair->new && pair->new->has_callers)
		compare_self(all, pair, c);
}

static void compare_pair(struct comparisons *all, const struct pair *pair)
{
	const struct profile *old = pair->old_profile, *new = pair->new_profile;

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

/* Until a region has instances, its own row is all of it, and stands in for its total. */
static const struct row *find_busy(const struct profile *p, const struct row *like)
{
	const struct row *r = p ? profile_find(p, like) : NULL;

	if (p && !r && row_is_all(like))
		r = instances_find_own(p, like);
	return r && r->kind == ROW_REGION && r->calls ? r : NULL;
}

static void compare_row(struct comparisons *all, const struct profile *old,
			const struct profile *new, const struct profile *since, const struct row *r)
{
	struct pair pair = { old, new, find_busy(old, r), find_busy(new, r), r };
	const struct row *added = pair.old ? find_busy(since, r) : NULL;
	size_t first = all->nr;

	if (!pair.old && !pair.new)
		return;
	/* An own row that stands in for a total is compared under the total's name. */
	if (!r->parent && !instances_find_all(old, r) != !instances_find_all(new, r))
		return;
	/* A total that restarted has kept some parts, so it too would be diluted. */
	if (added && (!added->restarts || added->total))
		pair.new = added;
	compare_pair(all, &pair);
	for (size_t i = first; added && pair.new == added && i < all->nr; i++)
		if (all->list[i].verdict == VERDICT_INCONCLUSIVE)
			all->list[i].remark = "no intervals; new is the calls since old";
}

/* If @new is a later snapshot of @old's records, @since is what it added; otherwise NULL. */
void compare_regions(struct comparisons *all, const struct profile *old, const struct profile *new,
		     const struct profile *since)
{
	struct profile *rows = profile_new_like(old);	/* those of both files, each once */

	for (struct row *r = old->rows; r != rows_end(old); r++)
		if (r->kind == ROW_REGION && (r->calls || r->total))
			profile_add(rows, profile_find(new, r) ?: r);
	for (struct row *r = new->rows; r != rows_end(new); r++)
		if (r->kind == ROW_REGION && !profile_find(rows, r))
			profile_add(rows, r);
	instances_order(rows);
	for (struct row *r = rows->rows; r != rows_end(rows); r++)
		compare_row(all, old, new, since, r);
	profile_free(rows);
}

static struct side bench_side(const struct bench *b, const char *event)
{
	const struct bench_measure *m = b ? bench_measure(b, event) : NULL;

	return m ? (struct side){ m->median, { m->rounds, m->nr_rounds } } :
		   (struct side){ .whole = NAN };
}

static bool has_event(const struct bench *b, const char *event)
{
	for (size_t e = 0; b && e < b->nr_measures; e++)
		if (same(b->measures[e].event, event))
			return true;
	return false;
}

static void compare_bench_event(struct comparisons *all, const struct bench *old,
				const struct bench *new, const char *event, bool variants)
{
	struct side a = bench_side(old, event), b = bench_side(new, event);
	bool interleaved = variants && old->run == new->run && a.sample.nr == b.sample.nr;
	struct comparison *c;

	if (!wanted(all, event))
		return;
	c = add(all, bench_label(new ?: old), event, a, b, interleaved);
	c->is_bench = true;
	c->old_measure = old ? bench_measure(old, event) : NULL;
	c->new_measure = new ? bench_measure(new, event) : NULL;
	if (variants)
		c->baseline = old->variant;
	if (!old)
		mark_added(c);
}

static void compare_bench(struct comparisons *all, const struct bench *old,
			  const struct bench *new, bool variants)
{
	for (size_t e = 0; old && e < old->nr_measures; e++)
		compare_bench_event(all, old, new, old->measures[e].event, variants);
	for (size_t e = 0; new && e < new->nr_measures; e++)
		if (!has_event(old, new->measures[e].event))
			compare_bench_event(all, old, new, new->measures[e].event, variants);
}

/* Look up the benchmark of @p that has @name and @b's number of CPUs; if none, enter @b. */
static const struct bench *lookup(json_t *index, const struct profile *p, const char *name,
				  const struct bench *b, bool enter)
{
	char *key = xasprintf("%lld %s", b->cpus, name);
	json_t *position = json_object_get(index, key);

	if (!position && enter)
		save_set(index, key, json_integer(b - p->benches));
	free(key);
	return position ? &p->benches[json_integer_value(position)] : NULL;
}

static json_t *index_benches(const struct profile *p)
{
	json_t *index = must(json_object());

	for (struct bench *b = p->benches; b != benches_end(p); b++)
		lookup(index, p, b->name, b, true);
	return index;
}

/* A benchmark that failed has no events; its line stands for all of them. */
static void add_failure(struct comparisons *all, const struct bench *b)
{
	struct side none = { .whole = NAN };

	add(all, bench_label(b), "time", none, none, false)->remark = "the benchmark failed";
}

void compare_benches(struct comparisons *all, const struct profile *old, const struct profile *new)
{
	json_t *in_old = index_benches(old), *in_new = index_benches(new);

	for (struct bench *b = old->benches; b != benches_end(old); b++)
		if (b->cpus)
			compare_bench(all, b, lookup(in_new, new, b->name, b, false), false);
	for (struct bench *b = new->benches; b != benches_end(new); b++) {
		if (same(b->state, "failed"))
			add_failure(all, b);
		else if (b->cpus && !lookup(in_old, old, b->name, b, false))
			compare_bench(all, NULL, b, false);
	}
	json_decref(in_old);
	json_decref(in_new);
}

/* Each variant against the first of its group. */
void compare_variants(struct comparisons *all, const struct profile *p)
{
	json_t *firsts = must(json_object());

	for (struct bench *b = p->benches; b != benches_end(p); b++) {
		const struct bench *first;

		if (!b->variant || !b->cpus)
			continue;
		first = lookup(firsts, p, b->group, b, true);
		if (first)
			compare_bench(all, first, b, true);
	}
	json_decref(firsts);
}

void compare_free(struct comparisons *all)
{
	for (struct comparison *c = all->list; c != list_end(all); c++) {
		free(c->name);
		free(c->parent);
		free(c->total);
		json_decref(c->callers);
	}
	free(all->list);
	json_decref(all->events);
}
