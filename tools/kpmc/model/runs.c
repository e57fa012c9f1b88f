// SPDX-License-Identifier: GPL-2.0
/* The files of the two sides of a comparison, and whether they were measured alike. */
#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "dict.h"
#include "model/load.h"
#include "model/runs.h"

static void load_file(struct runs *runs, const char *path)
{
	struct profile *p;

	p = load(path);
	p->path = xstrdup(p->path);
	runs->files = xgrow(runs->files, runs->nr, sizeof(*runs->files));
	runs->files[runs->nr++] = p;
}

static int is_json(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && same(strrchr(entry->d_name, '.'), ".json");
}

/* Add the file @path, or the *.json in the folder @path. */
void runs_load(struct runs *runs, const char *path)
{
	struct dirent **entries;
	int nr = same(path, "-") ? -1 : scandir(path, &entries, is_json, versionsort);

	if (nr < 0)
		return load_file(runs, path);
	if (!nr)
		die("%s is a folder without a file named *.json", path);
	for (int i = 0; i < nr; i++) {
		char *file = xasprintf("%s/%s", path, entries[i]->d_name);

		load_file(runs, file);
		free(file);
		free(entries[i]);
	}
	free(entries);
}

static bool same_series(const s64 *a, const s64 *b, size_t nr)
{
	return a && b ? !memcmp(a, b, nr * sizeof(*a)) : a == b;
}

/* Only what kpmc wrote has an origin. Other files can be equal, and yet be different runs. */
static bool is_copy(const struct profile *a, const struct profile *b)
{
	if (!json_object_get(a->json, "origin") || a->nr_rows != b->nr_rows ||
	    !json_equal(a->json, b->json))
		return false;
	for (size_t i = 0; i < a->nr_rows; i++) {
		const struct row *x = &a->rows[i], *y = &b->rows[i];

		if (x->calls != y->calls || x->ops != y->ops || x->latency != y->latency ||
		    row_dropped(x) != row_dropped(y) || x->off_cpu.sum != y->off_cpu.sum)
			return false;
		for (size_t e = 0; e < row_nr_events(a, x); e++)
			if (x->measures[e].sum != y->measures[e].sum ||
			    !same_series(x->measures[e].series, y->measures[e].series,
					 a->nr_intervals))
				return false;
	}
	return true;
}

/* The files of both sides, counted through. */
static const struct profile *nth_file(const struct runs *old, const struct runs *new, size_t n)
{
	return n < old->nr ? old->files[n] : new->files[n - old->nr];
}

/* A run that counts twice would make the runs seem to agree better than they do. */
void runs_refuse_copies(const struct runs *old, const struct runs *new)
{
	for (size_t i = 0; i < old->nr + new->nr; i++) {
		for (size_t j = 0; j < i; j++) {
			const struct profile *a = nth_file(old, new, j), *b = nth_file(old, new, i);

			if (same_file(a->path, b->path) || is_copy(a, b))
				die("%s and %s are the same run; give each run once",
				    a->path, b->path);
		}
	}
}

/* Two files whose settings are being compared. */
struct likeness {
	const struct profile *old, *new;
	json_t *warnings;
	bool unlike;
};

static bool flag_difference(struct likeness *l, const char *what, const char *old, const char *new)
{
	char *text;

	if (!old || !new || same(old, new))
		return false;
	text = xasprintf("different %s: %s has '%s', %s has '%s'",
			 what, l->old->path, old, l->new->path, new);
	list_push(l->warnings, text_json(text));
	free(text);
	return true;
}

static bool flag_text(struct likeness *l, const char *what, const char *section, const char *key)
{
	return flag_difference(l, what, profile_text(l->old, section, key),
			       profile_text(l->new, section, key));
}

static bool flag_core_types(struct likeness *l)
{
	const struct profile *files[] = { l->old, l->new };
	char *names[2] = {};
	json_t *type;
	bool differ;
	size_t i;

	for (int f = 0; f < 2; f++)
		json_array_foreach(json_object_get(files[f]->json, "core_types"), i, type)
			append(&names[f], "%s%s", i ? "," : "",
			       dict_text(type, "name") ?: "?");
	differ = flag_difference(l, "core types", names[0], names[1]);
	free(names[0]);
	free(names[1]);
	return differ;
}

static void flag_differences(struct likeness *l)
{
	char *old = profile_event_list(l->old), *new = profile_event_list(l->new);

	l->unlike |= flag_text(l, "CPUs", "machine", "cpu");
	l->unlike |= flag_text(l, "architectures", "machine", "arch");
	l->unlike |= flag_core_types(l);
	l->unlike |= flag_text(l, "read methods", NULL, "read");
	/* The same names can stand for other encodings. */
	if (!flag_difference(l, "event lists", old, new))
		l->unlike |= flag_text(l, "event lists", NULL, "event_list");
	free(old);
	free(new);
}

/* A program has another pid in each run, so the number does not matter. */
static char *filter_of(const struct row *r)
{
	struct filter any_process = r->filter;

	any_process.pids = "N";
	return filter_text(&any_process) ?: xstrdup("none");
}

static char *clean_of(const struct row *r)
{
	return xstrdup(r->clean ? "clean on" : "clean off");
}

static char *root_of(const struct row *r)
{
	return xstrdup(r->below ?: "none");
}

static char *tracer_of(const struct row *r)
{
	return xstrdup(r->tracer ?: "none");
}

/* What decides, apart from the code, which calls of a row count and what they read. */
static const struct setting {
	const char *name;
	char *(*text)(const struct row *r);
} settings[] = {
	{ "filters", filter_of },
	{ "settings", clean_of },
	{ "roots", root_of },
	{ "other tracers", tracer_of },
};

static bool setting_differs(const struct setting *setting, const struct row *a, const struct row *b)
{
	char *of_a = setting->text(a), *of_b = setting->text(b);
	bool differ = !same(of_a, of_b);

	free(of_a);
	free(of_b);
	return differ;
}

/* One warning stands for all the rows, since an option of "record" sets them all. */
static void flag_setting(struct likeness *l, const struct setting *setting)
{
	const struct row *first = NULL;
	char *what, *old, *new;
	size_t nr = 0;

	for (struct row *r = l->old->rows; r != rows_end(l->old); r++) {
		const struct row *other = profile_find(l->new, r);

		if (!other || !(r->calls || other->calls) || !setting_differs(setting, r, other))
			continue;
		first = first ?: r;
		nr++;
	}
	if (!first)
		return;
	what = xasprintf("%s for %s", setting->name, first->name);
	if (nr > 1)
		append(&what, " and %zu more", nr - 1);
	old = setting->text(first);
	new = setting->text(profile_find(l->new, first));
	l->unlike |= flag_difference(l, what, old, new);
	free(what);
	free(old);
	free(new);
}

/* Hold each file against the first. Returns whether a difference spoils the comparison. */
bool runs_unlike(json_t *warnings, const struct runs *old, const struct runs *new)
{
	struct likeness l = { .old = old->files[0], .warnings = warnings };

	for (size_t i = 1; i < old->nr + new->nr; i++) {
		l.new = nth_file(old, new, i);
		flag_differences(&l);
		for (size_t s = 0; s < ARRAY_SIZE(settings); s++)
			flag_setting(&l, &settings[s]);
	}
	return l.unlike;
}

void runs_free(struct runs *runs)
{
	for_each_file(p, runs) {
		free((char *)(*p)->path);
		profile_free(*p);
	}
	free(runs->files);
}
