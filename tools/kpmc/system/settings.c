// SPDX-License-Identifier: GPL-2.0
/* Decide which of the kernel's settings a recording has to change. changes.c puts them back. */
#include <stdlib.h>

#include "model/save.h"
#include "system/changes.h"
#include "system/kernel.h"
#include "system/settings.h"
#include "system/state.h"

static bool alters_events(const struct settings *s, const struct profile *p)
{
	char *list = state_event_list(p);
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
	return r->calls && !r->latency && (r->kind == ROW_REGION || state_tasks_on(p));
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

static bool alters_filter(const struct settings *s, const struct row *r)
{
	struct filter f = filter_for(s, r);

	return filter_is_set(&f) && !filter_equal(&f, &r->filter);
}

/* Whether @r lacks the filter that was asked for, as a region does that came later. */
bool settings_miss_filter(const struct settings *s, const struct row *r)
{
	struct filter f = filter_for(s, r);

	/* A callee follows the filter of its root. */
	return r->kind == ROW_REGION && !r->below && filter_is_set(&f) &&
	       !filter_is_set(&r->filter);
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
			    state_event_list(p), r->region ?: "the tasks");
	if (s->vm && state_vm(p) && (state_vm(p) != s->vm || new_events))
		die("that would discard the data of the VM with pid %lld; use --force",
		    state_vm(p));
}

/* The kernel follows one root at a time, and its callees measure only a part of their calls. */
static void check_callees(const struct settings *s, const struct profile *p)
{
	static const char remedy[] = "wait for that record to end, or see 'kpmc doctor'";
	const char *root = profile_text(p, "callees", "root");

	if (root && s->callees.spec)
		die("the callees of %s are being measured, and there can be only one root; %s",
		    root, remedy);
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (r->below && probes_cover(&s->probes, r))
			die("%s is attached as a callee, and counts only its calls below %s; %s",
			    row_function(r), r->below, remedy);
}

static void set_filter(const struct settings *s, const struct row *r)
{
	struct filter f = filter_for(s, r);
	char *text = state_filter(&f);

	changes_plan("filter", r->region, "filter %s %s", r->region, text);
	free(text);
}

/* A disabled region has no spans to be inside of. */
static void enable_outer(struct settings *s, const struct profile *p)
{
	const struct row *r = find_outer(s, p);

	if (!r)
		die("there is no region '%s' to be inside of; see 'kpmc list'", s->filter.inside);
	if (!r->enabled && !settings_cover(r, s))
		changes_plan("enable", r->region, "enable %s", r->region);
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
		if (alters_filter(s, r))
			set_filter(s, r);
		if (s->sample && s->sample != r->sample)
			changes_plan("sample", name, "sample %s %lld", name, s->sample);
		if (starts_following(s, r))
			changes_plan("follow", name, "follow %s on", name);
		if (!r->enabled)
			changes_plan("enable", name, "enable %s", name);
	}
	json_decref(done);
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

/* What another record has set up for these regions has to stay until this one ends too. */
static void join_others(const struct settings *s, const struct profile *p)
{
	json_t *regions = covered_regions(s, p);
	const struct row *filtered = NULL;

	if (s->filter.inside)
		save_set(regions, s->filter.inside, json_true());
	for (struct row *r = p->rows; r != rows_end(p); r++) {
		if (r->kind != ROW_REGION || !settings_cover(r, s))
			continue;
		if (!filtered && !settings_filter(s) && filter_is_set(&r->filter))
			filtered = r;
		if (r->filter.inside)
			save_set(regions, r->filter.inside, json_true());
	}
	if (changes_join(regions, s->tasks, s->vm) && filtered) {
		char *text = filter_text(&filtered->filter);

		note("warning: this record shares another's settings, so %s has the filter '%s'",
		     filtered->region, text);
		free(text);
	}
	json_decref(regions);
}

/*
 * Returns a snapshot with the new settings. Dies, with everything as it was, if the
 * kernel refuses a part. @command is the process of the record's COMMAND, or 0.
 */
struct profile *settings_apply(struct settings *s, pid_t command)
{
	struct profile *p = kernel_snapshot();
	bool new_events = alters_events(s, p);

	changes_begin(p, command);
	check_callees(s, p);
	probes_find(&s->probes, p);
	if (s->filter.inside)
		find_outer(s, p);
	if (!s->force)
		check_harmless(s, p);
	check_regions(s, p);
	/* Changing the events discards data, so first do what else the kernel may refuse. */
	changes_attach(&s->probes, &p);
	if (s->callees.spec)
		s->callees.root = probes_only_row("--callees", s->callees.spec, p);
	if (s->inside) {
		free(s->filter.inside);
		s->filter.inside = probes_only_row("--inside", s->inside, p);
	}
	if (s->filter.inside)
		enable_outer(s, p);
	join_others(s, p);
	if (s->tasks && !state_tasks_on(p))
		changes_plan("tasks", NULL, "tasks on");
	set_regions(s, p);
	if (new_events)
		changes_plan("events", NULL, "events %s", s->events);
	if (s->vm && (s->vm != state_vm(p) || new_events))
		changes_plan("vm", NULL, "vm %lld", s->vm);
	changes_make(&p);
	return p;
}
