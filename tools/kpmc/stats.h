/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_STATS_H
#define KPMC_STATS_H

#include "util.h"

/* The fewest intervals or rounds that can give a verdict. */
#define MIN_UNITS	5

/* One value for each interval or round, in the order of time. */
struct sample {
	const double *values;
	size_t nr;
};

struct estimate {
	double old, new;	/* trimmed means */
	double error;		/* half the 95% interval of new - old */
	bool relative;		/* old is far enough from zero to divide by */
	double p;		/* of no change */
};

void stats_estimate(struct estimate *e, struct sample old, struct sample new, bool paired);
double stats_holm(double *p, size_t nr, double level);

#endif
