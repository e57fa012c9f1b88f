// SPDX-License-Identifier: GPL-2.0
/*
 * Whether two series of measurements differ, and by how much: Yuen's test on
 * trimmed means, which is Welch's if nothing is trimmed, Student's t distribution
 * for its probabilities, and Holm's correction for a table of many tests.
 * Documentation/reference.md has the method.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "stats/stats.h"

/* One-sided quantiles of the normal distribution. */
#define Z_95	1.645
#define Z_99	2.326

/* A sample whose trimmed values are set to the nearest value that remains. */
struct winsorized {
	double *residuals;	/* from their own mean, in the order of time */
	size_t nr, kept;
	double trimmed_mean, least_variance, more_variance;
};

/* Sums of products of residuals, each with itself and with the one before. */
struct moments {
	double squares, lagged;
};

/*
 * The regularized incomplete beta function I_x(a, b), from its continued
 * fraction (Abramowitz and Stegun 26.5.8), which is evaluated from the inside out.
 */
static double incomplete_beta(double x, double a, double b)
{
	double fraction = 1;

	if (x <= 0 || x >= 1)
		return x >= 1;
	if (x > (a + 1) / (a + b + 2))
		return 1 - incomplete_beta(1 - x, b, a);
	/* It converges within a small multiple of sqrt(max(a, b)) terms. */
	for (int m = 20 + 4 * sqrt(fmax(a, b)); m >= 0; m--) {
		double n = a + 2 * m;

		fraction = 1 - (a + m) * (a + b + m) * x / (n * (n + 1)) / fraction;
		if (m)
			fraction = 1 + m * (b - m) * x / ((n - 1) * n) / fraction;
	}
	return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) /
	       (a * fraction);
}

/* The two-sided probability of a value at least as far out as @t. */
static double student_p(double t, double df)
{
	return incomplete_beta(df / (df + t * t), df / 2, 0.5);
}

/* The t whose student_p() is @p, for p >= 0.01 and df >= 1. */
double stats_critical(double p, double df)
{
	double low = 1, high = 64;

	while (high - low > 0.000001) {
		double middle = (low + high) / 2;

		if (student_p(middle, df) > p)
			low = middle;
		else
			high = middle;
	}
	return high;
}

static int ascending(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

/* The larger over the smaller, or 1 unless both are positive. */
double stats_ratio(double a, double b)
{
	return a > 0 && b > 0 ? fmax(a / b, b / a) : 1;
}

/* The upper median of at least one value. Sorts them. */
double stats_median(double *values, size_t nr)
{
	qsort(values, nr, sizeof(*values), ascending);
	return values[nr / 2];
}

/* Half the width of the 95% interval. */
static double half_interval(struct spread s)
{
	return s.error > 0 ? s.error * stats_critical(0.05, s.df) : 0;
}

static void winsorize(struct winsorized *w, struct sample s)
{
	double *v = xcalloc(s.nr, sizeof(*v)), low, high, mean = 0;
	size_t cut = s.trimmed ? s.nr / 5 : 0;

	memcpy(v, s.values, s.nr * sizeof(*v));
	qsort(v, s.nr, sizeof(*v), ascending);
	low = v[cut];
	high = v[s.nr - cut - 1];

	/* Summing above @low keeps a constant sample's mean exact, and its variance zero. */
	*w = (struct winsorized){ v, s.nr, s.nr - 2 * cut, low, s.least_variance, s.more_variance };
	for (size_t i = cut; i < s.nr - cut; i++)
		w->trimmed_mean += (v[i] - low) / w->kept;
	for (size_t i = 0; i < s.nr; i++) {
		v[i] = fmin(fmax(s.values[i], low), high) - low;
		mean += v[i] / s.nr;
	}
	for (size_t i = 0; i < s.nr; i++)
		v[i] -= mean;
}

/* The moments of @w's residuals. With a @partner, @factor times its residuals are subtracted. */
static struct moments moments(const struct winsorized *w, const struct winsorized *partner,
			      double factor)
{
	struct moments m = {};
	double previous = 0;

	for (size_t i = 0; i < w->nr; i++) {
		double r = w->residuals[i] - (partner ? factor * partner->residuals[i] : 0);

		m.squares += r * r;
		m.lagged += r * previous;
		previous = r;
	}
	return m;
}

static double variance_of_mean(const struct winsorized *w, struct moments m)
{
	double variance = w->kept > 1 ? m.squares / w->kept / (w->kept - 1) : 0;

	return fmax(variance, w->least_variance) + w->more_variance;
}

/* The sample has at least one value. */
struct center stats_center(struct sample s)
{
	struct winsorized w;
	struct center c;

	winsorize(&w, s);
	c = (struct center){ w.trimmed_mean, variance_of_mean(&w, moments(&w, NULL, 0)) };
	free(w.residuals);
	return c;
}

/* The standard error of new - @ratio * old. */
static struct spread spread(const struct winsorized *old, const struct winsorized *new, bool paired,
			    double ratio)
{
	double a = paired ? 0 : ratio * ratio * variance_of_mean(old, moments(old, NULL, 0));
	double b = variance_of_mean(new, moments(new, paired ? old : NULL, ratio));
	struct spread s = { sqrt(a + b), new->kept - 1 };

	if (a > 0)
		s.df = 1 / (pow(a / (a + b), 2) / (old->kept - 1) +
			    pow(b / (a + b), 2) / (new->kept - 1));
	return s;
}

/* The correlation measured in a short series is too low on average; remove that bias. */
static double corrected_correlation(const struct estimate *e)
{
	return e->correlation + (1 + 4 * e->correlation) * e->nr_series / e->nr_values;
}

static void find_drift(struct estimate *e, struct drift *common, const struct winsorized *old,
		       const struct winsorized *new, bool paired)
{
	struct moments a = paired ? (struct moments){} : moments(old, NULL, 0);
	struct moments b = moments(new, paired ? old : NULL, 1);

	e->nr_series = paired ? 1 : 2;
	e->nr_values = paired ? new->nr : old->nr + new->nr;
	e->correlation = (a.lagged + b.lagged) / (a.squares + b.squares);
	if (isnan(e->correlation))
		return;
	common->sum += e->correlation + (double)e->nr_series / e->nr_values;
	common->corrected_sum += corrected_correlation(e);
	common->nr_values += e->nr_values;
	common->nr++;
}

/* Two figures whose change has no interval. */
struct estimate stats_untested(double old, double new)
{
	return (struct estimate){
		old, new, .relative = old > 0, .low = NAN, .high = NAN, .p = NAN,
	};
}

/* A single run is taken to vary as much as the runs of the other side do. */
static void borrow_variance(struct winsorized *single, const struct winsorized *several)
{
	double variance = variance_of_mean(several, moments(several, NULL, 0)) * several->nr;

	single->least_variance = fmax(single->least_variance, variance);
}

/* Both samples have MIN_UNITS values, or three runs in all; as many as each other if @paired. */
void stats_estimate(struct estimate *e, struct drift *common, struct sample old, struct sample new,
		    bool paired)
{
	struct winsorized a, b;

	winsorize(&a, old);
	winsorize(&b, new);
	if (old.nr == 1)
		borrow_variance(&a, &b);
	else if (new.nr == 1)
		borrow_variance(&b, &a);
	e->old = a.trimmed_mean;
	e->new = b.trimmed_mean;
	e->relative = e->old > 4 * sqrt(variance_of_mean(&a, moments(&a, NULL, 0)));
	e->of_test = spread(&a, &b, paired, 1);
	/* The delta method: the divisor of a relative change is uncertain too. */
	e->of_change = spread(&a, &b, paired, e->relative ? e->new / e->old : 1);
	e->correlation = NAN;
	if (!new.of_runs) {
		find_drift(e, common, &a, &b, paired);
	} else if (old.nr == new.nr || old.nr == 1 || new.nr == 1) {
		/* Student's test holds for one variance, and for two with as many on each side. */
		e->of_test.df = old.nr + new.nr - 2;
		e->of_change.df = e->of_test.df;
	}
	free(a.residuals);
	free(b.residuals);
}

/*
 * If each value resembles the one before, the true error is larger than that of
 * independent values. One short series is too little to measure the correlation
 * well, but a drifting machine affects all rows at once. So use the row's
 * correlation or the whole table's, whichever is significant and higher, and
 * widen the error as for a first-order autoregression.
 */
static struct spread widen_for_drift(struct spread s, const struct estimate *e,
				     const struct drift *common)
{
	double r = 0, factor;

	if (e->correlation > Z_99 / sqrt(e->nr_values))
		r = corrected_correlation(e);
	if (common->nr && common->sum / common->nr > Z_95 / sqrt(common->nr_values))
		r = fmax(r, common->corrected_sum / common->nr);
	r = fmin(r, 0.95);
	factor = sqrt((1 + r) / (1 - r));
	return (struct spread){ s.error * factor, fmax(s.df / factor, fmin(s.df, 2)) };
}

/* Call once the whole table has been through stats_estimate(). */
void stats_conclude(struct estimate *e, const struct drift *common)
{
	struct spread test = widen_for_drift(e->of_test, e, common);
	struct spread change = widen_for_drift(e->of_change, e, common);
	double error = half_interval(change), difference = e->new - e->old;
	/* The part of the difference that the slack cannot explain. */
	double rest = fmax(difference - e->slack_below, 0) + fmin(difference + e->slack_above, 0);

	e->p = test.error > 0 ? student_p(rest / test.error, test.df) : !rest;
	e->low = difference - e->slack_below - error;
	e->high = difference + e->slack_above + error;
}

/*
 * The limit up to which a value is significant, when the chance of any false
 * alarm among the values @p is held to @level. Sorts @p.
 */
double stats_holm(double *p, size_t nr, double level)
{
	size_t i = 0;

	qsort(p, nr, sizeof(*p), ascending);
	while (i < nr && p[i] <= level / (nr - i))
		i++;
	return i < nr ? level / (nr - i) : level;
}
