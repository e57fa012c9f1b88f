// SPDX-License-Identifier: GPL-2.0
/*
 * Bound the rows of a recording while tasks and instances come and go. Of those that have gone,
 * the busiest keep their rows. The counts of the other tasks move to the row "(exited)", and
 * those of the other instances to their region's instance "(removed)".
 */
#include <stdlib.h>

#include "model/exited.h"
#include "model/instances.h"
#include "model/interval.h"
#include "model/slowest.h"

/* Rows are folded when there are twice as many, so that it is not done at every snapshot. */
#define KEPT_TASKS	1000
#define KEPT_INSTANCES	200

#define REMOVED		"(removed)"

static int busiest_first(const void *left, const void *right, void *rows)
{
	s64 a = row_sum((struct row *)rows + *(const size_t *)left, 0);
	s64 b = row_sum((struct row *)rows + *(const size_t *)right, 0);

	return (a < b) - (a > b);
}

/* The row that takes the counts of @r. It is added if need be, so other rows may move. */
static struct row *find_heir(struct profile *p, const struct row *r)
{
	struct row like = *r, *heir;

	like.pid = NONE;
	if (r->kind == ROW_TASK) {
		like.name = xstrdup(EXITED_TASKS);
	} else {
		like.instance = (char *)REMOVED;
		like.parent = xasprintf("%s%s", r->region, r->stage ? ":" REMOVED : "");
		like.name = xasprintf("%s:" REMOVED, r->region);
		if (r->stage)
			append(&like.name, ".%s", r->stage);
	}
	heir = profile_find(p, &like);
	if (!heir) {
		heir = profile_add(p, &like);
		if (heir->kind == ROW_REGION)
			row_alloc_series(p, heir, MAX_INTERVALS);
	}
	free(like.name);
	free(like.parent);
	return heir;
}

/* The row is left without a name. */
static void fold_row(struct profile *p, size_t position)
{
	struct row *heir = find_heir(p, &p->rows[position]), *r = &p->rows[position];
	json_t *call;
	size_t i;

	recording_add_row(p, heir, r);
	json_array_foreach(r->slowest, i, call)
		slowest_add(heir, call);
	free(r->name);
	r->name = NULL;
}

static bool has_name(const struct row *r, const void *unused)
{
	return r->name;
}

static bool is_task(const struct profile *p, const struct row *r)
{
	return r->kind == ROW_TASK && r->pid != NONE;
}

/* A stage goes with its instance, unless it is recorded without that. */
static bool is_instance(const struct profile *p, const struct row *r)
{
	if (!r->instance || same(r->instance, REMOVED))
		return false;
	return !r->stage || !instances_find_whole(p, r);
}

static void fold_gone(struct profile *p, const struct profile *now, size_t kept,
		      bool (*may_go)(const struct profile *, const struct row *))
{
	size_t *gone = xcalloc(p->nr_rows, sizeof(*gone)), nr = 0;

	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (may_go(p, r) && !profile_find(now, r))
			gone[nr++] = r - p->rows;
	if (nr <= 2 * kept) {
		free(gone);
		return;
	}
	qsort_r(gone, nr, sizeof(*gone), busiest_first, p->rows);
	for (size_t i = kept; i < nr; i++)
		fold_row(p, gone[i]);
	for (size_t i = 0; i < p->nr_rows; i++) {
		const struct row *r = &p->rows[i], *whole;

		whole = r->name && r->instance && r->stage ? instances_find_whole(p, r) : NULL;
		if (whole && !whole->name)
			fold_row(p, i);
	}
	profile_keep_rows(p, has_name, NULL);
	free(gone);
}

/* A task or an instance has gone if the snapshot @now lacks it. */
void exited_fold(struct profile *p, const struct profile *now)
{
	fold_gone(p, now, KEPT_TASKS, is_task);
	fold_gone(p, now, KEPT_INSTANCES, is_instance);
}
