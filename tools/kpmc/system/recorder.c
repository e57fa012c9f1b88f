// SPDX-License-Identifier: GPL-2.0
/* Build a recording from the kernel's snapshots, with all that a reader must know about it. */
#include <stdlib.h>
#include <string.h>

#include "format/notes.h"
#include "model/exited.h"
#include "model/instances.h"
#include "model/interval.h"
#include "model/paths.h"
#include "model/save.h"
#include "model/slowest.h"
#include "system/kernel.h"
#include "system/recorder.h"
#include "system/session.h"
#include "system/tracers.h"
#include "system/types.h"

/* The "cut_short" of every version of the file but the last. */
#define UNFINISHED \
	"it was cut short: record was killed or failed, the machine went down, or it still runs"

/* @command may be NULL. */
void recorder_init(struct recorder *r, const struct settings *settings, char **command)
{
	char *text = NULL;

	for (char **word = command; word && *word; word++)
		append(&text, "%s%s", text ? " " : "", *word);
	*r = (struct recorder){ settings, save_text(text), save_origin() };
	r->warnings = must(json_object());
	r->traced = must(json_object());
	r->shared = must(json_object());
	free(text);
}

/* A recording that starts at @snapshot, and has no interval yet. */
struct profile *recorder_empty(const struct recorder *r, const struct profile *snapshot)
{
	struct profile *p = recording_new(snapshot, settings_cover, r->settings);

	if (!r->settings->callees.spec)
		json_object_del(p->json, "callees");
	save_set(p->json, "kind", json_string("recording"));
	save_set(p->json, "origin", json_incref(r->origin));
	save_set(p->json, "recording",
		 json_pack("{so,sO,ss,sO*}", "glob", save_text(r->settings->glob),
			   "command", r->command, "cut_short", UNFINISHED,
			   "skipped", r->settings->probes.skipped));
	return p;
}

/* A probe may be disarmed for a while only, and a row's warnings go when its module does. */
static void keep_warnings(struct recorder *r)
{
	json_t *warning;
	size_t i;

	json_array_foreach(json_object_get(r->last->json, "warnings"), i, warning)
		if (notes_is_of_row(json_string_value(warning)))
			save_set(r->warnings, json_string_value(warning), json_true());
}

/* This reads files, so it belongs before the first snapshot and after the last. */
void recorder_find_tracers(struct recorder *r)
{
	if (r->settings->probes.nr || (r->recording && profile_has_paths(r->recording)))
		tracers_find(r->traced);
}

/* Each command waits for a grace period, so these globs may cover more than is recorded. */
static void ask_for_slow_calls(const struct settings *s)
{
	const char *regions = s->glob || s->only_named ? s->glob : "*";

	if (!s->slowest)
		return;
	if (regions) {
		session_keep_slowest(regions, s->slowest, true);
		session_keep_slowest(regions, s->slowest, false);
	}
	if (s->probes.nr && !same(regions, "*"))
		session_keep_slowest(PROBE_PREFIX "*", s->slowest, false);
}

/* The row of @p that a call in the news is of, or NULL. */
static struct row *row_of_call(const struct profile *p, json_t *call)
{
	json_t *types = json_object_get(p->json, "core_types");
	struct row like = { .name = (char *)call_text(call, "row") }, *row = NULL;

	/* The last turn is for a row without a core type. */
	for (size_t i = 0; like.name && !row && i <= json_array_size(types); i++) {
		like.core_type = (char *)call_text(json_array_get(types, i), "name");
		if (!slowest_ran_on(p, call, like.core_type))
			continue;
		like.latency = false;
		row = profile_find(p, &like);
		like.latency = true;
		if (!row)
			row = profile_find(p, &like);
	}
	return row;
}

/* Give a call to its row and to that row's total, as far as they are recorded. */
static void add_slow_call(struct recorder *r, json_t *call)
{
	struct row *row = row_of_call(r->recording, call), *total;
	const struct row *part = row ? row : row_of_call(r->last, call);
	s64 time_ns = call_number(call, "time_ns") - r->start_ns;

	if (!part)
		return;
	json_object_del(call, "row");
	save_set(call, "time_ns", json_integer(time_ns > 0 ? time_ns : 0));
	if (row) {
		slowest_add(row, call);
		types_hold_module(row->module);
	}
	total = instances_find_total(r->recording, part);
	if (total && total->total)
		slowest_add(total, call);
}

static void add_news(struct recorder *r, json_t *news)
{
	struct profile *p = r->recording;
	json_t *item;
	size_t i;

	json_array_foreach(news, i, item) {
		json_t *call = json_object_get(item, "slow_call");
		struct reader rd = {};

		if (!call)
			continue;
		slowest_check(&rd, call);
		if (rd.error)
			die("the kernel reported a slow call in which %s", rd.error);
		add_slow_call(r, call);
	}
	for (struct row *row = p->rows; json_array_size(news) && row != rows_end(p); row++)
		slowest_trim(p, row, r->settings->slowest);
}

/* The session must be open. */
void recorder_start(struct recorder *r)
{
	const struct settings *s = r->settings;
	json_t *news;
	char *error;

	/* A private copy has the regions of one module only. */
	modules_watch(&r->modules, kernel_is_real() && same(kernel_name(), "kpmc") &&
		      (s->glob || !s->only_named));
	ask_for_slow_calls(s);
	r->last = session_read(&news, &r->lost, &error);
	if (!r->last)
		die("%s", error);
	r->start_ns = r->last->time_ns;
	r->recording = recorder_empty(r, r->last);
	gaps_init(&r->gaps, r->last);
	keep_warnings(r);
	add_news(r, news);
	json_decref(news);
}

/* Whether the recording is of latency regions alone, which no event list or read method affects. */
static bool only_latencies(const struct recorder *r, const struct profile *next)
{
	const struct profile *p = r->recording;

	for (struct row *row = p->rows; row != rows_end(p); row++)
		if (!row->latency)
			return false;
	for (struct row *row = next->rows; row != rows_end(next); row++)
		if (!row->latency && settings_cover(row, r->settings))
			return false;
	return profile_has_latencies(next);
}

/* Whether @glob, which may be NULL, could match a region of @module. */
static bool may_cover(const char *glob, const char *module)
{
	char *start = xstrdup(glob ?: ""), *name = xasprintf("%s/", module);
	size_t fixed = strcspn(start, "*?[\\/");
	bool match;

	/* Keep the glob up to its first wildcard, or up to the end of the module's name. */
	start[fixed + (start[fixed] == '/')] = '\0';
	append(&start, "*");
	match = glob_matches(start, name);
	free(start);
	free(name);
	return match;
}

static bool has_module(const struct profile *p, const char *module)
{
	size_t n = strlen(module);

	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (r->kind == ROW_REGION && !strncmp(r->name, module, n) && r->name[n] == '/')
			return true;
	return false;
}

/* A callee that someone else had attached counts all its calls. Take its paths below the root. */
static void find_shared_callees(struct recorder *r, struct profile *interval)
{
	const char *root = r->settings->callees.root;

	for (struct row *row = interval->rows; root && row != rows_end(interval); row++)
		if (!settings_cover(row, r->settings) && paths_keep_below(interval, row, root))
			save_set(r->shared, row->name, json_true());
}

static bool is_wanted(const struct row *row, const void *recorder)
{
	const struct recorder *r = recorder;

	return settings_cover(row, r->settings) ||
	       (row_function(row) && json_object_get(r->shared, row->name));
}

static void add_snapshot(struct recorder *r, struct profile *next, json_t *short_lived)
{
	struct profile *interval = interval_between(r->last, next);
	const char *module;
	json_t *unused;

	if (!r->mid_interval)
		recording_next_interval(r->recording);
	find_shared_callees(r, interval);
	recording_add(r->recording, interval, is_wanted, r);
	profile_free(interval);
	exited_fold(r->recording, next);
	gaps_find(&r->gaps, r->recording, r->last, next);
	json_object_foreach(short_lived, module, unused)
		if (may_cover(r->settings->glob, module) && !has_module(r->last, module))
			gaps_add_unseen(&r->gaps, module);
	profile_free(r->last);
	r->last = next;
	keep_warnings(r);
}

/* Add what has happened since the last snapshot. Returns false if the recording cannot go on. */
bool recorder_read(struct recorder *r, bool ends_interval)
{
	json_t *short_lived = modules_short_lived(&r->modules), *news;
	struct profile *next = session_read(&news, &r->lost, &r->cut_short);

	if (next && !(only_latencies(r, next) && interval_same_boot(r->last, next)))
		r->cut_short = xstrdup(interval_mismatch(r->last, next));
	if (r->cut_short) {
		profile_free(next);
	} else {
		add_snapshot(r, next, short_lived);
		add_news(r, news);
	}
	json_decref(news);
	r->mid_interval = !ends_interval;
	json_decref(short_lived);
	return !r->cut_short;
}

/* That the command's process exits is no news. */
static bool is_expected(const struct recorder *r, const char *warning)
{
	char *text = xasprintf(": its filter's process %lld has exited", r->settings->filter.pid);
	bool expected = r->settings->own_pid && strstr(warning, text);

	free(text);
	return expected;
}

/* Those of the last snapshot, and all that keep_warnings() saw. */
static json_t *all_warnings(const struct recorder *r)
{
	json_t *all = json_array(), *item;
	const char *text;
	size_t i;

	json_array_foreach(json_object_get(r->last->json, "warnings"), i, item)
		if (!notes_is_of_row(json_string_value(item)))
			save_push(all, json_incref(item));
	json_object_foreach(r->warnings, text, item)
		if (!is_expected(r, text))
			save_push(all, save_text(text));
	return all;
}

/* Keep the kernel's latest account of the callees, and add which of them were shared. */
static void describe_callees(struct recorder *r)
{
	json_t *json = r->recording->json, *shared = json_array(), *unused;
	const char *name;

	if (same(profile_text(r->last, "callees", "root"), r->settings->callees.root))
		json_object_set(json, "callees", json_object_get(r->last->json, "callees"));
	json_object_foreach(r->shared, name, unused)
		save_push(shared, save_text(name));
	save_set(json_object_get(json, "recording"), "shared_callees", shared);
}

/* The recording so far, ready to be saved. */
const struct profile *recorder_result(struct recorder *r, bool finished)
{
	json_t *json = r->recording->json, *recording = json_object_get(json, "recording");
	json_t *types = json_object_get(r->last->json, "core_types");

	/* Take the counters' state from the last snapshot: at the first they may have been idle. */
	if (types)
		json_object_set(json, "core_types", types);
	save_set(json, "warnings", all_warnings(r));
	save_set(recording, "gaps", gaps_list(&r->gaps));
	if (r->settings->callees.root)
		describe_callees(r);
	tracers_mark(r->recording, r->traced);
	if (r->lost)
		save_set(recording, "slow_calls_lost", json_integer(r->lost));
	if (finished) {
		save_set(recording, "cut_short", save_text(r->cut_short));
		types_apply(r->recording);
	}
	instances_order(r->recording);
	return r->recording;
}

void recorder_free(struct recorder *r)
{
	json_decref(r->command);
	json_decref(r->origin);
	json_decref(r->warnings);
	json_decref(r->traced);
	json_decref(r->shared);
	profile_free(r->last);
	profile_free(r->recording);
	gaps_free(&r->gaps);
	modules_free(&r->modules);
	free(r->cut_short);
}
