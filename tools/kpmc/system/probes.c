// SPDX-License-Identifier: GPL-2.0
/*
 * Attach the functions of a recording, and detach them after it.
 *
 * The kernel waits once for each line, so a line names as many as it can. It
 * does not say what a glob attached: that is the matching rows which are new.
 */
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/save.h"
#include "system/kernel.h"
#include "system/probes.h"

static bool is_glob(const char *spec)
{
	return strpbrk(spec, "*?[");
}

static const char *function_of(const char *spec)
{
	const char *colon = strchr(spec, ':');

	return colon ? colon + 1 : spec;
}

static bool names_module(const char *spec, const char *module)
{
	char *glob = must(strndup(spec, strcspn(spec, ":")));
	bool match = glob_matches(glob, module);

	free(glob);
	return match;
}

void probes_add(struct probes *probes, const char *spec)
{
	kernel_check_word("function", spec);
	for (size_t i = 0; i < probes->nr; i++)
		if (same(probes->specs[i], spec))
			return;
	probes->specs = xgrow(probes->specs, probes->nr, sizeof(*probes->specs));
	probes->specs[probes->nr++] = spec;
}

bool probes_have_glob(const struct probes *probes)
{
	for (size_t i = 0; i < probes->nr; i++)
		if (is_glob(probes->specs[i]))
			return true;
	return false;
}

char *probes_row_name(const char *spec)
{
	return xasprintf(PROBE_PREFIX "%s", function_of(spec));
}

/* A row's name has the module in it only if several functions have one name. */
static bool stands_for(const char *spec, const struct row *r)
{
	const char *function = function_of(spec);

	if (!row_function(r) || (function != spec && r->module && !names_module(spec, r->module)))
		return false;
	if (same(function, row_function(r)))
		return true;
	return !fnmatch(function, r->function ?: row_function(r), 0);
}

static const struct row *first_row(const char *spec, const struct profile *p)
{
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (stands_for(spec, r))
			return r;
	return NULL;
}

bool probes_cover(const struct probes *probes, const struct row *r)
{
	for (size_t i = 0; i < probes->nr; i++)
		if (stands_for(probes->specs[i], r))
			return true;
	return false;
}

/* The allocated name of the row that @spec stands for. Dies if there is not just one. */
char *probes_only_row(const char *option, const char *spec, const struct profile *p)
{
	const struct row *first = first_row(spec, p);

	if (!first)
		die("%s: %s is not attached; its module may have been unloaded", option, spec);
	for (const struct row *r = first; r != rows_end(p); r++) {
		if (!stands_for(spec, r) || same(r->name, first->name))
			continue;
		if (same(r->module, first->module))
			die("%s takes one function, but %s has several named %s", option,
			    r->module ?: "the kernel", function_of(spec));
		die("%s takes one function, but several are named %s: give %s:%s or %s:%s", option,
		    function_of(spec), first->module, first->function, r->module, r->function);
	}
	return xstrdup(first->name);
}

/* The allocated name by which to detach @r's function. */
char *probes_word(const struct row *r)
{
	if (!r->module)
		return xstrdup(row_function(r));
	return xasprintf("%s:%s", r->module, row_function(r));
}

/* Note those of the functions that are attached in the snapshot @p. */
void probes_find(struct probes *probes, const struct profile *p)
{
	if (!probes->rows)
		probes->rows = must(json_object());
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (probes_cover(probes, r))
			save_set(probes->rows, r->name, json_true());
}

/* Make *@line of @verb and as many of @words as fit. Returns their number, at least 1. */
static size_t fill_line(char **line, const char *verb, const char **words, size_t nr)
{
	size_t n = 0;

	*line = xstrdup(verb);
	do {
		append(line, " %s", words[n++]);
	} while (n < nr && strlen(*line) + 1 + strlen(words[n]) < KERNEL_MAX_LINE);
	return n;
}

/* Of a long line, quote only the word that the cause is about. */
static void __noreturn die_refused(const char *line, const char **specs, size_t nr,
				   const char *cause)
{
	char *rest = xstrdup(cause), *word;

	while ((word = strsep(&rest, " ':")))
		for (size_t i = 0; i < nr; i++)
			if (same(word, function_of(specs[i])) && !is_glob(specs[i]))
				die("'attach %s' was refused: %s", specs[i], cause);
	die("'%.200s' was refused: %s", line, cause);
}

/* Each line of the file is a function, a tab and the cause. */
static void read_skipped(struct probes *probes)
{
	char *path = xasprintf("%s/skipped", kernel_folder()), *line = NULL;
	FILE *file = fopen(path, "re");
	size_t size;

	if (!file)
		die("cannot read %s: %s", path, strerror(errno));
	probes->skipped = probes->skipped ?: must(json_array());
	while (getline(&line, &size, file) > 0) {
		char *cause = line, *function = strsep(&cause, "\t");

		if (cause)
			save_push(probes->skipped,
				  json_pack("{so,so}", "function", save_text(function),
					    "cause", save_text(strsep(&cause, "\n"))));
	}
	fclose(file);
	free(line);
	free(path);
}

/* Returns how many of @specs it took. With @present, it is no fault if they are attached. */
static size_t attach_line(struct probes *probes, struct profile **p, const char **specs, size_t nr,
			  bool present)
{
	char *line, *cause;

	nr = fill_line(&line, "attach", specs, nr);
	cause = kernel_command(line);
	if (cause && !(present && strstr(cause, "attached already")))
		die_refused(line, specs, nr, cause);
	free(cause);
	free(line);

	profile_free(*p);
	*p = kernel_snapshot();
	probes_find(probes, *p);
	if (is_glob(specs[nr - 1]))
		read_skipped(probes);
	return nr;
}

/* Attach what the snapshot *@p lacks, and bring that up to date. */
void probes_attach(struct probes *probes, struct profile **p)
{
	const char **missing = xcalloc(probes->nr, sizeof(*missing));
	size_t nr = 0;

	/* Plain names go first: the kernel would refuse one that a glob had attached. */
	for (size_t i = 0; i < probes->nr; i++) {
		const struct row *r = first_row(probes->specs[i], *p);

		if (is_glob(probes->specs[i]))
			continue;
		/* Only the kernel knows whether more functions have the name of one with a row. */
		if (!r)
			missing[nr++] = probes->specs[i];
		else if (same(r->function, function_of(probes->specs[i])))
			attach_line(probes, p, &probes->specs[i], 1, true);
	}
	for (size_t i = 0; i < probes->nr; i++)
		if (is_glob(probes->specs[i]))
			missing[nr++] = probes->specs[i];
	for (size_t done = 0; done < nr;)
		done += attach_line(probes, p, missing + done, nr - done, false);
	free(missing);
}

/* Those of @words, an object by row, whose functions are attached in @now. */
static json_t *still_attached(json_t *words, const struct profile *now)
{
	json_t *present = must(json_object());

	for (struct row *r = now->rows; r != rows_end(now); r++)
		if (row_function(r) && json_object_get(words, r->name))
			json_object_set(present, r->name, json_object_get(words, r->name));
	return present;
}

/* A function goes by itself when its module unloads, which would explain a refusal. */
static bool forget_gone(json_t **ours)
{
	size_t before = json_object_size(*ours);
	char *error = NULL;
	struct profile *now = kernel_try_snapshot(&error);

	if (now) {
		json_t *present = still_attached(*ours, now);

		json_decref(*ours);
		*ours = present;
	}
	profile_free(now);
	free(error);
	return json_object_size(*ours) < before;
}

static bool detach_line(json_t **ours)
{
	const char **rows = xcalloc(json_object_size(*ours), sizeof(*rows));
	const char **words = xcalloc(json_object_size(*ours), sizeof(*words));
	char *line, *cause;
	const char *row;
	size_t nr = 0;
	json_t *word;
	bool failed;

	json_object_foreach(*ours, row, word) {
		rows[nr] = row;
		words[nr++] = json_string_value(word);
	}
	nr = fill_line(&line, "detach", words, nr);
	cause = kernel_command(line);
	failed = cause && !forget_gone(ours);
	if (failed)
		note("cannot restore a setting: '%.200s' was refused: %s", line, cause);
	for (size_t i = 0; i < nr && (failed || !cause); i++)
		json_object_del(*ours, rows[i]);
	free(cause);
	free(line);
	free(words);
	free(rows);
	return !failed;
}

/* @words has the probes_word() of each row to detach. Returns whether all of them are gone. */
bool probes_detach(json_t *words, const struct profile *now)
{
	json_t *ours = still_attached(words, now);
	bool detached = true;

	while (json_object_size(ours))
		detached &= detach_line(&ours);
	json_decref(ours);
	return detached;
}

void probes_free(struct probes *probes)
{
	free(probes->specs);
	json_decref(probes->rows);
	json_decref(probes->skipped);
}
