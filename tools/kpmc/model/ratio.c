// SPDX-License-Identifier: GPL-2.0
/* IPC, miss rates and misses per thousand instructions, where their events were counted. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/ratio.h"

static const struct rule {
	const char *suffix;		/* of the numerator's name */
	const char *denominator;	/* replaces @suffix, or the whole name if @whole */
	bool whole;
	const char *name;		/* replaces @suffix */
	double scale;
} rules[] = {
	{ "instructions", "cycles", false, "ipc", 1 },
	{ "-misses", "-references", false, "-miss%", 100 },	/* cache-references */
	{ "-misses", "es", false, "-miss%", 100 },		/* branches */
	{ "-misses", "s", false, "-miss%", 100 },		/* LLC-loads */
	{ "-misses", "instructions", true, "-mpki", 1000 },
};

/* Both events must have the same modifiers: instructions:k over cycles:u means nothing. */
static void apply(struct ratios *ratios, const struct rule *rule, const char * const *events,
		  size_t nr_events, size_t numerator)
{
	const char *event = events[numerator], *modifiers = strchrnul(event, ':');
	int stem = modifiers - event - (int)strlen(rule->suffix);
	char *wanted;

	if (stem < 0 || strncmp(event + stem, rule->suffix, strlen(rule->suffix)))
		return;
	wanted = xasprintf("%.*s%s%s", rule->whole ? 0 : stem, event, rule->denominator, modifiers);
	for (size_t e = 0; e < nr_events && ratios->nr < MAX_RATIOS; e++) {
		struct ratio *ratio = &ratios->list[ratios->nr];

		if (!same(events[e], wanted))
			continue;
		*ratio = (struct ratio){ "", numerator, e, rule->scale };
		snprintf(ratio->name, sizeof(ratio->name), "%.*s%s%s",
			 stem, event, rule->name, modifiers);
		ratios->nr++;
	}
	free(wanted);
}

void ratios_find(struct ratios *ratios, const char * const *events, size_t nr_events)
{
	ratios->nr = 0;
	for (size_t e = 0; e < nr_events; e++)
		for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
			apply(ratios, &rules[i], events, nr_events, e);
}

double ratio_of(const struct ratio *ratio, double numerator, double denominator)
{
	return numerator >= 0 && denominator > 0 ? ratio->scale * numerator / denominator : NAN;
}

double ratio_of_row(const struct ratio *ratio, const struct profile *p, const struct row *r)
{
	/* A VM's totals span all core types, and their ratio describes none of them. */
	if (r->kind != ROW_REGION && !r->core_type && p->nr_core_types > 1)
		return NAN;
	return ratio_of(ratio, row_sum(r, ratio->numerator), row_sum(r, ratio->denominator));
}
