// SPDX-License-Identifier: GPL-2.0
/* Which calls a report's figures leave out. Every format must tell that in some way. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "dict.h"
#include "format/drops.h"
#include "format/notes.h"
#include "format/omitted.h"

/* How many gaps the recording has for each name. The caller frees the result. */
json_t *omitted_index_gaps(const struct profile *p)
{
	json_t *gaps = json_object_get(json_object_get(p->json, "recording"), "gaps");
	json_t *index = json_object(), *gap;
	size_t i;

	json_array_foreach(gaps, i, gap) {
		const char *name = dict_text(gap, "name");

		if (name)
			dict_set(index, name, json_integer(dict_integer(index, name) + 1));
	}
	return index;
}

/* A row has the gaps of its module, its region and its instance. Those of "*" are everyone's. */
s64 omitted_count_gaps(json_t *index, const struct row *r)
{
	char *module;
	s64 count;

	if (r->kind != ROW_REGION)
		return dict_integer(index, r->kind == ROW_TASK ? "tasks" : "vm");
	module = xasprintf("%.*s/*", (int)strcspn(r->name, "/"), r->name);
	count = dict_integer(index, "*") + dict_integer(index, module) +
		dict_integer(index, r->region);
	if (r->instance)
		count += dict_integer(index, r->stage ? r->parent : r->name);
	free(module);
	return count;
}

/* Add a note for each text that @describe returns for a region, with the regions' names. */
static void note_regions(json_t *notes, const struct profile *p,
			 char *(*describe)(const struct row *r))
{
	json_t *groups = json_object();

	for (struct row *r = p->rows; r != rows_end(p); r++) {
		char *text = r->kind == ROW_REGION ? describe(r) : NULL;

		if (!text)
			continue;
		dict_mark(dict_child(groups, text), r->region);
		free(text);
	}
	notes_add_groups(notes, "", groups, SIZE_MAX);
}

static char *describe_filter(const struct row *r)
{
	char *filter = filter_text(&r->filter), *text = NULL;

	if (filter)
		text = xasprintf("only calls that pass the filter '%s' were recorded", filter);
	free(filter);
	return text;
}

static char *describe_below(const struct row *r)
{
	return r->below ? xasprintf("only calls below %s were recorded", r->below) : NULL;
}

static char *describe_clean(const struct row *r)
{
	if (!r->clean || r->latency)
		return NULL;
	return xstrdup("'clean' is on, so calls that were interrupted are left out");
}

static char *describe_sampling(const struct row *r)
{
	if (r->sample <= 1)
		return NULL;
	return xasprintf("one call in %lld was sampled, and the figures are scaled up", r->sample);
}

/* The tables have a column or a note for each other setting. */
void omitted_note_clean(json_t *notes, const struct profile *p)
{
	note_regions(notes, p, describe_clean);
}

/* The settings that leave calls out, for a format that has only stacks and their costs. */
void omitted_note_settings(json_t *notes, const struct profile *p)
{
	note_regions(notes, p, describe_filter);
	note_regions(notes, p, describe_below);
	note_regions(notes, p, describe_clean);
	note_regions(notes, p, describe_sampling);
	notes_paths(notes, p);
}

/* What went wrong while measuring. */
void omitted_note_losses(json_t *notes, const struct profile *p)
{
	const char *cut = profile_text(p, "recording", "cut_short");

	if (cut)
		list_take(notes, xasprintf("the recording ended early: %s", cut));
	notes_gaps(notes, p);
	notes_tracers(notes, p);
	drops_warn(notes, p);
}
