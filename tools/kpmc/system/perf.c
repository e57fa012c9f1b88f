// SPDX-License-Identifier: GPL-2.0
/*
 * The vendors' names for events, from the installed perf, which has a table for
 * each kind of core. "perf list --details" needs no privilege and no counter, and
 * unlike "perf list -j" it is in every version. It shows an event like this:
 *
 *	cache:
 *	  longest_lat_cache.miss
 *	       [Counts the requests that miss in the LLC. Unit: cpu_atom]
 *	        cpu_atom/event=0x2e,period=200003,umask=0x41/
 *
 * An event without a description starts with "NAME OR PMU/NAME/" instead.
 */
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "system/perf.h"

#define INSTALL		"install linux-perf on Debian, linux-tools on Ubuntu, or else perf"
#define UPGRADE		"install a newer perf (on Debian, linux-perf from backports)"
#define NO_DRIVER	"this kernel has no PMU driver for this CPU, so perf has no names for it"
#define NO_TABLE	"the installed perf has no names for this CPU's events; " UPGRADE
#define NO_PERF		"the names of this CPU's events come from perf, but %s; " INSTALL
#define NO_CORE_TYPE	"this perf does not say which core type has it; " UPGRADE
#define UNCORE		"it is on '%s', an uncore or system PMU; kpmc reads only the core's own"
#define METRIC		"it is a metric, not an event; 'perf list --details %s' shows its events"

static struct perf_name *names;
static size_t nr_names;
/* Why perf could not be asked, or NULL. */
static char *failure;

/* Our environment, but for a width at which perf breaks no line. Free only the array. */
static char **wide_environment(void)
{
	size_t nr = 0;
	char **copy;

	while (environ[nr])
		nr++;
	copy = xcalloc(nr + 2, sizeof(*copy));
	nr = 0;
	copy[nr++] = "COLUMNS=1000000";
	for (char **entry = environ; *entry; entry++)
		if (!after(*entry, "COLUMNS="))
			copy[nr++] = *entry;
	return copy;
}

/* Start perf with @output as its standard output. Returns 0 or an errno. */
static int start_perf(pid_t *pid, char * const argv[], int output)
{
	char **environment = wide_environment();
	posix_spawn_file_actions_t files;
	int error;

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	error = posix_spawnp(pid, argv[0], &files, NULL, argv, environment);
	posix_spawn_file_actions_destroy(&files);
	free(environment);
	return error;
}

/* What perf prints, allocated. On failure returns NULL, and sets @error to an errno or 0. */
static char *run_perf(char * const argv[], int *error)
{
	int ends[2], status = 0;
	char *text = NULL;
	size_t size = 0;
	FILE *output;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		die("cannot make a pipe for perf: %m");
	*error = start_perf(&pid, argv, ends[1]);
	close(ends[1]);
	output = must(fdopen(ends[0], "r"));
	if (getdelim(&text, &size, '\0', output) < 0) {
		free(text);
		text = xstrdup("");
	}
	fclose(output);
	if (!*error)
		waitpid(pid, &status, 0);
	if (!*error && !status)
		return text;
	free(text);
	return NULL;
}

/* Some versions leave out a PMU's number, or call any core's PMU "default_core". */
static bool may_mean(const char *given, const struct core_pmu *core)
{
	return same(given, "default_core") || sysfs_means_pmu(given, core);
}

/* The one core type that perf means by the PMU @given, or NULL. */
static const struct core_pmu *find_core(const char *given)
{
	size_t nr;
	const struct core_pmu *pmus = sysfs_core_pmus(&nr), *found = NULL;

	for (size_t i = 0; i < nr; i++) {
		if (!may_mean(given, &pmus[i]))
			continue;
		if (found)
			return NULL;
		found = &pmus[i];
	}
	return found;
}

static void set_pmu(struct perf_name *event, const char *pmu)
{
	free(event->pmu);
	event->pmu = xstrdup(pmu);
	event->core = find_core(pmu);
}

/* Start an event from its first line. Returns NULL for one that is from sysfs, not from a table. */
static struct perf_name *add_name(const char *line)
{
	char name[256], pmu[64] = "";
	const struct core_pmu *core;
	struct perf_name *event;

	if (sscanf(line, "%255s OR %63[^/]", name, pmu) < 1 || strchr(name, '/'))
		return NULL;
	core = *pmu ? find_core(pmu) : NULL;
	if (core && sysfs_has_event(core, name))
		return NULL;

	names = xgrow(names, nr_names, sizeof(*names));
	event = &names[nr_names++];
	event->name = xstrdup(name);
	if (*pmu)
		set_pmu(event, pmu);
	return event;
}

/* Take the description or the terms from one of @event's later lines. */
static void add_detail(struct perf_name *event, const char *line)
{
	char pmu[64], terms[512];

	line += strspn(line, " ");
	if (*line == '[' && !event->about) {
		const char *end = strstr(line, " Unit: ");

		if (!end)
			end = strchr(line, '\0') - (line[strlen(line) - 1] == ']');
		event->about = must(strndup(line + 1, end - line - 1));
	} else if (sscanf(line, "%63[^ /]/%511[^ /]", pmu, terms) == 2 && strchr(terms, '=')) {
		free(event->terms);
		event->terms = xstrdup(terms);
		set_pmu(event, pmu);
	}
}

static void parse_list(char *text)
{
	struct perf_name *event = NULL;
	bool generic = false;

	while (text) {
		char *line = strsep(&text, "\n");
		size_t indent = strspn(line, " ");

		/* Newer versions list the generic events too, under "legacy cache:" and such. */
		if (!indent && *line)
			generic = after(line, "legacy ");
		else if (indent == 2)
			event = generic ? NULL : add_name(line);
		else if (indent > 2 && event)
			add_detail(event, line);
	}
}

/* Everything in perf's tables for this machine. The first call runs perf. */
const struct perf_name *perf_names(size_t *nr)
{
	static char * const argv[] = { "perf", "list", "--details", "--deprecated", "pmu", NULL };
	static bool asked;

	if (!asked && sysfs_has_core_pmu()) {
		int error;
		char *text = run_perf(argv, &error);

		if (error == ENOENT)
			failure = xstrdup("perf is not installed");
		else if (error)
			failure = xasprintf("perf cannot be run (%s)", strerror(error));
		else if (!text)
			failure = xstrdup("'perf list --details --deprecated pmu' fails");
		parse_list(text);
		free(text);
	}
	asked = true;
	*nr = nr_names;
	return names;
}

/* The event called @name, in any case, of @core. If @core is NULL, that of another PMU. */
const struct perf_name *perf_find(const char *name, const struct core_pmu *core)
{
	size_t nr;
	const struct perf_name *all = perf_names(&nr);

	for (size_t i = 0; i < nr; i++)
		if (all[i].core == core && all[i].pmu && !strcasecmp(all[i].name, name))
			return &all[i];
	return NULL;
}

static bool is_metric(const char *name)
{
	static char * const argv[] = { "perf", "list", "--raw-dump", "metric", NULL };
	int error;
	char *text = run_perf(argv, &error), *rest = text;
	bool found = false;

	while (rest && !found)
		found = !strcasecmp(strsep(&rest, "\n "), name);
	free(text);
	return found;
}

/* If perf lists @name, which no core type has, says what it is instead. Allocated, or NULL. */
char *perf_why_not_counted(const char *name)
{
	const struct perf_name *other = perf_find(name, NULL);
	size_t nr;
	const struct core_pmu *pmus = sysfs_core_pmus(&nr);

	for (size_t i = 0; other && i < nr; i++)
		if (may_mean(other->pmu, &pmus[i]))
			return xstrdup(NO_CORE_TYPE);
	if (other)
		return xasprintf(UNCORE, other->pmu);
	if (*name && is_metric(name))
		return xasprintf(METRIC, name);
	return NULL;
}

/* Why perf gives no names for this CPU, and what to install; or NULL if it gives some. */
const char *perf_why_no_names(void)
{
	static char text[256];
	size_t nr;
	const struct perf_name *all = perf_names(&nr);

	for (size_t i = 0; i < nr; i++)
		if (all[i].core)
			return NULL;
	if (!sysfs_has_core_pmu())
		return NO_DRIVER;
	if (!failure)
		return NO_TABLE;
	snprintf(text, sizeof(text), NO_PERF, failure);
	return text;
}
