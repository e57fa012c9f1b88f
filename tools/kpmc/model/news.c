// SPDX-License-Identifier: GPL-2.0
/*
 * Before the kernel empties or removes a row, it puts the row's final figures into the
 * news of each session. This file adds them up by row, for interval_since().
 */
#include <stdlib.h>

#include "model/instances.h"
#include "model/interval.h"
#include "model/load.h"
#include "model/news.h"

/* An instance's total needs the region's own row, which is not in the news if it had no calls. */
static void add_own_row(struct profile *finals, const struct row *part)
{
	struct row like = *part, *own;

	like.name = part->region;
	like.parent = NULL;
	like.instance = NULL;
	like.stage = NULL;
	like.total = false;
	if (profile_find(finals, &like))
		return;
	own = profile_add(finals, &like);
	for (size_t e = 0; e < row_nr_events(finals, own); e++)
		own->measures[e].measured = part->measures[e].measured;
}

/* Add the counts of @final to the row that is named as @like is. */
static void add_counts_as(struct profile *finals, const struct row *like, const struct row *final)
{
	struct row *sum = profile_find(finals, like);

	if (!sum)
		sum = profile_add(finals, like);
	sum->total |= like->total;
	recording_add_row(finals, sum, final);
}

/* What leaves an instance's stage also leaves the total of that stage. */
static void add_final(struct profile *finals, const struct row *final)
{
	struct row total = *final;

	if (final->parent)
		add_own_row(finals, final);
	add_counts_as(finals, final, final);
	if (!final->instance || !final->stage)
		return;
	total.name = xasprintf("%s.%s", final->region, final->stage);
	total.parent = final->region;
	total.instance = NULL;
	total.total = true;
	add_counts_as(finals, &total, final);
	free(total.name);
}

/*
 * Returns a profile with the sum of the final figures of each row in @news. @now is the snapshot
 * that came with the news. Its shape gains the paths of the functions that were detached.
 */
struct profile *news_finals(struct profile *now, json_t *news)
{
	struct profile *finals = profile_new_like(now);
	json_t *item;
	size_t i;

	json_array_foreach(news, i, item) {
		json_t *row = json_object_get(item, "row");
		struct reader rd = {};

		load_links(&rd, now, item);
		if (row) {
			struct profile *by_core_type = profile_new_like(now);

			load_region(&rd, by_core_type, row);
			for (size_t j = 0; j < by_core_type->nr_rows && !rd.error; j++)
				add_final(finals, &by_core_type->rows[j]);
			profile_free(by_core_type);
		}
		if (rd.error)
			die("cannot read \"news\" in the kernel's file 'session': %s", rd.error);
	}
	return finals;
}
