// SPDX-License-Identifier: GPL-2.0
/*
 * What a reader must know to trust the tables. A glob attaches functions by the
 * hundred, so what is said of them is gathered by cause.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "dict.h"
#include "format/drops.h"
#include "format/notes.h"
#include "model/paths.h"
#include "model/tree.h"

/* How many rows one note names. */
#define MAX_NAMES	4

#define CALL_IN_PROGRESS \
	"a call began before it was attached or is still running"
#define CALL_OUTLASTED \
	"a call began before the recording or was still running at its end"
#define PATHS_SCALED \
	"calls were sampled: the call tree's figures are scaled up to all calls"
#define PATHS_UNFIT \
	"the kernel's table of paths was full: calls on further paths are below " UNFIT_PATHS
#define PATHS_UNKNOWN \
	"this file has callers but no paths: what they cannot place is below " UNKNOWN_CALLERS

/* "a, b and 7 more", from the keys of @names. */
char *notes_some_names(json_t *names)
{
	const char *name;
	char *text = NULL;
	json_t *unused;
	size_t n = 0;

	json_object_foreach(names, name, unused)
		if (n++ < MAX_NAMES)
			append(&text, "%s%s", text ? ", " : "", name);
	if (n > MAX_NAMES)
		append(&text, " and %zu more", n - MAX_NAMES);
	return text;
}

/*
 * @groups has a set of names under each text. Add "@prefix NAMES: TEXT" for up to @max of them.
 * Releases @groups, and returns how many names the others had.
 */
size_t notes_add_groups(json_t *notes, const char *prefix, json_t *groups, size_t max)
{
	size_t n = 0, unnamed = 0;
	const char *text;
	json_t *group;

	json_object_foreach(groups, text, group) {
		char *names = notes_some_names(group);

		if (n++ < max)
			list_take(notes, xasprintf("%s%s: %s", prefix, names, text));
		else
			unnamed += json_object_size(group);
		free(names);
	}
	json_decref(groups);
	return unnamed;
}

/* A cause begins with its function's name. Without that, functions can share one. */
static void group_skipped(json_t *causes, const char *spec, const char *cause)
{
	const char *colon = strchr(spec, ':'), *function = colon ? colon + 1 : spec;
	const char *rest = after(cause, function) ?: "";
	char *shared;

	if (*rest == ' ')
		shared = xasprintf("it%s", rest);
	else
		shared = xstrdup(after(rest, ": ") ?: cause);
	dict_mark(dict_child(causes, shared), spec);
	free(shared);
}

/* The functions that a recording's globs could not attach. */
void notes_skipped(json_t *notes, const struct profile *p)
{
	json_t *skipped = json_object_get(json_object_get(p->json, "recording"), "skipped");
	json_t *causes = json_object(), *item;
	size_t i, unnamed;

	json_array_foreach(skipped, i, item)
		if (dict_text(item, "function") && dict_text(item, "cause"))
			group_skipped(causes, dict_text(item, "function"),
				      dict_text(item, "cause"));
	unnamed = notes_add_groups(notes, "skipped ", causes, MAX_NOTES);
	if (unnamed)
		list_take(notes, xasprintf("skipped %zu more for other causes; %s", unnamed,
					   "see \"skipped\" in the recording"));
}

static void group_gap(json_t *groups, json_t *gap)
{
	const char *name = dict_text(gap, "name");
	const char *cause = dict_text(gap, "cause");
	json_t *from = json_object_get(gap, "from_ns"), *to = json_object_get(gap, "to_ns");
	char *text;

	if (!name || !cause)
		return;
	text = xasprintf("%s; calls may be missing from %.2f s to ", cause,
			 json_number_value(from) / NSEC_PER_SEC);
	if (json_is_number(to))
		append(&text, "%.2f s", json_number_value(to) / NSEC_PER_SEC);
	else
		append(&text, "the end");
	dict_mark(dict_child(groups, text), name);
	free(text);
}

/* Where a recording lacks calls, as when a region was disabled or changed meanwhile. */
void notes_gaps(json_t *notes, const struct profile *p)
{
	json_t *groups = json_object(), *item;
	size_t i, unnamed;

	json_array_foreach(json_object_get(json_object_get(p->json, "recording"), "gaps"), i, item)
		group_gap(groups, item);
	unnamed = notes_add_groups(notes, "warning: ", groups, MAX_NOTES);
	if (unnamed)
		list_take(notes, xasprintf("warning: %zu more gaps; see \"gaps\" in the recording",
					   unnamed));
}

/* Warnings whose texts agree up to the first comma are of one kind. */
static void group_warning(json_t *kinds, json_t *rows, const char *warning)
{
	const char *text = strstr(warning, ": ");
	char *row = must(strndup(warning, text - warning));
	char *kind = must(strndup(text, strcspn(text, ",")));

	/* A region's may say why it has no row. One about others' probes is of no interest. */
	if (json_object_get(rows, row) || !after(row, PROBE_PREFIX))
		dict_set(dict_child(kinds, kind), row, text_json(warning));
	free(kind);
	free(row);
}

/* The kernel's warnings about single rows: a note for each kind. */
void notes_row_warnings(json_t *notes, const struct profile *p)
{
	json_t *rows = json_object(), *kinds = json_object(), *item;
	const char *kind;
	size_t i;

	for (struct row *r = p->rows; r != rows_end(p); r++)
		dict_mark(rows, r->name);
	json_array_foreach(json_object_get(p->json, "warnings"), i, item)
		if (warning_is_of_row(json_string_value(item)))
			group_warning(kinds, rows, json_string_value(item));
	json_object_foreach(kinds, kind, item) {
		void *first = json_object_iter(item);
		char *text, *others;

		text = xasprintf("warning: %s", json_string_value(json_object_iter_value(first)));
		json_object_del(item, json_object_iter_key(first));
		others = notes_some_names(item);
		if (others)
			append(&text, "; likewise %s", others);
		list_take(notes, text);
		free(others);
	}
	json_decref(kinds);
	json_decref(rows);
}

/* If a function dropped many calls, drops_warn() has given the remedy. */
static bool functions_slept_rarely(const struct profile *p)
{
	bool slept = false;

	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (!row_function(r) || !row_needs_follow(r))
			continue;
		if (row_dropped_many(r))
			return false;
		slept = true;
	}
	return slept;
}

/* The attached functions that were called neither in @p nor in @other, which may be NULL. */
void notes_uncalled(json_t *notes, const struct profile *p, const struct profile *other)
{
	const struct profile *files[] = { p, other ?: p };
	json_t *uncalled = json_object();
	char *names;
	size_t nr;

	for (int f = 0; f < 2; f++)
		for (struct row *r = files[f]->rows; r != rows_end(files[f]); r++)
			if (row_function(r))
				dict_mark(uncalled, row_function(r));
	for (int f = 0; f < 2; f++)
		for (struct row *r = files[f]->rows; r != rows_end(files[f]); r++)
			if (row_function(r) && !row_is_uncalled(r))
				json_object_del(uncalled, row_function(r));
	nr = json_object_size(uncalled);
	names = notes_some_names(uncalled);
	if (nr)
		list_take(notes, xasprintf("%zu attached function%s no calls, and %s not shown: %s",
					   nr, nr == 1 ? " had" : "s had", nr == 1 ? "is" : "are",
					   names));
	free(names);
	json_decref(uncalled);
}

/* The functions without calls, and the likely causes. A callee needs none: it is just rare. */
void notes_no_calls(json_t *notes, const struct profile *p)
{
	size_t before = json_array_size(notes);
	bool explain = false, filtered = false;

	notes_uncalled(notes, p, NULL);
	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (!row_is_uncalled(r) || r->below)
			continue;
		explain = true;
		filtered |= filter_is_set(&r->filter);
	}
	if (explain && json_array_size(notes) > before)
		list_take(notes, xasprintf("if it did run: %s%s, or %s",
					   filtered ? "the filter left its calls out, " : "",
					   "the compiler inlined it into its callers",
					   p->is_recording ? CALL_OUTLASTED : CALL_IN_PROGRESS));
}

static void note_left_out(json_t *notes, json_t *callees, const char *reason, const char *why)
{
	json_t *functions = json_object(), *item;
	char *names;
	size_t i;

	json_array_foreach(json_object_get(callees, "left_out"), i, item) {
		const char *function = dict_text(item, "function");

		if (function && same(dict_text(item, "reason"), reason))
			dict_mark(functions, function);
	}
	names = notes_some_names(functions);
	if (names)
		list_take(notes, xasprintf("not attached, so in their callers' self; %s: %s",
					   why, names));
	free(names);
	json_decref(functions);
}

/* What "record --callees" spent on learning, and what it does not show apart. */
void notes_callees(json_t *notes, const struct profile *p)
{
	json_t *callees = json_object_get(p->json, "callees"), *shared, *item;
	s64 calls = dict_integer(callees, "calls");
	const char *root = profile_text(p, "callees", "root");
	char *names;
	size_t i;

	if (!root)
		return;
	list_take(notes, xasprintf("%lld call%s of %s went into learning its callees, %s", calls,
				   calls == 1 ? "" : "s", root,
				   "and went unrecorded; callees are measured only below it"));
	note_left_out(notes, callees, "deep", "too deep");
	note_left_out(notes, callees, "hot", "too hot");
	note_left_out(notes, callees, "unprobeable", "not probeable");

	shared = json_object();
	json_array_foreach(json_object_get(json_object_get(p->json, "recording"), "shared_callees"),
			   i, item)
		dict_mark(shared, json_string_value(item) ?: "?");
	names = notes_some_names(shared);
	if (names)
		list_take(notes, xasprintf("%s: %s; the tree has only those below %s", names,
					   "attached by someone else, so the row has all calls",
					   root));
	free(names);
	json_decref(shared);
}

/* A note for each other tracer that was on a function. */
void notes_tracers(json_t *notes, const struct profile *p)
{
	json_t *groups = json_object();

	for (struct row *r = p->rows; r != rows_end(p); r++) {
		char *text;

		if (!r->tracer)
			continue;
		text = xasprintf("another tracer, %s, is on it; %s", r->tracer,
				 "the figures include that tracer's cost");
		dict_mark(dict_child(groups, text), r->name);
		free(text);
	}
	notes_add_groups(notes, "warning: ", groups, SIZE_MAX);
}

/* Where the call tree is not simply what was measured on each path. */
void notes_paths(json_t *notes, const struct profile *p)
{
	bool scaled = false, unfit = false, called = false;
	struct link link;

	for (struct row *r = p->rows; r != rows_end(p); r++) {
		called |= r->inner_calls > 0;
		for (size_t i = 0; i < r->nr_paths; i++) {
			paths_get(p->shape, r->paths[i].id, &link);
			unfit |= path_ran(&r->paths[i]) && same(link.place, "others");
			scaled |= r->paths[i].skipped > 0;
		}
	}
	if (scaled)
		list_take(notes, xstrdup(PATHS_SCALED));
	if (unfit)
		list_take(notes, xstrdup(PATHS_UNFIT));
	if (called && !profile_has_paths(p))
		list_take(notes, xstrdup(PATHS_UNKNOWN));
}

/* A large share is left to drops_warn(). */
static bool dropped_few(const struct row *r)
{
	return row_dropped(r) && !row_dropped_many(r);
}

static void note_losses(json_t *notes, const struct row *r)
{
	char *label = row_label(r);

	if (dropped_few(r))
		list_take(notes, drops_text(r));
	if (r->restarts)
		list_take(notes, xasprintf("%s restarted in %lld intervals, which lack some calls",
					   label, r->restarts));
	free(label);
}

static void note_bench(json_t *notes, const struct bench *b)
{
	char *label = bench_label(b), *events = NULL;

	if (same(b->state, "failed"))
		list_take(notes, xasprintf("%s failed: %s", b->name, b->error ?: "no cause given"));
	for (const struct bench_measure *m = b->measures; m < b->measures + b->nr_measures; m++)
		if (bench_mean_disagrees(m))
			append(&events, "%s%s", events ? ", " : "", m->event);
	if (events)
		list_take(notes, xasprintf("%s: the mean and the median disagree (%s): %s", label,
					   events, "some operations cost more than others"));
	free(events);
	free(label);
}

static void note_all_losses(json_t *notes, const struct profile *p)
{
	size_t regions = 0, functions = 0, unnamed = 0;

	drops_warn(notes, p);
	for (struct row *r = p->rows; r != rows_end(p); r++) {
		size_t *seen = row_function(r) ? &functions : &regions;

		if (!dropped_few(r) && !r->restarts)
			continue;
		if ((*seen)++ < MAX_NOTES)
			note_losses(notes, r);
		else
			unnamed++;
	}
	if (unnamed)
		list_take(notes, xasprintf("%zu more rows dropped a few calls or restarted; %s",
					   unnamed, "name one as GLOB to see why"));
	if (functions_slept_rarely(p))
		list_take(notes, xstrdup("'record --follow' keeps calls that are switched out"));
}

json_t *notes_of(const struct profile *p)
{
	const char *cut = profile_text(p, "recording", "cut_short");
	json_t *notes = json_array(), *item;
	size_t i;

	json_array_foreach(json_object_get(p->json, "warnings"), i, item)
		if (json_is_string(item) && !warning_is_of_row(json_string_value(item)))
			list_take(notes, xasprintf("warning: %s", json_string_value(item)));
	notes_row_warnings(notes, p);
	notes_tracers(notes, p);
	notes_callees(notes, p);
	notes_paths(notes, p);
	json_array_foreach(json_object_get(p->json, "core_types"), i, item) {
		const char *name = dict_text(item, "name");
		const char *cause = dict_text(item, "cause");

		if (name && cause)
			list_take(notes, xasprintf("%s: %s", name, cause));
	}
	if (cut)
		list_take(notes, xasprintf("the recording ended early: %s", cut));
	notes_gaps(notes, p);
	notes_no_calls(notes, p);
	notes_skipped(notes, p);
	note_all_losses(notes, p);
	for (struct bench *b = p->benches; b != benches_end(p); b++)
		note_bench(notes, b);
	return notes;
}

/* Write the notes that @find adds to standard error. */
void notes_print(const struct profile *p, void (*find)(json_t *, const struct profile *))
{
	json_t *notes = json_array(), *text;
	size_t i;

	find(notes, p);
	json_array_foreach(notes, i, text)
		note("%s", json_string_value(text));
	json_decref(notes);
}
