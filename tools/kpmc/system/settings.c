// SPDX-License-Identifier: GPL-2.0
/* Give the kernel the settings of a recording. It undoes them when the session is closed. */
#include <stdlib.h>
#include <string.h>

#include "dict.h"
#include "system/session.h"
#include "system/settings.h"

/* The allocated list, as the command "events" takes it. */
static char *event_list(const struct profile *p)
{
	const char *list = profile_text(p, NULL, "event_list");

	return list ? xstrdup(list) : profile_event_list(p);
}

static bool counts_tasks(const struct profile *p)
{
	return json_is_true(json_object_get(json_object_get(p->json, "tasks"), "enabled"));
}

/* The pid of the VM that is counted, or 0. */
static s64 counted_vm(const struct profile *p)
{
	return dict_integer(json_object_get(p->json, "vm"), "pid");
}

static bool alters_events(const struct settings *s, const struct profile *p)
{
	char *list = event_list(p);
	bool differ = s->events && !same(list, s->events);

	free(list);
	return differ;
}

/* Whether the row belongs in the recording. */
bool settings_cover(const struct row *r, const void *settings)
{
	const struct settings *s = settings;

	if (r->kind != ROW_REGION)
		return r->kind == ROW_TASK ? s->tasks : s->vm;
	if (json_object_get(s->probes.rows, r->name))
		return true;
	if (r->below && same(r->below, s->callees.root))
		return true;
	return s->glob ? row_matches(r, s->glob) : r->enabled && !r->below && !s->only_named;
}

/* Whether a new event list would discard something of @r. */
static bool holds_data(const struct profile *p, const struct row *r)
{
	return r->calls && !r->latency && (r->kind == ROW_REGION || counts_tasks(p));
}

/* The names of the regions that have a row in the recording, as the keys of an object. */
static json_t *covered_regions(const struct settings *s, const struct profile *p)
{
	json_t *names = json_object();

	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (r->kind == ROW_REGION && settings_cover(r, s))
			dict_mark(names, r->region);
	return names;
}

/* Latency regions ignore "follow". */
static bool starts_following(const struct settings *s, const struct row *r)
{
	return s->follow && !r->follow && !r->latency;
}

/* No region is inside itself. The strings stay those of @s. */
static struct filter filter_for(const struct settings *s, const char *region)
{
	struct filter f = s->filter;

	if (same(f.inside, region))
		f.inside = NULL;
	return f;
}

static bool alters_filter(const struct settings *s, const struct row *r)
{
	struct filter f = filter_for(s, r->region);

	return filter_is_set(&f) && !filter_equal(&f, &r->filter);
}

/* The row that --inside names. Its name replaces the user's, which may have a dash. */
static const struct row *find_outer(struct settings *s, const struct profile *p)
{
	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (r->kind != ROW_REGION || !glob_matches(s->filter.inside, r->name))
			continue;
		free(s->filter.inside);
		s->filter.inside = xstrdup(r->name);
		return r;
	}
	return NULL;
}

/* A setting restarts all rows of its region, also those that are not recorded. */
static void check_regions(const struct settings *s, const struct profile *p)
{
	json_t *covered = covered_regions(s, p);

	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (r->kind != ROW_REGION || !json_object_get(covered, r->region))
			continue;
		if (s->force || !r->calls)
			continue;
		if (s->sample && r->sample != s->sample)
			die("changing the sampling would discard the data of %s; use --force",
			    r->region);
		if (starts_following(s, r))
			die("--follow would discard the data of %s; use --force", r->region);
		if (alters_filter(s, r))
			die("changing the filter would discard the data of %s; use --force",
			    r->region);
	}
	json_decref(covered);
}

/* Refuse, before anything changes, what would wipe data that others may be reading. */
static void check_harmless(const struct settings *s, const struct profile *p)
{
	bool new_events = alters_events(s, p);

	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (new_events && holds_data(p, r))
			die("events other than %s would discard the data of %s; use --force",
			    event_list(p), r->region ?: "the tasks");
	if (s->vm && counted_vm(p) && (counted_vm(p) != s->vm || new_events))
		die("that would discard the data of the VM with pid %lld; use --force",
		    counted_vm(p));
}

/* The kernel follows one root at a time, and its callees measure only a part of their calls. */
static void check_callees(const struct settings *s, const struct profile *p)
{
	static const char remedy[] = "wait for that record to end, or write 'callees off'";
	const char *root = profile_text(p, "callees", "root");

	if (root && s->callees.spec)
		die("the callees of %s are being measured, and there can be only one root; %s",
		    root, remedy);
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (r->below && probes_cover(&s->probes, r))
			die("%s is attached as a callee, and counts only its calls below %s; %s",
			    row_function(r), r->below, remedy);
}

/* Die before anything changes: the kernel would refuse "vm" only after new events cost data. */
void settings_check_features(const struct settings *s, const struct profile *p)
{
	if (settings_filter(s))
		kernel_need_feature(p, "filter", "--pid, --cpus or --inside");
	if (s->probes.nr)
		kernel_need_feature(p, "attach", s->callees.spec ? "--callees" : "--attach");
	if (s->tasks)
		kernel_need_feature(p, "tasks", "--tasks");
	if (s->vm)
		kernel_need_feature(p, "guest", "--vm");
}

/*
 * Give the regions that match @glob the recording's settings, but for enabling them.
 * @when is "later " for the regions of modules that load from now on, and otherwise "".
 */
static void set_regions(const struct settings *s, const char *when, const char *glob)
{
	struct filter f = filter_for(s, glob);
	char *filter = filter_text(&f);

	if (filter)
		session_command("%sfilter %s %s", when, glob, filter);
	if (s->sample)
		session_command("%ssample %s %lld", when, glob, s->sample);
	if (s->follow)
		session_command("%sfollow %s on", when, glob);
	free(filter);
}

/*
 * The allocated glob for the regions that may join the recording, or NULL if none can.
 * A region has no instances yet as its module loads, so that part of the user's glob is cut off.
 */
static char *later_glob(const struct settings *s)
{
	if (!s->glob)
		return s->only_named ? NULL : xstrdup("*");
	return must(strndup(s->glob, 1 + strcspn(s->glob + 1, ":")));
}

static void set_later_regions(const struct settings *s)
{
	char *glob = later_glob(s);

	if (glob)
		set_regions(s, "later ", glob);
	if (s->glob)
		session_command("later enable %s", glob);
	free(glob);
}

/*
 * The session holds each region that it names, so that no other session's end takes its
 * settings away. That is why it also enables those that are enabled. Attaching holds too.
 */
static void set_present_regions(const struct settings *s, const struct profile *p)
{
	json_t *done = json_object();

	if (s->glob) {
		set_regions(s, "", s->glob);
		session_command("enable %s", s->glob);
	}
	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (r->kind != ROW_REGION || r->parent || !settings_cover(r, s) ||
		    (s->glob && row_matches(r, s->glob)) || json_object_get(done, r->name))
			continue;
		/* A region has a row for each core type. */
		dict_mark(done, r->name);
		set_regions(s, "", r->name);
		if (!r->enabled || !json_object_get(s->probes.rows, r->name))
			session_command("enable %s", r->name);
	}
	json_decref(done);
}

/* Tell of the filters that others have set, and hold the regions that those are inside of. */
static void accept_filters(const struct settings *s, const struct profile *p)
{
	json_t *outer = json_object();
	bool told = false;

	for (struct row *r = p->rows; r != rows_end(p); r++) {
		char *text = filter_text(&r->filter);

		if (text && settings_cover(r, s)) {
			if (!told)
				note("warning: %s already has the filter '%s'", r->region, text);
			told = true;
			if (r->filter.inside)
				dict_mark(outer, r->filter.inside);
		}
		free(text);
	}
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (r->kind == ROW_REGION && r->enabled && json_object_get(outer, r->name))
			session_command("enable %s", r->name);
	json_decref(outer);
}

/* Find the rows of the functions that the options name, now that they are attached. */
static void find_named_rows(struct settings *s, const struct profile *p)
{
	if (s->callees.spec)
		s->callees.root = probes_only_row("--callees", s->callees.spec, p);
	if (s->inside) {
		free(s->filter.inside);
		s->filter.inside = probes_only_row("--inside", s->inside, p);
	}
}

/* Dies if the kernel refuses a part. *@p is a recent snapshot, and is replaced by a newer one. */
void settings_apply(struct settings *s, struct profile **p)
{
	bool new_events = alters_events(s, *p);

	check_callees(s, *p);
	probes_find(&s->probes, *p);
	if (s->filter.inside && !find_outer(s, *p) && !s->inside)
		die("--inside: there is no region '%s'; see 'kpmc list'", s->filter.inside);
	if (!s->force)
		check_harmless(s, *p);
	check_regions(s, *p);

	if (kernel_has_feature(*p, "attach"))
		session_command("ignore");
	probes_attach(&s->probes, p);
	find_named_rows(s, *p);
	/* A disabled region has no spans to be inside of. */
	if (s->filter.inside)
		session_command("enable %s", s->filter.inside);
	if (s->tasks)
		session_command("tasks on");

	/* A module that loads meanwhile is either in the new snapshot, or comes "later". */
	set_later_regions(s);
	kernel_refresh(p);
	set_present_regions(s, *p);
	if (!filter_is_set(&s->filter))
		accept_filters(s, *p);

	/* Changing the events discards data, so it comes after all else that may be refused. */
	if (new_events)
		session_command("events %s", s->events);
	/* This restarts the count, so a guest that is being counted is left as it is. */
	if (s->vm && (s->vm != counted_vm(*p) || new_events))
		session_command("vm %lld", s->vm);
	if (new_events)
		kernel_refresh(p);
}

/* Each command waits for a grace period, so these globs may cover more than is recorded. */
void settings_keep_slowest(const struct settings *s)
{
	char *regions = s->slowest ? later_glob(s) : NULL;

	if (regions) {
		session_command("later slowest %s %lld", regions, s->slowest);
		session_command("slowest %s %lld", s->glob ?: regions, s->slowest);
	}
	if (s->slowest && s->probes.nr && (s->glob || !regions))
		session_command("slowest " PROBE_PREFIX "* %lld", s->slowest);
	free(regions);
}
