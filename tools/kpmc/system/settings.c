// SPDX-License-Identifier: GPL-2.0
/* Change the kernel's settings for a recording, and put them back however it ends. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/save.h"
#include "system/kernel.h"
#include "system/settings.h"

struct undo {
	char *command;
	char *region;		/* skip the command if this region is gone */
	char *events;		/* skip it if the event list is no longer this one */
};

static struct undo *undos;
static size_t nr_undos;
static bool attached;		/* there may be functions to detach */

/* Takes ownership of @command. */
static void run_command(char *command)
{
	char *cause = kernel_command(command);

	if (cause)
		die("'%s' was refused: %s", command, cause);
	free(command);
}

/* Run @command, and remember @undo for settings_restore(). Takes ownership of both strings. */
static struct undo *change_setting(char *command, char *undo, const char *region)
{
	run_command(command);
	undos = xgrow(undos, nr_undos, sizeof(*undos));
	undos[nr_undos] = (struct undo){ undo, xstrdup(region) };
	return &undos[nr_undos++];
}

static char *event_list(const struct profile *p)
{
	return xstrdup(profile_text(p, NULL, "event_list")) ?: profile_event_list(p);
}

static bool has_event_list(const struct profile *p, const char *events)
{
	char *list = event_list(p);
	bool equal = same(list, events);

	free(list);
	return equal;
}

static bool has_region(const struct profile *p, const char *name)
{
	if (profile_find_region(p, name, NULL))
		return true;
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (r->kind == ROW_REGION && same(r->name, name))
			return true;
	return false;
}

static bool undo_one(const struct undo *u, const struct profile *now)
{
	char *cause;

	if (u->region && !has_region(now, u->region))
		return true;
	if (u->events && !has_event_list(now, u->events)) {
		note("someone else has changed the event list, so it stays as it is");
		return true;
	}
	cause = kernel_command(u->command);
	if (cause)
		note("cannot restore a setting: '%s' was refused: %s", u->command, cause);
	free(cause);
	return !cause;
}

/* Returns whether everything is as it was. */
bool settings_restore(void)
{
	char *error = NULL;
	struct profile *now = nr_undos || attached ? kernel_try_snapshot(&error) : NULL;
	bool restored = !error;

	if (error)
		note("cannot restore the settings: %s", error);
	while (nr_undos) {
		struct undo *u = &undos[--nr_undos];

		if (now)
			restored &= undo_one(u, now);
		free(u->command);
		free(u->region);
		free(u->events);
	}
	if (now && attached)
		restored &= probes_detach(now);
	attached = false;
	free(error);
	profile_free(now);
	return restored;
}

static void restore_at_exit(void)
{
	settings_restore();
}

/* Whether the row belongs in the recording. */
bool settings_cover(const struct row *r, const void *settings)
{
	const struct settings *s = settings;

	if (r->kind != ROW_REGION)
		return r->kind == ROW_TASK ? s->tasks : s->vm;
	if (json_object_get(s->probes.rows, r->name))
		return true;
	return s->glob ? row_matches(r, s->glob) : r->enabled && !s->only_named;
}

static bool tasks_are_on(const struct profile *p)
{
	return json_is_true(json_object_get(json_object_get(p->json, "tasks"), "enabled"));
}

static s64 counted_vm(const struct profile *p)
{
	return json_integer_value(json_object_get(json_object_get(p->json, "vm"), "pid"));
}

/* Whether a new event list would discard something of @r. */
static bool holds_data(const struct profile *p, const struct row *r)
{
	return r->calls && !r->latency && (r->kind == ROW_REGION || tasks_are_on(p));
}

/* The names of the regions that have a row in the recording, as the keys of an object. */
static json_t *covered_regions(const struct settings *s, const struct profile *p)
{
	json_t *names = must(json_object());

	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (r->kind == ROW_REGION && settings_cover(r, s))
			save_set(names, r->region, json_true());
	return names;
}

/* Latency regions ignore "follow". */
static bool starts_following(const struct settings *s, const struct row *r)
{
	return s->follow && !r->follow && !r->latency;
}

/* No region is inside itself. The strings stay those of @s. */
static struct filter filter_for(const struct settings *s, const struct row *r)
{
	struct filter f = s->filter;

	if (same(f.inside, r->region))
		f.inside = NULL;
	return f;
}

static bool changes_filter(const struct settings *s, const struct row *r)
{
	struct filter f = filter_for(s, r);

	return filter_is_set(&f) && !filter_equal(&f, &r->filter);
}

/* Whether @r lacks the filter that was asked for, as a region does that came later. */
bool settings_miss_filter(const struct settings *s, const struct row *r)
{
	struct filter f = filter_for(s, r);

	return r->kind == ROW_REGION && filter_is_set(&f) && !filter_is_set(&r->filter);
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
		if (starts_following(s, r) && r->clean)
			die("--follow cannot be combined with 'clean', which is on for %s",
			    r->region);
		if (s->force || !r->calls)
			continue;
		if (s->sample && r->sample != s->sample)
			die("changing the sampling would discard the data of %s; use --force",
			    r->region);
		if (starts_following(s, r))
			die("--follow would discard the data of %s; use --force", r->region);
		if (changes_filter(s, r))
			die("changing the filter would discard the data of %s; use --force",
			    r->region);
	}
	json_decref(covered);
}

/* Refuse, before anything changes, what would wipe data that others may be reading. */
static void check_harmless(const struct settings *s, const struct profile *p)
{
	bool new_events = s->events && !has_event_list(p, s->events);

	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (new_events && holds_data(p, r))
			die("events other than %s would discard the data of %s; use --force",
			    event_list(p), r->region ?: "the tasks");
	if (s->vm && counted_vm(p) && (counted_vm(p) != s->vm || new_events))
		die("that would discard the data of the VM with pid %lld; use --force",
		    counted_vm(p));
}

static void set_events(const struct settings *s, const struct profile *before)
{
	char *old = event_list(before);
	struct profile *after;
	struct undo *u;

	u = change_setting(xasprintf("events %s", s->events), xasprintf("events %s", old), NULL);
	after = kernel_snapshot();
	u->events = event_list(after);
	profile_free(after);
	free(old);
}

/*
 * A VM counts the events that were set when its counting started. So "vm" must
 * come after "events" when restoring too, and the two undo entries are swapped.
 */
static void set_vm(s64 pid, s64 before, bool after_events)
{
	char *undo = before ? xasprintf("vm %lld", before) : xstrdup("vm off");
	struct undo *u = change_setting(xasprintf("vm %lld", pid), undo, NULL);
	struct undo vm = *u;

	if (after_events) {
		u[0] = u[-1];
		u[-1] = vm;
	}
}

static char *filter_command(const char *region, const struct filter *f)
{
	char *text = filter_text(f), *command = xasprintf("filter %s %s", region, text ?: "off");

	free(text);
	return command;
}

static void set_filter(const struct settings *s, const struct row *r)
{
	struct filter f = filter_for(s, r);
	char *command = filter_command(r->region, &f);

	/* What will be detached needs no undoing, and each command makes the kernel wait. */
	if (probes_are_ours(r->name))
		run_command(command);
	else
		change_setting(command, filter_command(r->region, &r->filter), r->region);
}

/* A disabled region has no spans to be inside of. */
static void enable_outer(struct settings *s, const struct profile *p)
{
	const struct row *r = find_outer(s, p);

	if (!r)
		die("there is no region '%s' to be inside of; see 'kpmc list'", s->filter.inside);
	if (!r->enabled && !settings_cover(r, s))
		change_setting(xasprintf("enable %s", r->region),
			       xasprintf("disable %s", r->region), r->region);
}

/* Settings belong to a whole region: its stages, instances and core types follow. */
static void set_regions(const struct settings *s, const struct profile *p)
{
	json_t *done = must(json_object());

	for (struct row *r = p->rows; r != rows_end(p); r++) {
		const char *name = r->region;

		if (r->kind != ROW_REGION || !settings_cover(r, s) || json_object_get(done, name))
			continue;
		json_object_set_new(done, name, json_true());
		if (changes_filter(s, r))
			set_filter(s, r);
		if (s->sample && s->sample != r->sample)
			change_setting(xasprintf("sample %s %lld", name, s->sample),
				       xasprintf("sample %s %lld", name, r->sample), name);
		if (starts_following(s, r))
			change_setting(xasprintf("follow %s on", name),
				       xasprintf("follow %s off", name), name);
		if (!r->enabled)
			change_setting(xasprintf("enable %s", name),
				       xasprintf("disable %s", name), name);
	}
	json_decref(done);
}

/* Die before anything changes: the kernel would refuse "vm" only after new events cost data. */
void settings_check_features(const struct settings *s, const struct profile *p)
{
	if (settings_filter(s))
		kernel_need_feature(p, "filter", "--pid, --cpus or --inside");
	if (s->probes.nr)
		kernel_need_feature(p, "attach", "--attach");
	if (s->tasks)
		kernel_need_feature(p, "tasks", "--tasks");
	if (s->follow)
		kernel_need_feature(p, "tasks", "--follow");
	if (s->vm)
		kernel_need_feature(p, "guest", "--vm");
}

/* Dies, with everything as it was, if the kernel refuses a part. */
void settings_apply(struct settings *s)
{
	struct profile *p = kernel_snapshot();
	bool new_events = s->events && !has_event_list(p, s->events);

	probes_find(&s->probes, p);
	if (s->filter.inside)
		find_outer(s, p);
	if (!s->force)
		check_harmless(s, p);
	check_regions(s, p);
	atexit(restore_at_exit);
	/* Changing the events discards data, so first do what else the kernel may refuse. */
	attached = s->probes.nr;
	probes_attach(&s->probes, &p);
	if (s->filter.inside)
		enable_outer(s, p);
	if ((s->tasks || s->follow) && !tasks_are_on(p))
		change_setting(xstrdup("tasks on"), xstrdup("tasks off"), NULL);
	set_regions(s, p);
	if (new_events)
		set_events(s, p);
	if (s->vm && (s->vm != counted_vm(p) || new_events))
		set_vm(s->vm, counted_vm(p), new_events);
	profile_free(p);
}
