// SPDX-License-Identifier: GPL-2.0
/* Build a recording from the kernel's snapshots, with all that a reader must know about it. */
#include <stdlib.h>
#include <string.h>

#include "dict.h"
#include "model/exited.h"
#include "model/instances.h"
#include "model/interval.h"
#include "model/news.h"
#include "model/paths.h"
#include "model/save.h"
#include "model/slowest.h"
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
	*r = (struct recorder){ settings, text_json(text), save_origin() };
	r->warnings = json_object();
	r->traced = json_object();
	r->shared = json_object();
	free(text);
}

/* A recording that starts at @snapshot, and has no interval yet. */
struct profile *recorder_empty(const struct recorder *r, const struct profile *snapshot)
{
	struct profile *p = recording_new(snapshot, settings_cover, r->settings);

	if (!r->settings->callees.spec)
		json_object_del(p->json, "callees");
	dict_set(p->json, "kind", json_string("recording"));
	dict_set(p->json, "origin", json_incref(r->origin));
	dict_set(p->json, "recording",
		 json_pack("{so,sO,ss,sO*}", "glob", text_json(r->settings->glob),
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
		if (warning_is_of_row(json_string_value(warning)))
			dict_mark(r->warnings, json_string_value(warning));
}

/* This reads files, so it belongs before the first snapshot and after the last. */
void recorder_find_tracers(struct recorder *r)
{
	if (r->settings->probes.nr || (r->recording && profile_has_paths(r->recording)))
		tracers_find(r->traced);
}

/* The row of @p that a call in the news is of, or NULL. */
static struct row *row_of_call(const struct profile *p, json_t *call)
{
	json_t *types = json_object_get(p->json, "core_types");
	struct row like = { .name = (char *)dict_text(call, "row") }, *row = NULL;

	/* The last turn is for a row without a core type. */
	for (size_t i = 0; like.name && !row && i <= json_array_size(types); i++) {
		like.core_type = (char *)dict_text(json_array_get(types, i), "name");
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
static void add_slow_call(struct recorder *r, const struct profile *all, json_t *call)
{
	struct row *row = row_of_call(r->recording, call), *total;
	const struct row *part = row ? row : row_of_call(all, call);
	s64 time_ns = call_number(call, "time_ns") - r->start_ns;

	if (!part)
		return;
	json_object_del(call, "row");
	dict_set(call, "time_ns", json_integer(time_ns > 0 ? time_ns : 0));
	if (row) {
		slowest_add(row, call);
		types_hold_module(row->module);
	}
	total = instances_find_total(r->recording, part);
	if (total && total->total)
		slowest_add(total, call);
}

/* @all has every row that the calls can be of, recorded or not. */
static void add_slow_calls(struct recorder *r, const struct profile *all, json_t *news)
{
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
		add_slow_call(r, all, call);
	}
}

static void trim_slow_calls(struct recorder *r)
{
	for (struct row *row = r->recording->rows; row != rows_end(r->recording); row++)
		slowest_trim(r->recording, row, r->settings->slowest);
}

/* The session must be open. The final figures in the first news are from before the start. */
void recorder_start(struct recorder *r)
{
	json_t *news;
	char *error;
	bool lost;

	settings_keep_slowest(r->settings);
	r->last = session_read(&news, &lost, &error);
	if (!r->last)
		die("%s", error);
	r->start_ns = r->last->time_ns;
	r->recording = recorder_empty(r, r->last);
	gaps_init(&r->gaps, r->last, kernel_has_module);
	keep_warnings(r);
	add_slow_calls(r, r->last, news);
	trim_slow_calls(r);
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

/* A callee that someone else had attached counts all its calls. Take its paths below the root. */
static void find_shared_callees(struct recorder *r, struct profile *interval)
{
	const char *root = r->settings->callees.root;

	for (struct row *row = interval->rows; root && row != rows_end(interval); row++)
		if (!settings_cover(row, r->settings) && paths_keep_below(interval, row, root))
			dict_mark(r->shared, row->name);
}

/* A row that had calls in an interval was enabled, whatever it was as the interval ended. */
static bool is_wanted(const struct row *row, const void *recorder)
{
	const struct recorder *r = recorder;
	struct row meanwhile = *row;

	meanwhile.enabled |= row->calls > 0;
	return settings_cover(&meanwhile, r->settings) ||
	       (row_function(row) && json_object_get(r->shared, row->name));
}

static void add_snapshot(struct recorder *r, struct profile *next, json_t *news, bool lost)
{
	struct profile *finals = news_finals(next, news);
	struct profile *interval = interval_since(r->last, next, finals);

	if (!r->mid_interval)
		recording_next_interval(r->recording);
	find_shared_callees(r, interval);
	recording_add(r->recording, interval, is_wanted, r);
	add_slow_calls(r, interval, news);
	exited_fold(r->recording, next);
	if (json_array_size(news))
		trim_slow_calls(r);
	gaps_find(&r->gaps, r->recording, r->last, next);
	if (lost)
		gaps_add_lost_news(&r->gaps);
	profile_free(interval);
	profile_free(finals);
	profile_free(r->last);
	r->last = next;
	keep_warnings(r);
}

/* Add what has happened since the last snapshot. Returns false if the recording cannot go on. */
bool recorder_read(struct recorder *r, bool ends_interval)
{
	struct profile *next;
	json_t *news;
	bool lost;

	next = session_read(&news, &lost, &r->cut_short);
	if (next && !(only_latencies(r, next) && interval_same_boot(r->last, next)))
		r->cut_short = xstrdup(interval_mismatch(r->last, next));
	if (r->cut_short)
		profile_free(next);
	else
		add_snapshot(r, next, news, lost);
	json_decref(news);
	r->mid_interval = !ends_interval;
	return !r->cut_short;
}

/* That the command's process exits is no news. */
static bool is_expected(const struct recorder *r, const char *warning)
{
	return r->settings->own_pid && strstr(warning, ": its filter's process") &&
	       strstr(warning, " exited");
}

/* Those of the last snapshot, and all that keep_warnings() saw. */
static json_t *all_warnings(const struct recorder *r)
{
	json_t *all = json_array(), *item;
	const char *text;
	size_t i;

	json_array_foreach(json_object_get(r->last->json, "warnings"), i, item)
		if (!warning_is_of_row(json_string_value(item)))
			list_push(all, json_incref(item));
	json_object_foreach(r->warnings, text, item)
		if (!is_expected(r, text))
			list_push(all, text_json(text));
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
		list_push(shared, text_json(name));
	dict_set(json_object_get(json, "recording"), "shared_callees", shared);
}

/* The recording so far, ready to be saved. */
const struct profile *recorder_result(struct recorder *r, bool finished)
{
	json_t *json = r->recording->json, *recording = json_object_get(json, "recording");
	json_t *types = json_object_get(r->last->json, "core_types");

	/* Take the counters' state from the last snapshot: at the first they may have been idle. */
	if (types)
		json_object_set(json, "core_types", types);
	dict_set(json, "warnings", all_warnings(r));
	dict_set(recording, "gaps", gaps_list(&r->gaps));
	if (r->settings->callees.root)
		describe_callees(r);
	for (struct row *row = r->recording->rows; row != rows_end(r->recording); row++)
		if (row->slowest)
			recording_narrow_max(r->recording, row);
	tracers_mark(r->recording, r->traced);
	if (finished) {
		dict_set(recording, "cut_short", text_json(r->cut_short));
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
	free(r->cut_short);
}
