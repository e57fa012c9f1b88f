// SPDX-License-Identifier: GPL-2.0
/* Student's t distribution. */
#include <math.h>

#include "stats/student.h"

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
double student_p(double t, double df)
{
	return incomplete_beta(df / (df + t * t), df / 2, 0.5);
}

/* The t whose student_p() is @p, for p >= 0.01 and df >= 1. */
double student_critical(double p, double df)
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
