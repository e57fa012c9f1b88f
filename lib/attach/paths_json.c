// SPDX-License-Identifier: GPL-2.0
/*
 * The paths in the snapshot. A row's self, callers and inner calls are sums over its paths.
 */
#include <linux/slab.h>
#include <linux/sort.h>

#include "attach/paths_json.h"

/* A path's counts, added up over some CPUs. */
struct kpmc_path_total {
	const struct kpmc_path *path;
	struct kpmc_path_counts counts;
};

/* Where an outermost path began, unless that was in a task. */
static const char *kpmc_path_place(const struct kpmc_path *path)
{
	u32 context = upper_32_bits(path->key);

	if (path->parent)
		return NULL;
	if (path == path->owner->others)
		return "others";
	if (context & HARDIRQ_MASK)
		return "interrupt";
	return context & SOFTIRQ_OFFSET ? "softirq" : NULL;
}

void kpmc_paths_json_tree(struct kpmc_json *json)
{
	const struct kpmc_path *path;
	unsigned int i;

	kpmc_json_open(json, "paths", '[');
	for (i = 0; (path = kpmc_path_at(i)); i++) {
		/* Pairs with the release in kpmc_path_claim(). */
		if (!smp_load_acquire(&path->key) || !path->owner->name[0])
			continue;
		kpmc_json_open(json, NULL, '{');
		kpmc_json_u64(json, "id", path->id);
		kpmc_json_maybe(json, "parent", path->parent, path->parent ? path->parent->id : 0);
		kpmc_json_string(json, "name", path->owner->name);
		kpmc_json_string(json, "place", kpmc_path_place(path));
		kpmc_json_close(json, '}');
	}
	kpmc_json_close(json, ']');
}

static void kpmc_path_counts_add(struct kpmc_path_counts *to, const struct kpmc_path_counts *from,
				 unsigned int nr_events)
{
	unsigned int i;

	to->calls += READ_ONCE(from->calls);
	to->skipped += READ_ONCE(from->skipped);
	to->inner_calls += READ_ONCE(from->inner_calls);
	to->unmeasured += READ_ONCE(from->unmeasured);
	for (i = 0; i < nr_events; i++) {
		to->event[i].sum += READ_ONCE(from->event[i].sum);
		to->event[i].self += READ_ONCE(from->event[i].self);
	}
}

/* Add what @path has counted on the CPUs that make up @tally. */
static void kpmc_path_add_up(struct kpmc_path_counts *to, const struct kpmc_path *path,
			     const struct kpmc_tally *tally)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		if ((kpmc_cores_type_of(cpu) ?: kpmc_cores_type(0)) == tally->type)
			kpmc_path_counts_add(to, per_cpu_ptr(path->counts, cpu), tally->events->nr);
}

void kpmc_paths_json_event(struct kpmc_json *json, const struct kpmc_paths *paths,
			   const struct kpmc_tally *tally, unsigned int event)
{
	s64 inner, sum = kpmc_distribution_sum(&tally->event[event]);
	struct kpmc_path_counts all = {};
	const struct kpmc_path *path;

	kpmc_for_each_path_of(path, paths)
		kpmc_path_add_up(&all, path, tally);
	inner = all.event[event].sum - all.event[event].self;
	kpmc_json_u64(json, "self", sum - clamp_t(s64, inner, 0, sum));
}

static void kpmc_paths_json_path(struct kpmc_json *json, const struct kpmc_path_total *total,
				 const struct kpmc_tally *tally)
{
	const struct kpmc_path_counts *counts = &total->counts;
	unsigned int i;

	kpmc_json_open(json, NULL, '{');
	kpmc_json_u64(json, "id", total->path->id);
	kpmc_json_u64(json, "calls", counts->calls);
	kpmc_json_u64(json, "skipped", counts->skipped);
	kpmc_json_open(json, "events", '{');
	for (i = 0; i < tally->events->nr; i++) {
		const char *name = tally->events->event[i].name;

		if (kpmc_tally_has(tally, i))
			kpmc_json_raw(json, name, "{\"sum\": %lld, \"self\": %lld}",
				      counts->event[i].sum, counts->event[i].self);
		else
			kpmc_json_null(json, name);
	}
	kpmc_json_close(json, '}');
	kpmc_json_close(json, '}');
}

/* The name of a path's entry in its row's callers. It is empty for an outermost call. */
static const char *kpmc_path_caller(const struct kpmc_path *path)
{
	if (path == path->owner->others)
		return "(others)";
	return path->parent ? path->parent->owner->name : "";
}

static int kpmc_path_compare_callers(const void *a, const void *b)
{
	const struct kpmc_path_total *first = a, *second = b;

	return strcmp(kpmc_path_caller(first->path), kpmc_path_caller(second->path));
}

/* Add up the @nr paths in @totals by their callers, in place. Returns the number of those. */
static unsigned int kpmc_paths_join_callers(struct kpmc_path_total *totals, unsigned int nr,
					    unsigned int nr_events)
{
	unsigned int i, joined = 0;

	sort(totals, nr, sizeof(*totals), kpmc_path_compare_callers, NULL);
	for (i = 0; i < nr; i++) {
		if (joined && !kpmc_path_compare_callers(&totals[joined - 1], &totals[i]))
			kpmc_path_counts_add(&totals[joined - 1].counts, &totals[i].counts,
					     nr_events);
		else if (totals[i].counts.calls)
			totals[joined++] = totals[i];
	}
	return joined;
}

/*
 * Calls below the floor can make a caller's sum negative. It is shown as 0, and the other
 * callers make up for that deficit, so that all add up to the row's sum.
 */
static void kpmc_paths_json_callers(struct kpmc_json *json, const struct kpmc_path_total *callers,
				    unsigned int nr, const struct kpmc_tally *tally)
{
	const struct kpmc_path_total *caller;
	s64 deficit[KPMC_MAX_EVENTS] = {};
	unsigned int i;

	for (caller = callers; caller < callers + nr; caller++)
		for (i = 0; i < tally->events->nr; i++)
			deficit[i] -= min(caller->counts.event[i].sum, 0LL);

	kpmc_json_open(json, "callers", '[');
	for (caller = callers; caller < callers + nr; caller++) {
		const char *name = kpmc_path_caller(caller->path);

		kpmc_json_open(json, NULL, '{');
		kpmc_json_string(json, "name", *name ? name : NULL);
		kpmc_json_u64(json, "calls", caller->counts.calls);
		kpmc_json_open(json, "events", '{');
		for (i = 0; i < tally->events->nr; i++) {
			s64 sum = max(caller->counts.event[i].sum, 0LL);
			s64 share = min(sum, deficit[i]);

			deficit[i] -= share;
			kpmc_json_maybe(json, tally->events->event[i].name,
					kpmc_tally_has(tally, i), sum - share);
		}
		kpmc_json_close(json, '}');
		kpmc_json_close(json, '}');
	}
	kpmc_json_close(json, ']');
}

void kpmc_paths_json_row(struct kpmc_json *json, const struct kpmc_paths *paths,
			 const struct kpmc_tally *tally)
{
	/* New paths go to the front, so the list from here on stays as it is. */
	const struct kpmc_path *path, *first = READ_ONCE(paths->first);
	struct kpmc_path_total *totals, *total;
	u64 inner_calls = 0, unmeasured = 0;
	unsigned int nr = 0;

	for (path = first; path; path = path->next)
		nr++;
	totals = kvcalloc(nr, sizeof(*totals), KPMC_GFP);
	if (!totals) {
		json->text->error = -ENOMEM;
		return;
	}

	kpmc_json_open(json, "paths", '[');
	for (path = first, total = totals; path; path = path->next, total++) {
		total->path = path;
		kpmc_path_add_up(&total->counts, path, tally);
		inner_calls += total->counts.inner_calls;
		unmeasured += total->counts.unmeasured;
		if (total->counts.calls || total->counts.skipped)
			kpmc_paths_json_path(json, total, tally);
	}
	kpmc_json_close(json, ']');

	kpmc_json_u64(json, "inner_calls", inner_calls);
	kpmc_json_u64(json, "unmeasured_calls", unmeasured);
	nr = kpmc_paths_join_callers(totals, nr, tally->events->nr);
	kpmc_paths_json_callers(json, totals, nr, tally);
	kvfree(totals);
}
