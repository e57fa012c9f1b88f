// SPDX-License-Identifier: GPL-2.0
/* Yuen's test on trimmed means, and Holm's correction. Documentation/command.md has the method. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "stats.h"
#include "student.h"

/* A sample whose lowest and highest fifths are set to the nearest value that remains. */
struct winsorized {
	double *residuals;	/* from their own mean, in the order of time */
	size_t nr, kept;
	double trimmed_mean;
};

/* Sums of products of residuals, each with itself and with the one before. */
struct moments {
	double squares, lagged;
};

static int ascending(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

static void winsorize(struct winsorized *w, struct sample s)
{
	double *v = xcalloc(s.nr, sizeof(*v)), low, high, mean = 0;
	size_t cut = s.nr / 5;

	memcpy(v, s.values, s.nr * sizeof(*v));
	qsort(v, s.nr, sizeof(*v), ascending);
	low = v[cut];
	high = v[s.nr - cut - 1];

	/* Summing above @low keeps a constant sample's mean exact, and its variance zero. */
	*w = (struct winsorized){ v, s.nr, s.nr - 2 * cut, low };
	for (size_t i = cut; i < s.nr - cut; i++)
		w->trimmed_mean += (v[i] - low) / w->kept;
	for (size_t i = 0; i < s.nr; i++) {
		v[i] = fmin(fmax(s.values[i], low), high) - low;
		mean += v[i] / s.nr;
	}
	for (size_t i = 0; i < s.nr; i++)
		v[i] -= mean;
}

/* Of the residuals of @w, less @factor times those of the @partner that it is paired with. */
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
	return m.squares / w->kept / (w->kept - 1);
}

/*
 * Neighbours that resemble each other carry less news than their number
 * suggests. Returns the factor by which that widens the variance: that of a
 * first-order autoregression, if @nr values in @series series show one.
 */
static double drift_factor(struct moments m, size_t nr, int series)
{
	double r = m.squares > 0 ? m.lagged / m.squares : 0;

	if (r < 1.645 / sqrt(nr))
		return 1;
	/* The estimate from a short series is too low. */
	r = fmin(r + (1 + 4 * r) * series / nr, 0.95);
	return (1 + r) / (1 - r);
}

/* The standard error of new - @ratio * old, and its degrees of freedom. */
static double standard_error(const struct winsorized *old, const struct winsorized *new,
			     bool paired, double ratio, double *df)
{
	struct moments a = moments(old, NULL, 0), b = moments(new, paired ? old : NULL, ratio);
	double va = ratio * ratio * variance_of_mean(old, a), vb = variance_of_mean(new, b);

	*df = new->kept - 1;
	if (paired)
		return sqrt(vb * drift_factor(b, new->nr, 1));
	if (va > 0)
		*df = 1 / (pow(va / (va + vb), 2) / (old->kept - 1) +
			   pow(vb / (va + vb), 2) / (new->kept - 1));
	a.squares += b.squares;
	a.lagged += b.lagged;
	return sqrt((va + vb) * drift_factor(a, old->nr + new->nr, 2));
}

/* Both samples have at least MIN_UNITS values; as many as each other if @paired. */
void stats_estimate(struct estimate *e, struct sample old, struct sample new, bool paired)
{
	struct winsorized a, b;
	double se, df;

	winsorize(&a, old);
	winsorize(&b, new);
	e->old = a.trimmed_mean;
	e->new = b.trimmed_mean;
	e->relative = e->old > 4 * sqrt(variance_of_mean(&a, moments(&a, NULL, 0)));

	se = standard_error(&a, &b, paired, 1, &df);
	e->p = se > 0 ? student_p((e->new - e->old) / se, df) : e->new == e->old;
	/* The delta method: the divisor of a relative change is uncertain too. */
	if (e->relative)
		se = standard_error(&a, &b, paired, e->new / e->old, &df);
	e->error = se > 0 ? se * student_critical(0.05, df) : 0;
	free(a.residuals);
	free(b.residuals);
}

/*
 * The largest of the values @p that is significant when the chance of any
 * false alarm is held to @level, or -1 if none is. Sorts @p.
 */
double stats_holm(double *p, size_t nr, double level)
{
	size_t i = 0;

	qsort(p, nr, sizeof(*p), ascending);
	while (i < nr && p[i] <= level / (nr - i))
		i++;
	return i ? p[i - 1] : -1;
}
