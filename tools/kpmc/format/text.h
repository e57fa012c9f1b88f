/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_TEXT_H
#define KPMC_TEXT_H

#include <stdio.h>

#include "util.h"

void text_put(FILE *out, const char *s);
void text_put_html(FILE *out, const char *s);
char *text_printable(const char *s);
int text_width(const char *s);

/* A formatted number, returned by value so that it can be an argument of printf(). */
struct figure {
	char s[40];
};

struct figure figure_count(s64 count);
struct figure figure_real(double value);
struct figure figure_short(double value);

#endif
