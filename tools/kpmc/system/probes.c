// SPDX-License-Identifier: GPL-2.0
/*
 * Attach the functions of a recording, and find their rows.
 *
 * The kernel waits once for each line, so a line names as many as it can.
 */
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dict.h"
#include "system/probes.h"
#include "system/session.h"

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

/* Note those of the functions that are attached in the snapshot @p. */
void probes_find(struct probes *probes, const struct profile *p)
{
	if (!probes->rows)
		probes->rows = json_object();
	for (struct row *r = p->rows; r != rows_end(p); r++)
		if (probes_cover(probes, r))
			dict_mark(probes->rows, r->name);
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
	probes->skipped = probes->skipped ?: json_array();
	while (getline(&line, &size, file) > 0) {
		char *cause = line, *function = strsep(&cause, "\t");

		if (cause)
			list_push(probes->skipped,
				  json_pack("{so,so}", "function", text_json(function),
					    "cause", text_json(strsep(&cause, "\n"))));
	}
	fclose(file);
	free(line);
	free(path);
}

/* Attach as many of @specs as fit on a line. Returns their number, which is at least 1. */
static size_t attach_line(struct probes *probes, const char **specs, size_t nr)
{
	char *line = xstrdup("attach"), *cause;
	size_t n = 0;

	do {
		append(&line, " %s", specs[n++]);
	} while (n < nr && strlen(line) + 1 + strlen(specs[n]) < SESSION_MAX_COMMAND);
	cause = session_try(line);
	if (cause)
		die_refused(line, specs, n, cause);
	if (is_glob(line))
		read_skipped(probes);
	free(line);
	return n;
}

/* The session also holds those that were attached already. Brings the snapshot *@p up to date. */
void probes_attach(struct probes *probes, struct profile **p)
{
	if (!probes->nr)
		return;
	for (size_t done = 0; done < probes->nr;)
		done += attach_line(probes, probes->specs + done, probes->nr - done);
	kernel_refresh(p);
	probes_find(probes, *p);
}

void probes_free(struct probes *probes)
{
	free(probes->specs);
	json_decref(probes->rows);
	json_decref(probes->skipped);
}
