/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_RATIO_H
#define KPMC_RATIO_H

#include "model/profile.h"

/* A table of benchmarks joins the events of several runs. */
#define MAX_RATIO_EVENTS	(2 * MAX_EVENTS)
#define MAX_RATIOS		(2 * MAX_RATIO_EVENTS)

struct ratio {
	char name[96];
	size_t numerator, denominator;	/* positions in the event list */
	double scale;
};

struct ratios {
	struct ratio list[MAX_RATIOS];
	size_t nr;
};

void ratios_find(struct ratios *ratios, const char * const *names, size_t nr_names,
		 const char *event_list);
void ratios_of_profile(struct ratios *ratios, const struct profile *p);
double ratio_of_row(const struct ratio *ratio, const struct profile *p, const struct row *r);
double ratio_of(const struct ratio *ratio, double numerator, double denominator);

#endif
