// SPDX-License-Identifier: GPL-2.0
/* Text and numbers for people. Names come from files and tasks, and may hold anything. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "format/text.h"

/* The length of the control character (C0, DEL, or C1 in UTF-8) at @s, or 0. */
static int control_length(const char *s)
{
	unsigned char c = s[0];

	if (c < 0x20 || c == 0x7f)
		return 1;
	return c == 0xc2 && (s[1] & 0xe0) == 0x80 ? 2 : 0;
}

static const char *html_entity(char c)
{
	switch (c) {
	case '<':
		return "&lt;";
	case '>':
		return "&gt;";
	case '&':
		return "&amp;";
	case '"':
		return "&quot;";
	}
	return NULL;
}

static void put(FILE *out, const char *s, bool html)
{
	while (*s) {
		int n = control_length(s);

		if (n) {
			while (n--)
				fprintf(out, "\\x%02x", (unsigned char)*s++);
		} else if (html && html_entity(*s)) {
			fputs(html_entity(*s++), out);
		} else {
			fputc(*s++, out);
		}
	}
}

/* Write @s with its control characters spelled out, so that it cannot drive a terminal. */
void text_put(FILE *out, const char *s)
{
	put(out, s, false);
}

void text_put_html(FILE *out, const char *s)
{
	put(out, s, true);
}

/* What text_put() would write, allocated. */
char *text_printable(const char *s)
{
	const char *c = s;
	char *printable;
	size_t size;
	FILE *out;

	while (*c && !control_length(c))
		c++;
	if (!*c)
		return xstrdup(s);
	out = must(open_memstream(&printable, &size));
	text_put(out, s);
	fclose(out);
	return must(printable);
}

/* The columns that printable UTF-8 takes; one a character if the locale cannot tell. */
int text_width(const char *s)
{
	int width = 0;

	for (; *s; s++) {
		mbstate_t state = {};
		wchar_t c;

		if ((*s & 0xc0) == 0x80)
			continue;
		if ((*s & 0x80) && (int)mbrtowc(&c, s, strnlen(s, 4), &state) > 1 &&
		    wcwidth(c) >= 0)
			width += wcwidth(c);
		else
			width++;
	}
	return width;
}

struct figure figure_count(s64 count)
{
	struct figure f = { "n/a" };

	if (count != NONE)
		snprintf(f.s, sizeof(f.s), "%lld", count);
	return f;
}

/* Enough digits to show a change of 1%; what is not zero never reads as zero. */
struct figure figure_real(double value)
{
	struct figure f = { "n/a" };
	double size = fabs(value);

	if (!isfinite(value))
		return f;
	if (size && size < 0.1)
		snprintf(f.s, sizeof(f.s), "%.2g", value);
	else
		snprintf(f.s, sizeof(f.s), "%.*f", size < 100 ? 2 : size < 1e5 ? 1 : 0, value);
	return f;
}

/* Three digits and an SI prefix, for rates and axes. */
struct figure figure_short(double value)
{
	static const char * const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	struct figure f = { "n/a" };
	size_t i = 0;

	if (!isfinite(value))
		return f;
	for (; fabs(value) >= 999.5 && i < ARRAY_SIZE(prefixes) - 1; i++)
		value /= 1000;
	snprintf(f.s, sizeof(f.s), "%.3g%s", value, prefixes[i]);
	return f;
}
