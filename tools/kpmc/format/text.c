// SPDX-License-Identifier: GPL-2.0
/* Text and numbers for people. Names come from files and tasks, and may hold anything. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "format/text.h"

/* The longest that a byte becomes when it is spelled out: \xNN. */
#define SPELLED_SIZE	4

/*
 * Take the UTF-8 character at *@s, or return -1 and take one byte if it is
 * invalid. mbrtowc() cannot do this, since files are UTF-8 in every locale.
 */
int text_next(const char **s)
{
	static const int least[] = { 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)(*s)++;
	int more = (*bytes >= 0xc0) + (*bytes >= 0xe0) + (*bytes >= 0xf0);
	int code = *bytes & (0x3f >> more);

	if (*bytes < 0x80)
		return *bytes;
	if (!more || *bytes >= 0xf8)
		return -1;
	for (int i = 1; i <= more; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return -1;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return -1;
	*s += more;
	return code;
}

/* Whether a result of text_next() could drive a terminal: C0, DEL, C1 or an invalid byte. */
bool text_is_control(int code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

/* Whether @s begins with the text that spell_next() makes of a control byte or a backslash. */
static bool looks_spelled(const char *s)
{
	char digits[3] = "";
	int byte;

	if (strncmp(s, "\\x", 2) || strspn(s + 2, "0123456789abcdef") < 2)
		return false;
	byte = strtol(memcpy(digits, s + 2, 2), NULL, 16);
	return byte < 0x20 || byte >= 0x7f || byte == '\\';
}

/*
 * Take a character from *@s, and write it to @to, which needs SPELLED_SIZE for each
 * byte and one more. With @distinct, two different texts never give the same result.
 * Returns the end of what it wrote.
 */
static char *spell_next(char *to, const char **s, bool distinct)
{
	const char *byte = *s;
	int code = text_next(s);

	if (!text_is_control(code) && !(distinct && code == '\\' && looks_spelled(byte)))
		return mempcpy(to, byte, *s - byte);
	while (byte < *s)
		to += sprintf(to, "\\x%02x", (unsigned char)*byte++);
	return to;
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

/* It allocates nothing, so that it can report a lack of memory. */
static void put(FILE *out, const char *s, bool html)
{
	char spelled[4 * SPELLED_SIZE + 1];

	while (*s) {
		if (html && html_entity(*s))
			fputs(html_entity(*s++), out);
		else
			fwrite(spelled, 1, spell_next(spelled, &s, false) - spelled, out);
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

static char *spell(const char *s, bool distinct)
{
	char *text = xcalloc(strlen(s) + 1, SPELLED_SIZE), *end = text;

	while (*s)
		end = spell_next(end, &s, distinct);
	return must(realloc(text, end - text + 1));
}

/* What text_put() would write, allocated. */
char *text_printable(const char *s)
{
	return spell(s, false);
}

/* Likewise, for programs that tell rows apart by name: the text \x1b becomes \x5cx1b. */
char *text_distinct(const char *s)
{
	return spell(s, true);
}

/* Take a printable character, and return its columns: one if the locale cannot tell. */
static int next_width(const char **s)
{
	int code = text_next(s), width = code < 0x80 ? 1 : wcwidth(code);

	return width < 0 ? 1 : width;
}

/* The columns that printable UTF-8 takes. */
int text_width(const char *s)
{
	int width = 0;

	while (*s)
		width += next_width(&s);
	return width;
}

/* The bytes in the longest start of @s that takes at most @width columns. */
static int fitting_length(const char *s, int width)
{
	const char *end = s, *next = s;

	while (*next && (width -= next_width(&next)) >= 0)
		end = next;
	return end - s;
}

/* Printable @s in @width columns. If it is wider, dots replace what follows column @head. */
char *text_shorten(const char *s, int width, int head)
{
	int excess = text_width(s) - width, length = fitting_length(s, head);
	const char *tail = s + length;

	if (excess <= 0)
		return xstrdup(s);
	if (width < head + TEXT_DOTS)
		return xasprintf("%.*s", fitting_length(s, width), s);
	for (excess += TEXT_DOTS; excess > 0;)
		excess -= next_width(&tail);
	return xasprintf("%.*s...%s", length, s, tail);
}

/*
 * Take as many words from printable *@s as fit in @width columns, and return them allocated.
 * Only a word that is wider than a whole line is split.
 */
char *text_take_line(const char **s, int width)
{
	const char *start = *s, *end = start + fitting_length(start, width);
	const char *blank = *end ? memrchr(start, ' ', end - start + 1) : NULL;

	if (blank)
		end = blank;
	else if (*end && end == start)
		text_next(&end);
	*s = end + strspn(end, " ");
	return must(strndup(start, end - start));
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
