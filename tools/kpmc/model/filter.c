// SPDX-License-Identifier: GPL-2.0
/* A region's filter: only one process, only some CPUs, only inside another region. */
#include <ctype.h>
#include <stdlib.h>

#include "model/filter.h"

#define MAX_CPUS	8192

struct filter filter_copy(const struct filter *f)
{
	return (struct filter){ f->pid, xstrdup(f->cpus), xstrdup(f->inside) };
}

void filter_free(struct filter *f)
{
	free(f->cpus);
	free(f->inside);
}

/* Whether they ask the same question. A program has another pid in each run. */
bool filter_alike(const struct filter *a, const struct filter *b)
{
	return !a->pid == !b->pid && same(a->cpus, b->cpus) && same(a->inside, b->inside);
}

bool filter_equal(const struct filter *a, const struct filter *b)
{
	return a->pid == b->pid && filter_alike(a, b);
}

/* In the words of the command "filter"; NULL if @f is not set. */
char *filter_text(const struct filter *f)
{
	char *text = NULL;

	if (f->pid)
		append(&text, "pid %lld", f->pid);
	if (f->cpus)
		append(&text, "%scpus %s", text ? " " : "", f->cpus);
	if (f->inside)
		append(&text, "%sinside %s", text ? " " : "", f->inside);
	return text;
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

/* Returns @list as the kernel would print it, so that equal sets are equal texts. */
char *filter_parse_cpus(const char *option, const char *list)
{
	bool cpus[MAX_CPUS + 1] = {};
	char *text = NULL;

	if (!mark_cpus((char *)list, cpus))
		die("%s takes CPUs below %d, such as 0-3,8, not '%s'", option, MAX_CPUS, list);
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (cpus[cpu] && (!cpu || !cpus[cpu - 1]))
			append(&text, "%s%d", text ? "," : "", cpu);
		else if (cpus[cpu] && !cpus[cpu + 1])
			append(&text, "-%d", cpu);
	}
	return text;
}
