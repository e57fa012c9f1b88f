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

/* A standard error, if the values are independent. */
struct spread {
	double error, df;
};

struct estimate {
	double old, new;	/* trimmed means */
	bool relative;		/* old is far enough from zero to divide by */
	struct spread of_test, of_change;
	double correlation;	/* of each value with the one before; NAN if none vary */
	size_t nr_values, nr_series;	/* behind @correlation */

	/* Set by stats_conclude(). */
	double error;		/* half the 95% interval of new - old */
	double p;		/* of no change */
};

/* The correlation that the estimates of one table have in common. */
struct drift {
	double sum, corrected_sum;
	size_t nr, nr_values;
};

void stats_estimate(struct estimate *e, struct drift *common, struct sample old, struct sample new,
		    bool paired);
void stats_conclude(struct estimate *e, const struct drift *common);
double stats_holm(double *p, size_t nr, double level);

#endif
