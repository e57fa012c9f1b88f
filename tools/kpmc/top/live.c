// SPDX-License-Identifier: GPL-2.0
/* The figures behind "kpmc top". It only reads, so any number can run beside other readers. */
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>

#include "dict.h"
#include "format/drops.h"
#include "format/text.h"
#include "model/interval.h"
#include "system/kernel.h"
#include "top/fit.h"
#include "top/live.h"

/* A total may need all its parts, so the glob selects from the interval, not the snapshots. */
static void set_interval(struct live *l, const struct profile *old, const struct profile *new)
{
	profile_free(l->interval);
	l->interval = interval_between(interval_mismatch(old, new) ? new : old, new);
	if (l->glob)
		profile_select(l->interval, l->glob);
}

static size_t find_column(const struct table *t, const char *title)
{
	for (size_t c = 0; c < t->nr_columns; c++) {
		char *short_title = fit_short_title(t->columns[c].title);
		bool found = same(t->columns[c].title, title) || same(short_title, title);

		free(short_title);
		if (found)
			return c;
	}
	return SIZE_MAX;
}

/* Whether a table that the user can reach has the column to sort by. */
static bool can_sort(const struct live *l)
{
	struct table latencies = {};
	bool found;

	view_latencies(&latencies, &l->view);
	found = latencies.nr_lines && find_column(&latencies, l->sort_title) != SIZE_MAX;
	table_free(&latencies);
	return found || l->sort != SIZE_MAX;
}

/* Until an interval has passed, the table has its rows but no rates. */
void live_start(struct live *l)
{
	l->last = kernel_snapshot();
	set_interval(l, l->last, l->last);
	if (l->glob && !l->interval->nr_rows)
		die("no region matches '%s'; see 'kpmc list'%s", l->glob, kernel_copies_hint());
	if (!l->tasks && !l->last->nr_rows && kernel_other_copies())
		note("there are no regions: load a driver with some%s", kernel_copies_hint());
	if (l->tasks)
		kernel_need_feature(l->last, "tasks", "--tasks");
	if (l->tasks && !profile_count(l->last, ROW_TASK))
		die("tasks are not being counted: write 'tasks on' to the control file");
	if (l->event)
		l->view.event = profile_need_event(l->last, l->event);
	live_tabulate(l);
	if (l->sort_title && !can_sort(l))
		die("there is no column '%s' to sort by; give a title as 'kpmc top' shows it",
		    l->sort_title);
}

void live_advance(struct live *l)
{
	struct profile *next = kernel_snapshot();

	set_interval(l, l->last, next);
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
	if (l->tasks)
		view_tasks(&l->table, &l->view);
	else if (l->latencies)
		view_latencies(&l->table, &l->view);
	else
		view_regions(&l->table, &l->view);
	if (l->sort_title)
		l->sort = find_column(&l->table, l->sort_title);
	if (l->sort < l->table.nr_columns) {
		table_sort(&l->table, l->sort, l->reverse);
		l->table.columns[l->sort].rank = RANK_SORTED;
	}
	l->hidden = l->width ? fit_table(&l->table, l->width) : 0;
}

/* The warnings about the table's rows, as printable lines that begin with '#' and fit. */
json_t *live_warnings(const struct live *l, size_t max_rows)
{
	json_t *notes = json_array(), *lines = json_array(), *item;
	size_t i;

	drops_warn_of_table(notes, &l->table, max_rows);
	json_array_foreach(notes, i, item) {
		char *text = text_printable(json_string_value(item));

		for (const char *rest = text; *rest;) {
			char *line = text_take_line(&rest, (l->width ?: INT_MAX) - 2);

			list_push(lines, json_sprintf("# %s", line));
			free(line);
		}
		free(text);
	}
	json_decref(notes);
	return lines;
}

void live_free(struct live *l)
{
	table_free(&l->table);
	profile_free(l->interval);
	profile_free(l->last);
}
