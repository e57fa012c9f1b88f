/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_PLOT_H
#define KPMC_PLOT_H

#include <stdio.h>

#include "model/profile.h"

/* Inline SVG. The classes it uses are styled in html.css. */
void plot_distribution(FILE *out, const struct measure *m);
void plot_course(FILE *out, const double *x, const double *y, size_t n, const char *x_unit);

#endif
