// SPDX-License-Identifier: GPL-2.0
/* Say in words why the slow calls were slow, for the terminal and HTML alike. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dict.h"
#include "format/notes.h"
#include "format/text.h"
#include "format/view.h"
#include "format/why.h"
#include "model/instances.h"
#include "model/slowest.h"
#include "stats/slow.h"

/* What is shown unless a GLOB asks for all: rows, calls of a group, and names of a stack. */
#define MAX_ROWS	5
#define MAX_ALIKE	3
#define MAX_FRAMES	3
#define MAX_PARTS	6

#define RARE_CALLEE \
	"    A callee that seldom runs may have had no probe; record with --learn 10000 or more."

/* The row that is being explained. */
struct subject {
	const struct profile *profile;
	const struct row *row;
	size_t event;
	json_t *calls;		/* the kept calls that are left to explain */
	double excess;		/* of all those */
	bool all;		/* leave nothing out */
};

static struct figure duration(double ns)
{
	struct figure f;

	if (ns < 999.5)
		snprintf(f.s, sizeof(f.s), "%.0f ns", ns);
	else if (ns < 999.5e3)
		snprintf(f.s, sizeof(f.s), "%.3g us", ns / 1e3);
	else if (ns < 999.5e6)
		snprintf(f.s, sizeof(f.s), "%.3g ms", ns / 1e6);
	else
		snprintf(f.s, sizeof(f.s), "%.2f s", ns / 1e9);
	return f;
}

static void append_value(char **s, json_t *call, const char *key, s64 value)
{
	const char *error = NULL;

	if (same(key, "return") && value < 0 && value >= -MAX_ERRNO)
		error = strerrorname_np(-value);
	if (call_lists(call, "hashed", key))
		append(s, "#%08llx", value);
	else if (call_lists(call, "unsigned", key))
		append(s, "%llu", value);
	else if (error)
		append(s, "-%s", error);
	else
		append(s, "%lld", value);
}

/* Such as "(key=77, len=1500) = -EAGAIN". */
static char *arguments(json_t *call)
{
	json_t *args = json_object_get(call, "args"), *unused;
	char *s = xstrdup("(");
	const char *name;

	json_object_foreach(args, name, unused) {
		append(&s, "%s%s=", s[1] ? ", " : "", name);
		append_value(&s, call, name, call_number(args, name));
	}
	append(&s, ")");
	if (json_object_get(call, "return")) {
		append(&s, " = ");
		append_value(&s, call, "return", call_return(call));
	}
	return s;
}

static char *task(json_t *call)
{
	const char *context = dict_text(call, "context"), *comm = dict_text(call, "comm") ?: "";

	if (context && !same(context, "task"))
		return xasprintf("%s over %s/%lld", context, comm, call_number(call, "pid"));
	return xasprintf("%s/%lld", comm, call_number(call, "pid"));
}

static char *callers(const struct subject *s, json_t *call)
{
	size_t i, shown = 0;
	char *text = NULL;
	json_t *frame;

	json_array_foreach(json_object_get(call, "stack"), i, frame) {
		if (!i && same(json_string_value(frame), dict_text(call, "entry")))
			continue;
		if (s->all || shown++ < MAX_FRAMES)
			append(&text, "%s%s", text ? " < " : "", json_string_value(frame));
	}
	return text;
}

static void cost_cell(struct table *t, double cost)
{
	table_take(t, isnan(cost) ? xstrdup("n/a") : xasprintf("%.0f", cost));
}

/* The columns, and a first line with the typical call. */
static void begin_table(struct table *t, const struct subject *s)
{
	const struct row *r = s->row;
	double wait = slow_typical_wait(r);

	table_column(t, true, "call");
	for (size_t e = 0; e < row_nr_events(s->profile, r); e++)
		table_column(t, false, "%s", view_unit(row_event(s->profile, r, e)));
	table_column(t, false, "waited");
	table_column(t, false, "ops");
	table_column(t, false, "at");
	table_column(t, false, "CPU");
	table_column(t, true, "task");
	table_column(t, true, row_function(r) ? "called from" : "stack");
	if (row_function(r))
		table_column(t, true, "arguments and result");

	table_line(t, NULL);
	table_text(t, "typical");
	for (size_t e = 0; e < row_nr_events(s->profile, r); e++)
		cost_cell(t, slow_typical(r, e));
	table_text(t, isnan(wait) ? "-" : duration(wait).s);
	cost_cell(t, r->calls ? (double)r->ops / r->calls : NAN);
}

static void call_line(struct table *t, const struct subject *s, json_t *call, size_t group)
{
	s64 wait = call_number(call, "off_cpu");

	table_line(t, NULL);
	table_take(t, xasprintf("[%zu]", group));
	for (size_t e = 0; e < row_nr_events(s->profile, s->row); e++)
		cost_cell(t, call_cost(call, row_event(s->profile, s->row, e)));
	table_text(t, wait ? duration(wait).s : "-");
	table_count(t, call_number(call, "ops"));
	table_take(t, xasprintf("%.3f s", (double)call_number(call, "time_ns") / NSEC_PER_SEC));
	table_count(t, call_number(call, "cpu"));
	table_take(t, task(call));
	table_take(t, callers(s, call));
	if (row_function(s->row) && json_object_get(call, "args"))
		table_take(t, arguments(call));
	if (json_array_size(json_object_get(call, "hashed")))
		t->legend[0] = "a value that starts with # is the hash of what may be a pointer";
}

/* The end of a sentence. It has no figures, so calls are alike if it is the same for them. */
static char *reason(const struct slow_finding *f)
{
	static const char * const causes[] = {
		[SLOW_ORDINARY] = "that does not stand out",
		[SLOW_TOO_FEW] = "the row has too few calls to say what is usual",
		[SLOW_WAITED] = "the task slept or was preempted",
		[SLOW_IPC] = "the same instructions ran at a lower IPC",
		[SLOW_OPERATIONS] = "there were more operations than usual",
		[SLOW_PART] = "the extra cost is in",
		[SLOW_INTERRUPTED] = "an interrupt hit",
		[SLOW_ELSEWHERE] = "no single stage or measured callee has most of the extra cost",
	};
	char *s = xstrdup(causes[f->cause]);

	for (size_t i = f->nr_sleepers; i--;)
		append(&s, " %s %s", i + 1 == f->nr_sleepers ? "in" : "<",
		       without_probe_prefix(f->sleepers[i]));
	if (f->waited_in)
		append(&s, " in the stage %s", f->waited_in);
	if (f->cause != SLOW_PART && (f->callee || f->stage))
		append(&s, ", and the extra cost is in");
	if (f->callee)
		append(&s, " %s%s", without_probe_prefix(f->callee), f->stage ? ", in" : "");
	if (f->stage)
		append(&s, " the stage %s", f->stage);
	/* A task that waits is nearly always woken or preempted by an interrupt. */
	if (f->interrupted && f->cause != SLOW_INTERRUPTED && f->cause != SLOW_WAITED)
		append(&s, "; an interrupt hit too");
	return s;
}

/* The sentence for @calls, which are alike. @f is the finding of the first. */
static char *sentence(const struct subject *s, json_t *calls, const struct slow_finding *f,
		      size_t group, const char *because)
{
	const char *event = row_event(s->profile, s->row, s->event);
	double cost = NAN, wait = 0, typical = slow_typical(s->row, s->event);
	size_t nr = json_array_size(calls), i;
	char *text = xasprintf("[%zu] %zu kept call%s", group, nr, nr == 1 ? "" : "s");
	const char *most = nr == 1 ? "" : "up to ";
	json_t *call;

	json_array_foreach(calls, i, call) {
		cost = fmax(cost, call_cost(call, event));
		wait = fmax(wait, call_number(call, "off_cpu"));
	}
	if (f->cause == SLOW_WAITED)
		append(&text, " waited %s%s off the CPU", most, duration(wait).s);
	else if (isnan(cost))
		append(&text, " had no count of %s", event);
	else
		append(&text, " took %s%.0f %s", most, cost, view_unit(event));
	if (f->cause != SLOW_WAITED && typical > 0 && !isnan(cost))
		append(&text, ", %.1f times the typical %.0f", cost / typical, typical);
	append(&text, ": %s.", because);
	return text;
}

static char *grown_parts(const struct subject *s, const struct slow_finding *f)
{
	char *text = xasprintf("    What grew in the first, in %s:",
			       view_unit(row_event(s->profile, s->row, s->event)));

	for (size_t i = 0; i < f->nr_grown && (s->all || i < MAX_PARTS); i++) {
		const struct slow_part *part = &f->grown[i];

		append(&text, "%s %s ", i ? "," : "", without_probe_prefix(part->name));
		if (!isnan(part->typical))
			append(&text, "%.0f -> ", part->typical);
		append(&text, "%.0f", part->cost);
		if (part->calls > 1)
			append(&text, " (%lld calls)", part->calls);
	}
	return text;
}

struct ranked {
	json_t *call;
	struct slow_finding finding;
	double excess;
	size_t index;
};

/* The greatest loss is first, but an interrupt says least about the code. */
static int by_loss(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	int order = (a->finding.cause == SLOW_INTERRUPTED) - (b->finding.cause == SLOW_INTERRUPTED);

	if (order && a->excess && b->excess)
		return order;
	if (a->excess != b->excess)
		return a->excess < b->excess ? 1 : -1;
	return a->index < b->index ? -1 : 1;
}

/* The row's kept calls as lists of alike ones, by their reason(), in the order of by_loss(). */
static json_t *group_calls(const struct subject *s)
{
	size_t nr = json_array_size(s->calls), i;
	struct ranked *ranked = xcalloc(nr, sizeof(*ranked));
	json_t *groups = json_object(), *call;

	json_array_foreach(s->calls, i, call)
		ranked[i] = (struct ranked){ call, slow_judge(s->profile, s->row, s->event, call),
					     slow_excess(s->profile, s->row, s->event, call), i };
	qsort(ranked, nr, sizeof(*ranked), by_loss);
	for (i = 0; i < nr; i++) {
		struct slow_finding *f = &ranked[i].finding;
		char *key = reason(f);

		if (s->all || f->cause != SLOW_ORDINARY) {
			if (!json_object_get(groups, key))
				dict_set(groups, key, json_array());
			json_array_append(json_object_get(groups, key), ranked[i].call);
		}
		free(f->grown);
		free(key);
	}
	free(ranked);
	return groups;
}

static void explain_row(struct why_row *w, const struct subject *s)
{
	json_t *groups = group_calls(s), *calls, *call;
	char *label = row_label(s->row);
	const char *because;
	size_t group = 0, i;

	w->title = xasprintf("Slow calls of %s", label);
	w->sentences = json_array();
	begin_table(&w->calls, s);
	json_object_foreach(groups, because, calls) {
		struct slow_finding f = slow_judge(s->profile, s->row, s->event,
						   json_array_get(calls, 0));

		list_take(w->sentences, sentence(s, calls, &f, ++group, because));
		if (f.nr_grown)
			list_take(w->sentences, grown_parts(s, &f));
		if (f.cause == SLOW_ELSEWHERE && profile_text(s->profile, "callees", "root"))
			list_take(w->sentences, xstrdup(RARE_CALLEE));
		json_array_foreach(calls, i, call)
			if (s->all || i < MAX_ALIKE)
				call_line(&w->calls, s, call, group);
		free(f.grown);
	}
	json_decref(groups);
	free(label);
}

static double excess_of(const struct profile *p, const struct row *r, size_t event, json_t *calls)
{
	double excess = 0;
	json_t *call;
	size_t i;

	json_array_foreach(calls, i, call)
		excess += slow_excess(p, r, event, call);
	return excess;
}

/* Whether the slow calls of another row already show those of @r. */
static bool is_repetition(const struct profile *p, const struct row *r, size_t event)
{
	const struct row *whole = r->stage ? instances_find_whole(p, r) : NULL;

	return r->total || (whole && excess_of(p, whole, event, whole->slowest));
}

static bool has_part(json_t *call, const char *name)
{
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(call, "inner"), i, item)
		if (same(dict_text(item, "name"), name))
			return true;
	return false;
}

/* Take from @subjects, which has one for each row, the calls that @outer of @s explains. */
static void drop_inner_calls(struct subject *subjects, const struct subject *s, json_t *outer)
{
	const struct profile *p = s->profile;
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(outer, "inner"), i, item) {
		const struct row *r = slow_part_row(p, s->row, item);
		struct subject *inner = r && r != s->row ? &subjects[r - p->rows] : NULL;

		for (size_t n = inner ? json_array_size(inner->calls) : 0; n--;) {
			json_t *call = json_array_get(inner->calls, n);

			/* Of two rows that call each other, neither is the outer one. */
			if (slow_accounts_for(p, r, inner->event, call, outer, item) &&
			    !has_part(call, s->row->name))
				json_array_remove(inner->calls, n);
		}
	}
}

static int by_excess(const void *left, const void *right)
{
	const struct subject *a = left, *b = right;

	if (a->excess != b->excess)
		return a->excess < b->excess ? 1 : -1;
	return a->row < b->row ? -1 : 1;
}

/* Explain all kept calls of the rows that match @glob or, if it is NULL, the most striking. */
void why_explain(struct why *why, const struct profile *p, size_t event, const char *glob)
{
	struct subject *subjects = xcalloc(p->nr_rows, sizeof(*subjects));
	bool has_parts = false;
	size_t nr = 0, n;
	json_t *call;

	for (struct row *r = p->rows; r != rows_end(p); r++)
		has_parts |= r->slowest && !r->total;
	for (struct row *r = p->rows; r != rows_end(p); r++) {
		struct subject s = { p, r, r->latency ? 0 : event, .all = glob };

		if (r->slowest &&
		    (glob ? row_matches(r, glob) : !(has_parts && is_repetition(p, r, s.event))))
			s.calls = json_copy(r->slowest);
		subjects[r - p->rows] = s;
	}
	for (struct subject *s = subjects; !glob && s != subjects + p->nr_rows; s++)
		json_array_foreach(s->calls ? s->row->slowest : NULL, n, call)
			if (slow_excess(p, s->row, s->event, call))
				drop_inner_calls(subjects, s, call);
	for (struct subject *s = subjects; s != subjects + p->nr_rows; s++) {
		s->excess = excess_of(p, s->row, s->event, s->calls);
		if (s->calls && (glob || s->excess))
			subjects[nr++] = *s;
		else
			json_decref(s->calls);
	}
	qsort(subjects, nr, sizeof(*subjects), by_excess);

	*why = (struct why){ .nr_rows = glob || nr < MAX_ROWS ? nr : MAX_ROWS };
	why->rows = xcalloc(why->nr_rows, sizeof(*why->rows));
	for (size_t i = 0; i < why->nr_rows; i++)
		explain_row(&why->rows[i], &subjects[i]);
	if (nr > why->nr_rows)
		append(&why->more, "%zu more row%s slow calls; ", nr - why->nr_rows,
		       nr - why->nr_rows == 1 ? " has" : "s have");
	if (nr && !glob)
		append(&why->more, "for all of a row's kept calls: kpmc report FILE ROW");
	while (nr--)
		json_decref(subjects[nr].calls);
	free(subjects);
}

void why_free(struct why *why)
{
	for (size_t i = 0; i < why->nr_rows; i++) {
		free(why->rows[i].title);
		json_decref(why->rows[i].sentences);
		table_free(&why->rows[i].calls);
	}
	free(why->rows);
	free(why->more);
}
