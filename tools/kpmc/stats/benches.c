// SPDX-License-Identifier: GPL-2.0
/* Pair up benchmarks: those of two sides, or the variants of one. */
#include <math.h>
#include <stdlib.h>

#include "dict.h"
#include "stats/benches.h"
#include "stats/sides.h"

/* One benchmark in each file of a side. An entry is NULL if its file has no such result. */
struct results {
	const struct bench **list;
	size_t nr;
};

static const struct bench *first_result(struct results results)
{
	for (size_t i = 0; i < results.nr; i++)
		if (results.list[i])
			return results.list[i];
	return NULL;
}

static const struct bench_measure *measure_in(struct results results, size_t i, const char *event)
{
	return results.list[i] ? bench_measure(results.list[i], event) : NULL;
}

static struct bench_figures figures_of(struct results results, const char *event)
{
	struct bench_figures f = {};

	for (size_t i = 0; i < results.nr; i++) {
		const struct bench_measure *m = measure_in(results, i, event);

		if (!m)
			continue;
		f.median += m->median / results.nr;
		f.mean += m->mean / results.nr;
		f.has_rare_work |= bench_mean_disagrees(m);
		f.unsettled |= isnan(m->mean) && m->mean_ops > 0;
		f.too_short |= !m->mean_ops;
	}
	return f;
}

/* With @means, each run has its mean in place of its rounds. */
static struct side bench_side(struct results results, const char *event, bool means)
{
	struct side side = { .nr_files = results.nr };

	for (size_t i = 0; i < results.nr; i++) {
		const struct bench_measure *m = measure_in(results, i, event);

		if (m)
			run_add(&side, means ? run_of_bench(m->mean, &m->mean, 1) :
						run_of_bench(m->median, m->rounds, m->nr_rounds));
	}
	return side;
}

static bool has_event(const struct bench *b, const char *event)
{
	for (size_t e = 0; b && e < b->nr_measures; e++)
		if (same(b->measures[e].event, event))
			return true;
	return false;
}

static void compare_event(struct comparisons *all, struct results olds, struct results news,
			  const char *event, bool variants)
{
	const struct bench *old = first_result(olds), *new = first_result(news);
	struct bench_figures of_old = figures_of(olds, event), of_new = figures_of(news, event);
	/* One mean has no error to go by, but the means of several runs do. */
	bool means = olds.nr > 1 && !isnan(of_old.mean + of_new.mean) &&
		     (of_old.has_rare_work || of_new.has_rare_work);
	struct comparison *c;
	struct side a, b;
	bool interleaved;

	if (!comparison_is_wanted(all, event))
		return;
	a = bench_side(olds, event, means);
	b = bench_side(news, event, means);
	interleaved = variants && a.nr && b.nr && old->run == new->run && a.runs->nr == b.runs->nr;
	c = sides_compare(all, bench_label(new ?: old), event, a, b, interleaved);
	c->is_bench = true;
	c->bench[OLD] = of_old;
	c->bench[NEW] = of_new;
	if (variants)
		c->baseline = old->variant;
	if (!old)
		comparison_mark_added(c);
}

static void compare_bench(struct comparisons *all, struct results olds, struct results news,
			  bool variants)
{
	const struct bench *old = first_result(olds), *new = first_result(news);

	for (size_t e = 0; old && e < old->nr_measures; e++)
		compare_event(all, olds, news, old->measures[e].event, variants);
	for (size_t e = 0; new && e < new->nr_measures; e++)
		if (!has_event(old, new->measures[e].event))
			compare_event(all, olds, news, new->measures[e].event, variants);
}

/* Look up the benchmark of @p that has @name and @b's number of CPUs; if none, enter @b. */
static const struct bench *lookup(json_t *index, const struct profile *p, const char *name,
				  const struct bench *b, bool enter)
{
	char *key = xasprintf("%lld %s", b->cpus, name);
	json_t *position = json_object_get(index, key);

	if (!position && enter)
		dict_set(index, key, json_integer(b - p->benches));
	free(key);
	return position ? &p->benches[json_integer_value(position)] : NULL;
}

/* The benchmarks of one side, and the results of the one that was last found. */
struct catalog {
	const struct runs *runs;
	json_t *indexes;	/* one for each file */
	struct results found;
};

static struct catalog catalog_new(const struct runs *runs)
{
	struct catalog cat = {
		runs, json_array(), { xcalloc(runs->nr, sizeof(*cat.found.list)), runs->nr },
	};

	for_each_file(p, runs) {
		json_t *index = json_object();

		for (struct bench *b = (*p)->benches; b != benches_end(*p); b++)
			lookup(index, *p, b->name, b, true);
		list_push(cat.indexes, index);
	}
	return cat;
}

/* Returns the first of the results. */
static const struct bench *catalog_find(struct catalog *cat, const struct bench *like)
{
	for (size_t i = 0; i < cat->runs->nr; i++)
		cat->found.list[i] = lookup(json_array_get(cat->indexes, i), cat->runs->files[i],
					    like->name, like, false);
	return first_result(cat->found);
}

static void catalog_free(struct catalog *cat)
{
	json_decref(cat->indexes);
	free(cat->found.list);
}

/* Compare @b with its like, unless an earlier file has led to that already. */
static void compare_once(struct comparisons *all, struct catalog *old, struct catalog *new,
			 const struct bench *b)
{
	const struct bench *in_old = catalog_find(old, b), *in_new = catalog_find(new, b);

	if (b->cpus && b == (in_old ?: in_new))
		compare_bench(all, old->found, new->found, false);
}

/* A benchmark that failed has no events; its line stands for all of them. */
static void add_failure(struct comparisons *all, const struct bench *b)
{
	struct side none = {};
	struct comparison *c = sides_compare(all, bench_label(b), "time", none, none, false);

	c->found.reason = REASON_BENCH_FAILED;
}

void benches_compare(struct comparisons *all, const struct runs *old, const struct runs *new)
{
	struct catalog in_old = catalog_new(old), in_new = catalog_new(new);

	for_each_file(p, old)
		for (struct bench *b = (*p)->benches; b != benches_end(*p); b++)
			compare_once(all, &in_old, &in_new, b);
	for_each_file(p, new) {
		for (struct bench *b = (*p)->benches; b != benches_end(*p); b++) {
			if (same(b->state, "failed"))
				add_failure(all, b);
			else
				compare_once(all, &in_old, &in_new, b);
		}
	}
	catalog_free(&in_old);
	catalog_free(&in_new);
}

/* Each variant against the first of its group. */
void benches_compare_variants(struct comparisons *all, const struct profile *p)
{
	json_t *firsts = json_object();

	for (const struct bench *b = p->benches; b != benches_end(p); b++) {
		const struct bench *first;

		if (!b->variant || !b->cpus)
			continue;
		first = lookup(firsts, p, b->group, b, true);
		if (first)
			compare_bench(all, (struct results){ &first, 1 }, (struct results){ &b, 1 },
				      true);
	}
	json_decref(firsts);
}
