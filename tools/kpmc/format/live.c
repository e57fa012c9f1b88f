// SPDX-License-Identifier: GPL-2.0
/* The figures behind "kpmc top". It only reads, so any number can run beside other readers. */
#include "format/live.h"
#include "model/interval.h"
#include "system/kernel.h"

static struct profile *snapshot(const struct live *l)
{
	struct profile *p = kernel_snapshot();

	if (l->glob)
		profile_select(p, l->glob);
	return p;
}

/* Until an interval has passed, the table has its rows but no rates. */
void live_start(struct live *l)
{
	l->last = snapshot(l);
	if (l->glob && !l->last->nr_rows)
		die("no region matches '%s'; see 'kpmc list'%s", l->glob, kernel_copies_hint());
	if (!l->tasks && !l->last->nr_rows && kernel_other_copies())
		note("there are no regions: load a driver with some%s", kernel_copies_hint());
	if (l->tasks)
		kernel_need_feature(l->last, "tasks", "--tasks");
	if (l->tasks && !profile_count(l->last, ROW_TASK))
		die("tasks are not being counted: write 'tasks on' to the control file");
	if (l->event)
		l->view.event = profile_need_event(l->last, l->event);
	l->interval = interval_between(l->last, l->last);
	live_tabulate(l);
	if (!l->sort_title)
		return;
	for (l->sort = 0; l->sort < l->table.nr_columns; l->sort++)
		if (same(l->table.columns[l->sort].title, l->sort_title))
			return;
	die("there is no column '%s' to sort by; give a title as 'kpmc top' shows it",
	    l->sort_title);
}

void live_advance(struct live *l)
{
	struct profile *next = snapshot(l);

	profile_free(l->interval);
	l->interval = interval_between(interval_mismatch(l->last, next) ? next : l->last, next);
	profile_free(l->last);
	l->last = next;
	live_tabulate(l);
}

void live_tabulate(struct live *l)
{
	l->view.profile = l->interval;
	l->view.rates = true;
	l->view.event %= l->interval->nr_events;
	table_free(&l->table);
	(l->tasks ? view_tasks : view_regions)(&l->table, &l->view);
	if (l->sort < l->table.nr_columns)
		table_sort(&l->table, l->sort, l->reverse);
}

void live_free(struct live *l)
{
	table_free(&l->table);
	profile_free(l->interval);
	profile_free(l->last);
}
