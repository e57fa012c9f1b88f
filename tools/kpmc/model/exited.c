// SPDX-License-Identifier: GPL-2.0
/*
 * Bound the rows of a recording while tasks come and go. Of those that have exited,
 * the busiest keep their rows, and the counts of the rest move to "(exited)".
 */
#include <stdlib.h>

#include "model/exited.h"
#include "model/interval.h"

/* Rows are folded when there are twice as many, so that it is not done at every snapshot. */
#define KEPT_TASKS	1000

static int busiest_first(const void *left, const void *right, void *rows)
{
	s64 a = row_sum((struct row *)rows + *(const size_t *)left, 0);
	s64 b = row_sum((struct row *)rows + *(const size_t *)right, 0);

	return (a < b) - (a > b);
}

/* The row is left without a name. */
static void fold_row(struct profile *p, size_t position)
{
	struct row like = {
		.kind = ROW_TASK, .name = (char *)EXITED_TASKS, .pid = NONE,
		.core_type = p->rows[position].core_type, .epoch = p->rows[position].epoch,
	};
	struct row *exited = profile_find(p, &like) ?: profile_add(p, &like);
	struct row *r = &p->rows[position];

	recording_add_row(p, exited, r);
	free(r->name);
	r->name = NULL;
}

static bool has_name(const struct row *r, const void *unused)
{
	return r->name;
}

/* A task has exited if the snapshot @now lacks it. */
void exited_fold(struct profile *p, const struct profile *now)
{
	size_t *gone, nr = 0;

	if (profile_count(p, ROW_TASK) <= profile_count(now, ROW_TASK) + 2 * KEPT_TASKS)
		return;
	gone = xcalloc(p->nr_rows, sizeof(*gone));
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (r->kind == ROW_TASK && r->pid != NONE && !profile_find(now, r))
			gone[nr++] = r - p->rows;
	qsort_r(gone, nr, sizeof(*gone), busiest_first, p->rows);
	for (size_t i = KEPT_TASKS; i < nr; i++)
		fold_row(p, gone[i]);
	profile_keep_rows(p, has_name, NULL);
	free(gone);
}
