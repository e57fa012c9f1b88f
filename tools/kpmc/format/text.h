/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_TEXT_H
#define KPMC_TEXT_H

#include <stdio.h>

#include "util.h"

/* The columns of the dots that text_shorten() puts in. */
#define TEXT_DOTS	3

int text_next(const char **s);
bool text_is_control(int code);

void text_put(FILE *out, const char *s);
void text_put_html(FILE *out, const char *s);
char *text_printable(const char *s);
char *text_distinct(const char *s);

int text_width(const char *s);
char *text_shorten(const char *s, int width, int head);
char *text_take_line(const char **s, int width);

/* A formatted number, returned by value so that it can be an argument of printf(). */
struct figure {
	char s[40];
};

struct figure figure_count(s64 count);
struct figure figure_real(double value);
struct figure figure_short(double value);

#endif
