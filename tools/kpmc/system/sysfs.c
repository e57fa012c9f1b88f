// SPDX-License-Identifier: GPL-2.0
/*
 * What the PMUs' drivers publish in /sys/bus/event_source/devices: the names of
 * their events, and the layout of their terms. As for perf, SYSFS_PATH replaces /sys.
 */
#include <dirent.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "system/sysfs.h"

#define DEVICES "%s/bus/event_source/devices"

static const char *sysfs(void)
{
	return getenv("SYSFS_PATH") ?: "/sys";
}

/* The first line of one of @pmu's files, allocated, or NULL. */
static char *read_file(const char *pmu, const char *name)
{
	return read_line(DEVICES "/%s/%s", sysfs(), pmu, name);
}

/* Files such as NAME.unit describe an event, and are none themselves. */
static int is_name(const struct dirent *entry)
{
	return !strchr(entry->d_name, '.');
}

/* The sorted names in one of @pmu's folders, up to a NULL. Free each, and the array. */
static char **read_names(const char *pmu, const char *folder)
{
	char *path = xasprintf(DEVICES "/%s/%s", sysfs(), pmu, folder), **names;
	struct dirent **entries = NULL;
	int nr = scandir(path, &entries, is_name, alphasort);

	names = xcalloc(nr < 0 ? 1 : nr + 1, sizeof(*names));
	for (int i = 0; i < nr; i++) {
		names[i] = xstrdup(entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	free(path);
	return names;
}

/* Like read_file() for @folder/@name, where the case of @name does not matter. */
static char *read_named(const char *pmu, const char *folder, const char *name)
{
	char **names = read_names(pmu, folder), *line = NULL;

	for (char **n = names; *n; free(*n++))
		if (!line && !strcasecmp(*n, name))
			line = read_line(DEVICES "/%s/%s/%s", sysfs(), pmu, folder, *n);
	free(names);
	return line;
}

/* There is at least one: a machine that shows none gets a "cpu" without names or terms. */
const struct core_pmu *sysfs_core_pmus(size_t *nr)
{
	static const struct core_pmu none = { "cpu", PERF_TYPE_RAW, true };
	static struct core_pmu *pmus;
	static size_t nr_pmus;
	char **names = pmus ? NULL : read_names(".", ".");

	for (char **n = names; n && *n; free(*n++)) {
		/* A core's PMU is called "cpu", or lists its CPUs. The others have a "cpumask". */
		char *cpus = same(*n, "cpu") ? xstrdup("0") : read_file(*n, "cpus");
		char *type = read_file(*n, "type");

		if (cpus && type) {
			pmus = must(reallocarray(pmus, nr_pmus + 1, sizeof(*pmus)));
			pmus[nr_pmus].name = xstrdup(*n);
			pmus[nr_pmus].type = atoi(type);
			pmus[nr_pmus++].has_cpu0 = *cpus == '0';
		}
		free(cpus);
		free(type);
	}
	free(names);
	*nr = nr_pmus ?: 1;
	return pmus ?: &none;
}

bool sysfs_has_core_pmu(void)
{
	size_t nr;

	return sysfs_pmu_has(sysfs_core_pmus(&nr)->name, "type");
}

/* Whether @given means @pmu. As in perf, "armv8_pmuv3" also means "armv8_pmuv3_0". */
bool sysfs_means_pmu(const char *given, const struct core_pmu *pmu)
{
	const char *rest = after(pmu->name, given);

	if (!rest)
		return false;
	return !*rest || (*rest == '_' && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]);
}

bool sysfs_pmu_has(const char *pmu, const char *file)
{
	char *line = read_file(pmu, file);
	bool found = line;

	free(line);
	return found;
}

/* The terms that @name stands for, such as "event=0x2e,umask=0x41", allocated; or NULL. */
char *sysfs_event(const struct core_pmu *pmu, const char *name)
{
	return read_named(pmu->name, "events", name);
}

bool sysfs_has_event(const struct core_pmu *pmu, const char *name)
{
	char *terms = sysfs_event(pmu, name);
	bool found = terms;

	free(terms);
	return found;
}

/* @text is like "config1:0-7,32-35,40". */
static bool parse_format(const char *text, struct term_format *format)
{
	char *end;

	if (!after(text, "config"))
		return false;
	*format = (struct term_format){ .word = strtoul(text + strlen("config"), &end, 10) };
	if (*end != ':')
		return false;
	do {
		unsigned long low = strtoul(end + 1, &end, 10);
		unsigned long high = *end == '-' ? strtoul(end + 1, &end, 10) : low;

		if (low > high || high > 63)
			return false;
		format->bits |= (~0ULL >> (63 - high)) & (~0ULL << low);
	} while (*end == ',');
	return !*end;
}

/* False if @pmu has no such term. */
bool sysfs_format(const struct core_pmu *pmu, const char *term, struct term_format *format)
{
	char *text = read_named(pmu->name, "format", term);

	if (!text)
		return false;
	if (!parse_format(text, format))
		die("cannot understand '%s', the format of %s's term '%s'", text, pmu->name, term);
	free(text);
	return true;
}

/* Shows each as PMU/NAME/, with its terms. */
void sysfs_list_events(const struct core_pmu *pmu,
		       void (*show)(const char *name, const char *about, void *data), void *data)
{
	char **names = read_names(pmu->name, "events");

	for (char **n = names; *n; free(*n++)) {
		char *name = xasprintf("%s/%s/", pmu->name, *n), *terms = sysfs_event(pmu, *n);

		if (terms)
			show(name, terms, data);
		free(terms);
		free(name);
	}
	free(names);
}
