// SPDX-License-Identifier: GPL-2.0
/*
 * Find the other tracers that are on a function. They run inside its span, so its
 * figures include them. A file that cannot be read shows no tracer.
 */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "dict.h"
#include "system/kernel.h"
#include "system/tracers.h"

#define TRACEFS		"/sys/kernel/tracing"
#define KERNEL_ITSELF	"vmlinux"
#define BLANKS		" \t\n"

/* A folder that stands in for debugfs has nothing to do with this machine's tracefs. */
static char *find_tracefs(void)
{
	if (kernel_is_real(kernel_folder()) && !access(TRACEFS "/current_tracer", F_OK))
		return xstrdup(TRACEFS);
	return xasprintf("%s/../tracing", kernel_folder());
}

static FILE *open_in(const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name);
	FILE *file = fopen(path, "re");

	free(path);
	return file;
}

/* Frees @tracer, which may be NULL. @instance is NULL for the top level. */
static void add_current(char **names, char *tracer, const char *instance)
{
	if (tracer && !same(tracer, "nop")) {
		append(names, "%s%s", *names ? ", " : "", tracer);
		if (instance)
			append(names, " (instance %s)", instance);
	}
	free(tracer);
}

/* The tracers that ftrace has on, in any instance, as allocated text; or NULL. */
char *tracers_current(void)
{
	char *tracefs = find_tracefs(), *path = xasprintf("%s/instances", tracefs), *names = NULL;
	DIR *instances = opendir(path);
	struct dirent *entry;

	add_current(&names, read_line("%s/current_tracer", tracefs), NULL);
	while (instances && (entry = readdir(instances)))
		if (entry->d_name[0] != '.')
			add_current(&names, read_line("%s/%s/current_tracer", path, entry->d_name),
				    entry->d_name);
	if (instances)
		closedir(instances);
	free(path);
	free(tracefs);
	return names;
}

/* One key for all that a row covers: the compiler's copies, and a system call's entries. */
static char *function_key(const char *module, const char *symbol)
{
	const char *call = strncmp(symbol, "__", 2) ? NULL : strstr(symbol, "_sys_");
	const char *name = call && call > symbol + 2 ? call + 1 : symbol;

	return xasprintf("%s:%.*s", module, (int)strcspn(name, "."), name);
}

static void add_traced(json_t *traced, const char *module, const char *symbol, const char *tracer)
{
	char *key = function_key(module, symbol);

	dict_set(traced, key, text_json(tracer));
	free(key);
}

/*
 * @line is "ADDRESS TYPE SYMBOL+OFFSET", perhaps a module, and flags in brackets. kpmc has one
 * probe of type k in a function, so any other is someone else's. @seen keeps where the functions
 * start, since several can have one name. @on_ftrace gets those whose probes use ftrace.
 */
static void read_kprobe(json_t *traced, json_t *seen, json_t *on_ftrace, char *line)
{
	bool off = strstr(line, "[DISABLED]") || strstr(line, "[GONE]");
	bool uses_ftrace = strstr(line, "[FTRACE]");
	const char *address = strtok(line, BLANKS), *type = strtok(NULL, BLANKS);
	const char *symbol = strtok(NULL, "+" BLANKS), *offset = strtok(NULL, BLANKS);
	const char *module = strtok(NULL, BLANKS);
	unsigned long long place;
	struct key start;
	char *function;

	if (off || !offset)
		return;
	if (!module || *module == '[')
		module = KERNEL_ITSELF;
	/* With kptr_restrict=2 every address reads 0. */
	place = strtoull(address, NULL, 16);
	start = id_key(place - strtoull(offset, NULL, 16));
	if (!same(type, "k") || (place && json_object_get(seen, start.s)))
		add_traced(traced, module, symbol, "kprobe");
	dict_mark(seen, start.s);
	function = xasprintf("%s:%s", module, symbol);
	if (uses_ftrace)
		dict_mark(on_ftrace, function);
	free(function);
}

/* @line is "SYMBOL [MODULE] (USERS) ...". All kprobes together are one of the users. */
static void read_ftrace(json_t *traced, json_t *on_ftrace, const char *current, char *line)
{
	const char *symbol, *module = KERNEL_ITSELF;
	char *word, *function;

	if (strchr(BLANKS, *line))
		return;
	symbol = strtok(line, BLANKS);
	word = strtok(NULL, "]" BLANKS);
	if (word && *word == '[') {
		module = word + 1;
		word = strtok(NULL, BLANKS);
	}
	if (!word || *word != '(')
		return;
	function = xasprintf("%s:%s", module, symbol);
	if (atoi(word + 1) > !!json_object_get(on_ftrace, function))
		add_traced(traced, module, symbol, current ?: "ftrace or BPF");
	free(function);
}

/* Add the functions that have another tracer now to the object @traced, for tracers_mark(). */
void tracers_find(json_t *traced)
{
	char *tracefs = find_tracefs(), *current = tracers_current(), *line = NULL;
	FILE *kprobes = open_in(kernel_folder(), "../kprobes/list");
	FILE *ftrace = open_in(tracefs, "enabled_functions");
	json_t *seen = json_object(), *on_ftrace = json_object();
	size_t size;

	while (kprobes && getline(&line, &size, kprobes) > 0)
		read_kprobe(traced, seen, on_ftrace, line);
	while (ftrace && getline(&line, &size, ftrace) > 0)
		read_ftrace(traced, on_ftrace, current, line);
	if (kprobes)
		fclose(kprobes);
	if (ftrace)
		fclose(ftrace);
	json_decref(seen);
	json_decref(on_ftrace);
	free(tracefs);
	free(current);
	free(line);
}

/* Give the rows of the functions in @traced their tracers' names. */
void tracers_mark(struct profile *p, json_t *traced)
{
	for (struct row *r = p->rows; r != rows_end(p); r++) {
		char *key;

		if (!r->function || r->tracer)
			continue;
		key = function_key(r->module, r->function);
		r->tracer = xstrdup(dict_text(traced, key));
		free(key);
	}
}
