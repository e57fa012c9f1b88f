// SPDX-License-Identifier: GPL-2.0
/*
 * How the rows of a region with instances belong together:
 *
 *   rx:all        the total of rx and of each rx:NAME
 *   rx.gro        the total of each rx:NAME.gro, and of the laps in rx, which have no row
 *   rx            the region's own row: the spans that named no instance
 *   rx:NAME       an instance
 *   rx:NAME.gro   its stage
 *
 * NAME may hold dots and colons, so names are put together here, but never taken apart.
 * Each lookup stays on its row's core type, and returns NULL if there is no such row.
 */
#include <stdlib.h>

#include "dict.h"
#include "model/instances.h"
#include "model/interval.h"

/* Frees @name. */
static struct row *find_named(const struct profile *p, const struct row *like, char *name)
{
	struct row key = *like, *found;

	key.name = name;
	found = like->kind == ROW_REGION ? profile_find(p, &key) : NULL;
	free(name);
	return found;
}

/* The row ":all" of @r's region. */
struct row *instances_find_all(const struct profile *p, const struct row *r)
{
	return find_named(p, r, row_name_of_all(r));
}

struct row *instances_find_own(const struct profile *p, const struct row *r)
{
	return find_named(p, r, xstrdup(r->region));
}

/* The row whose spans @stage divides. */
struct row *instances_find_whole(const struct profile *p, const struct row *stage)
{
	struct row *all = stage->instance ? NULL : instances_find_all(p, stage);

	return all ?: find_named(p, stage, xstrdup(stage->parent));
}

/* The total that includes @part. */
struct row *instances_find_total(const struct profile *p, const struct row *part)
{
	if (part->total || (part->stage && !part->instance))
		return NULL;
	if (!part->stage)
		return instances_find_all(p, part);
	return find_named(p, part, xasprintf("%s.%s", part->region, part->stage));
}

/* Add ":all" to the region whose own row is at @own. */
static void add_total(struct profile *p, size_t own)
{
	struct row model = p->rows[own], *all;

	model.name = row_name_of_all(&model);
	model.parent = model.region;
	model.total = true;
	all = profile_add(p, &model);
	free(model.name);
	if (p->is_recording)
		row_alloc_series(p, all, p->nr_intervals);

	for (struct row *part = p->rows; part != all; part++) {
		if (!row_is_part(part, all))
			continue;
		recording_add_row(p, all, part);
		/* As in the kernel, it has the epoch of the part that restarted last. */
		if (part->epoch > all->epoch)
			all->epoch = part->epoch;
	}
}

/* Add ":all" to each region that has instances and lacks it. */
void instances_add_totals(struct profile *p)
{
	for (size_t i = 0; i < p->nr_rows; i++) {
		const struct row *r = &p->rows[i];
		const struct row *own = r->instance ? instances_find_own(p, r) : NULL;

		if (own && !instances_find_all(p, own))
			add_total(p, own - p->rows);
	}
}

/* An instance and its stages are unused if none of them has a call or a drop. */
void instances_mark_unused(struct profile *p)
{
	struct row *r, *whole;

	for (r = p->rows; r != rows_end(p); r++)
		r->unused = r->instance && !r->calls && !row_dropped(r);
	for (r = p->rows; r != rows_end(p); r++) {
		whole = r->instance && r->stage ? instances_find_whole(p, r) : NULL;
		if (whole)
			whole->unused &= r->unused;
	}
	for (r = p->rows; r != rows_end(p); r++) {
		whole = r->instance && r->stage ? instances_find_whole(p, r) : NULL;
		if (whole)
			r->unused = whole->unused;
	}
}

struct place {
	size_t group, rank, position;
	struct row row;
};

static size_t rank_in_region(const struct row *r)
{
	if (r->instance)
		return 3;
	if (r->stage)
		return 1;
	return r->total ? 0 : 2;
}

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	if (a->group != b->group)
		return a->group < b->group ? -1 : 1;
	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	return (a->position > b->position) - (a->position < b->position);
}

/* Gather the rows of each region that has a total, in the order shown at the top of this file. */
void instances_order(struct profile *p)
{
	struct place *places = xcalloc(p->nr_rows, sizeof(*places));
	json_t *groups = json_object();

	for (size_t i = 0; i < p->nr_rows; i++)
		if (row_is_all(&p->rows[i]))
			dict_set(groups, p->rows[i].region, json_integer(i));
	for (size_t i = 0; i < p->nr_rows; i++) {
		const struct row *r = &p->rows[i];
		json_t *group = r->region ? json_object_get(groups, r->region) : NULL;

		places[i] = (struct place){ i, rank_in_region(r), i, *r };
		if (group)
			places[i].group = json_integer_value(group);
	}
	qsort(places, p->nr_rows, sizeof(*places), compare_places);
	for (size_t i = 0; i < p->nr_rows; i++)
		p->rows[i] = places[i].row;
	profile_reindex(p);
	json_decref(groups);
	free(places);
}
