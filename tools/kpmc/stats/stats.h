/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_STATS_H
#define KPMC_STATS_H

#include "util.h"

/* The fewest intervals or rounds that can give a verdict. */
#define MIN_UNITS	5

/* One value for each interval or round, in the order of time, or one for each run. */
struct sample {
	double *values;
	size_t nr;
	bool trimmed;		/* its lowest and highest fifths do not count */
	bool of_runs;
	double least_variance;	/* of its mean, however well the values agree */
	double more_variance;	/* from an error that all the values share */
};

/* A sample's mean, trimmed or not, and the variance of that mean. */
struct center {
	double value, variance;
};

/* A standard error, if the values are independent. */
struct spread {
	double error, df;
};

struct estimate {
	double old, new;	/* the samples' centers */
	bool relative;		/* old is far enough from zero to divide by */
	struct spread of_test, of_change;
	double correlation;	/* of each value with the one before; NAN if none vary */
	size_t nr_values, nr_series;	/* behind @correlation */
	/* Set by the caller: how much lower or higher new - old may be, apart from any noise. */
	double slack_below, slack_above;

	/* Set by stats_conclude(). */
	double low, high;	/* the 95% interval of new - old */
	double p;		/* of no change */
};

/* The correlation that the estimates of one table have in common. */
struct drift {
	double sum, corrected_sum;
	size_t nr, nr_values;
};

struct center stats_center(struct sample s);
double stats_critical(double p, double df);
double stats_ratio(double a, double b);
double stats_median(double *values, size_t nr);
struct estimate stats_untested(double old, double new);
void stats_estimate(struct estimate *e, struct drift *common, struct sample old, struct sample new,
		    bool paired);
void stats_conclude(struct estimate *e, const struct drift *common);
double stats_holm(double *p, size_t nr, double level);

#endif
