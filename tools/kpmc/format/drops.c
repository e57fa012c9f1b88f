// SPDX-License-Identifier: GPL-2.0
/*
 * Warnings for rows that dropped a large share of their spans. The worst rows get
 * a line each, the others share one, and each main reason is explained once.
 */
#include <math.h>
#include <stdlib.h>

#include "dict.h"
#include "format/drops.h"
#include "format/notes.h"

static const struct remedy {
	const char *reason, *text;
	const char *if_following;	/* replaces @text for a region with "follow" on */
	const char *if_clean;		/* replaces both for a region with "clean" on */
} remedies[] = {
	{ "switched", "they slept or were preempted; 'record --follow' keeps them",
	  "they ended in another task, which needs a latency region; or too many tasks slept",
	  "they slept or were preempted, which 'clean' drops; turn it off to keep them" },
	{ "counter_lost", "their CPU had no counters; see 'kpmc doctor'",
	  "their task changed core type, or had no counters; pin it, and see 'kpmc doctor'" },
	{ "restarted", "their row was reset or changed meanwhile; measure again without that" },
	{ "nested", "they interrupted the same row; give the interrupt a region of its own" },
	{ "interrupted", "they took an interrupt; turn 'clean' off, or measure shorter spans" },
	{ "missed", "the probe missed them; attach it again, or use a region in its place" },
	{ "too_long", "a counter may have wrapped; measure shorter spans, or use '-e time'" },
	{ "misused", "a lap or stamp belonged to another region; fix the driver's calls" },
	/* The one reason that a task has. */
	{ "switches", "its CPU had no counters at the time; see 'kpmc doctor'" },
};

/* It is 100 only if nothing is left. */
int drops_percent(const struct row *r)
{
	double share = row_dropped_share(r);

	return share < 1 ? fmin(round(100 * share), 99) : 100;
}

/* "ROW dropped: 2 switched, 1 nested" */
char *drops_text(const struct row *r)
{
	const char *separator = " dropped: ";
	char *text = row_label(r);

	if (r->kind == ROW_TASK && r->pid != NONE)
		append(&text, " (pid %lld)", r->pid);
	for (const struct drop *d = r->drops; d < r->drops + r->nr_drops; d++) {
		if (!d->count)
			continue;
		append(&text, "%s%lld %s", separator, d->count, d->reason);
		separator = ", ";
	}
	return text;
}

/* Extend the heading of something that shows @r away from the warnings. @r may be NULL. */
void drops_remark(char **text, const struct row *r)
{
	if (r && row_dropped_many(r))
		append(text, ", %d%% dropped", drops_percent(r));
}

static const char *main_reason(const struct row *r)
{
	const struct drop *most = r->drops;

	for (const struct drop *d = r->drops; d < r->drops + r->nr_drops; d++)
		if (d->count > most->count)
			most = d;
	return most->reason;
}

/* NULL for a reason that a later kernel has added. */
static const char *remedy_for(const struct row *r, const char *reason)
{
	for (const struct remedy *m = remedies; m < remedies + ARRAY_SIZE(remedies); m++) {
		if (!same(m->reason, reason))
			continue;
		if (r->clean && m->if_clean)
			return m->if_clean;
		return r->follow && m->if_following ? m->if_following : m->text;
	}
	return NULL;
}

static void add_remedies(json_t *notes, const struct row **rows, size_t nr)
{
	json_t *given = json_object();

	for (size_t i = 0; i < nr; i++) {
		const char *reason = main_reason(rows[i]), *remedy = remedy_for(rows[i], reason);

		if (!remedy || json_object_get(given, remedy))
			continue;
		dict_mark(given, remedy);
		list_take(notes, xasprintf("%s: %s", reason, remedy));
	}
	json_decref(given);
}

static void warn_of_row(json_t *notes, const struct row *r)
{
	char *text = drops_text(r);

	list_take(notes, xasprintf("warning: %s; its figures lack %d%% of its %s", text,
				   drops_percent(r), r->kind == ROW_TASK ? "slices" : "spans"));
	free(text);
}

static void warn_of_rest(json_t *notes, const struct row **rows, size_t nr)
{
	json_t *labels = json_object();
	char *names;

	for (size_t i = 0; i < nr; i++) {
		char *label = row_label(rows[i]);

		dict_mark(labels, label);
		free(label);
	}
	names = notes_some_names(labels);
	list_take(notes, xasprintf("warning: %zu more rows dropped %d%% or more: %s", nr,
				   drops_percent(rows[nr - 1]), names));
	free(names);
	json_decref(labels);
}

static int compare_shares(const void *left, const void *right)
{
	const struct row *a = *(const struct row **)left, *b = *(const struct row **)right;

	if (drops_percent(a) != drops_percent(b))
		return drops_percent(b) - drops_percent(a);
	if (row_dropped(a) != row_dropped(b))
		return row_dropped(a) < row_dropped(b) ? 1 : -1;
	return (a > b) - (a < b);
}

/* @rows are all that are shown. At most @max_rows lines name them. Frees @rows. */
static void warn(json_t *notes, const struct row **rows, size_t nr_shown, size_t max_rows)
{
	size_t nr = 0, single;

	for (size_t i = 0; i < nr_shown; i++)
		if (row_dropped_many(rows[i]))
			rows[nr++] = rows[i];
	qsort(rows, nr, sizeof(*rows), compare_shares);
	single = nr <= max_rows ? nr : max_rows - 1;
	for (size_t i = 0; i < single; i++)
		warn_of_row(notes, rows[i]);
	if (single < nr)
		warn_of_rest(notes, rows + single, nr - single);
	add_remedies(notes, rows, nr);
	free(rows);
}

void drops_warn(json_t *notes, const struct profile *p)
{
	const struct row **rows = xcalloc(p->nr_rows, sizeof(*rows));

	for (size_t i = 0; i < p->nr_rows; i++)
		rows[i] = &p->rows[i];
	warn(notes, rows, p->nr_rows, MAX_NOTES);
}

/* The data of each line of @t is a row. */
void drops_warn_of_table(json_t *notes, const struct table *t, size_t max_rows)
{
	const struct row **rows = xcalloc(t->nr_lines, sizeof(*rows));

	for (size_t i = 0; i < t->nr_lines; i++)
		rows[i] = t->lines[i].data;
	warn(notes, rows, t->nr_lines, max_rows);
}
