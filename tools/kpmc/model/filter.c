// SPDX-License-Identifier: GPL-2.0
/* A region's filter: only some processes, only some CPUs, only inside another region. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "model/filter.h"

#define MAX_CPUS	8192
#define MAX_PIDS	64

struct filter filter_copy(const struct filter *f)
{
	return (struct filter){ f->pid, xstrdup(f->cpus), xstrdup(f->inside), xstrdup(f->pids) };
}

void filter_free(struct filter *f)
{
	free(f->cpus);
	free(f->inside);
	free(f->pids);
}

bool filter_equal(const struct filter *a, const struct filter *b)
{
	struct key first_of_a = id_key(a->pid), first_of_b = id_key(b->pid);

	return same(a->pids ?: first_of_a.s, b->pids ?: first_of_b.s) && same(a->cpus, b->cpus) &&
	       same(a->inside, b->inside);
}

/* In the words of the command "filter"; NULL if @f is not set. */
char *filter_text(const struct filter *f)
{
	char *text = NULL;

	if (f->pid)
		append(&text, "pid %s", f->pids ?: id_key(f->pid).s);
	if (f->cpus)
		append(&text, "%scpus %s", text ? " " : "", f->cpus);
	if (f->inside)
		append(&text, "%sinside %s", text ? " " : "", f->inside);
	return text;
}

void filter_add_pid(struct filter *f, s64 pid, bool descendants)
{
	char *word = xasprintf("%lld%s", pid, descendants ? "+" : "");
	char *list = xstrdup(f->pids), *rest = list;
	bool listed = false;
	int nr;

	for (nr = 0; rest; nr++)
		listed |= same(strsep(&rest, ","), word);
	if (!listed && nr == MAX_PIDS)
		die("a filter takes at most %d processes", MAX_PIDS);
	if (!listed)
		append(&f->pids, "%s%s", nr ? "," : "", word);
	if (!f->pid)
		f->pid = pid;
	free(list);
	free(word);
}

static bool take_cpu(char **text, unsigned long *cpu)
{
	if (!isdigit((unsigned char)**text))
		return false;
	*cpu = strtoul(*text, text, 10);
	return *cpu < MAX_CPUS;
}

static bool mark_cpus(char *text, bool *cpus)
{
	do {
		unsigned long first, last;

		if (!take_cpu(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_cpu(&text, &last) || last < first)
				return false;
		}
		while (first <= last)
			cpus[first++] = true;
	} while (*text++ == ',');
	return !text[-1];
}

/* @list is such as "0-3,8", or NULL. */
bool cpus_include(const char *list, s64 cpu)
{
	bool cpus[MAX_CPUS] = {};

	return list && mark_cpus((char *)list, cpus) && cpu >= 0 && cpu < MAX_CPUS && cpus[cpu];
}

/* The result is spelled as the kernel would print it, so that equal sets are equal texts. */
void filter_add_cpus(struct filter *f, const char *option, const char *list)
{
	bool cpus[MAX_CPUS + 1] = {};
	char *text = NULL;

	if (!mark_cpus((char *)list, cpus))
		die("%s takes CPUs below %d, such as 0-3,8, not '%s'", option, MAX_CPUS, list);
	if (f->cpus)
		mark_cpus(f->cpus, cpus);
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (cpus[cpu] && (!cpu || !cpus[cpu - 1]))
			append(&text, "%s%d", text ? "," : "", cpu);
		else if (cpus[cpu] && !cpus[cpu + 1])
			append(&text, "-%d", cpu);
	}
	free(f->cpus);
	f->cpus = text;
}
