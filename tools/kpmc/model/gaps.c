// SPDX-License-Identifier: GPL-2.0
/*
 * Find where others have kept the kernel from measuring what a recording asked for.
 *
 * A gap starts at the last snapshot in which all was well, and ends at the first in
 * which it is again. If the same happens to a row again, its gap grows to include that,
 * so there are only a few for each row however long the recording is.
 */
#include <stdlib.h>

#include "dict.h"
#include "model/gaps.h"
#include "model/instances.h"

#define OFF	"off"

static json_t *find_gap(struct gaps *g, const char *kind, const char *name, bool create)
{
	char *key = xasprintf("%s %s", kind, name);
	json_t *gap = json_object_get(g->found, key);

	if (!gap && create) {
		gap = must(json_pack("{so,sI}", "name", text_json(name), "from_ns", g->from_ns));
		dict_set(g->found, key, gap);
	}
	free(key);
	return gap;
}

static void open_gap(struct gaps *g, const char *kind, const char *name, const char *cause)
{
	json_t *gap = find_gap(g, kind, name, true);

	dict_set(gap, "to_ns", json_null());
	dict_set(gap, "cause", text_json(cause));
}

static void close_gap(struct gaps *g, const char *kind, const char *name)
{
	json_t *gap = find_gap(g, kind, name, false);

	if (json_is_null(json_object_get(gap, "to_ns")))
		dict_set(gap, "to_ns", json_integer(g->to_ns));
}

/* A gap that lies between the two snapshots. */
static void add_gap(struct gaps *g, const char *kind, const char *name, const char *cause)
{
	open_gap(g, kind, name, cause);
	close_gap(g, kind, name);
}

/* The settings that decide which calls are recorded. */
static char *describe_settings(const struct row *r)
{
	char *filter = filter_text(&r->filter);
	char *text = xasprintf("sample %lld%s%s%s%s", r->sample, r->follow ? ", follow" : "",
			       r->clean ? ", clean" : "", filter ? ", filter " : "", filter ?: "");

	free(filter);
	return text;
}

void gaps_init(struct gaps *g, const struct profile *first, bool (*is_loaded)(const char *module))
{
	*g = (struct gaps){ json_object(), json_object(), first->time_ns,
			    .is_loaded = is_loaded };
	for (struct row *r = first->rows; r != rows_end(first); r++) {
		char *settings = describe_settings(r);

		if (r->kind == ROW_REGION && !r->parent)
			dict_set(g->settings, r->name, text_json(settings));
		free(settings);
	}
}

/* @r is the own row of a region. */
static void check_region(struct gaps *g, const struct row *r)
{
	const char *before = dict_text(g->settings, r->name);
	char *now = describe_settings(r);

	if (r->enabled)
		close_gap(g, OFF, r->name);
	else
		open_gap(g, OFF, r->name, "disabled");
	if (before && !same(before, now)) {
		char *cause = xasprintf("changed from '%s' to '%s', and the figures mix both",
					before, now);

		add_gap(g, "changed", r->name, cause);
		free(cause);
	}
	if (!same(before, now))
		dict_set(g->settings, r->name, text_json(now));
	free(now);
}

/* @section is "tasks" or "vm". */
static void compare_section(struct gaps *g, const char *section, const struct profile *old,
			    const struct profile *new)
{
	json_t *a = json_object_get(old->json, section), *b = json_object_get(new->json, section);
	bool was_on = json_is_object(a) && !json_is_false(json_object_get(a, "enabled"));
	bool is_on = json_is_object(b) && !json_is_false(json_object_get(b, "enabled"));

	if (was_on && !is_on)
		open_gap(g, OFF, section, "switched off");
	else if (is_on && !was_on)
		close_gap(g, OFF, section);
	else if (is_on && dict_integer(a, "epoch") !=
			  dict_integer(b, "epoch"))
		add_gap(g, "restarted", section, "started anew");
}

/* @recording has the interval between the snapshots @old and @new already. */
void gaps_find(struct gaps *g, const struct profile *recording, const struct profile *old,
	       const struct profile *new)
{
	g->from_ns = old->time_ns - g->start_ns;
	g->to_ns = new->time_ns - g->start_ns;
	for (struct row *r = recording->rows; r != rows_end(recording); r++) {
		const struct row *own = instances_find_own(new, r);

		/* A function whose module has gone has no calls to miss. */
		if (own)
			check_region(g, own);
		else if (r->module && g->is_loaded(r->module))
			open_gap(g, OFF, r->name, "detached, or its module loaded again");
	}
	if (profile_count(recording, ROW_TASK))
		compare_section(g, "tasks", old, new);
	if (profile_count(recording, ROW_VM))
		compare_section(g, "vm", old, new);
}

/* The kernel dropped news between the snapshots that gaps_find() had last. */
void gaps_add_lost_news(struct gaps *g)
{
	add_gap(g, "lost", "*",
		"the kernel had no room to report some slow calls or removed rows (lower -I)");
}

/* The file's "gaps". */
json_t *gaps_list(const struct gaps *g)
{
	json_t *list = json_array(), *gap;
	const char *key;

	json_object_foreach(g->found, key, gap)
		json_array_append(list, gap);
	return list;
}

void gaps_free(struct gaps *g)
{
	json_decref(g->found);
	json_decref(g->settings);
}
