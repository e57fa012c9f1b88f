// SPDX-License-Identifier: GPL-2.0
/* Text and tables in the Markdown of GitHub and GitLab. Names may hold anything. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "format/markdown.h"
#include "format/text.h"

/* Whether the character at @s, within @text, could begin markup or make a link. */
static bool is_markup(const char *text, const char *s)
{
	/* An underscore within a word is no emphasis, and most names have one. */
	if (*s == '_')
		return s == text || !isalnum((unsigned char)s[-1]) || !isalnum((unsigned char)s[1]);
	if (*s == ':')
		return s[1] == '/';
	if (*s == '.')
		return s - text >= 3 && !strncasecmp(s - 3, "www", 3);
	return strchr("\\`*[]|~$", *s);
}

/* Write @text so that it reads the same when rendered. It must not begin a line. */
void markdown_put(FILE *out, const char *text)
{
	char *printable = text_printable(text);

	for (const char *s = printable; *s; s++) {
		if (*s == '<' || *s == '>' || *s == '&')
			fputs(*s == '<' ? "&lt;" : *s == '>' ? "&gt;" : "&amp;", out);
		/* No escape stops a mention or a reference, but an invisible word joiner does. */
		else if (*s == '@' || *s == '#')
			fprintf(out, "%c&#8288;", *s);
		else
			fprintf(out, "%s%c", is_markup(printable, s) ? "\\" : "", *s);
	}
	free(printable);
}

void markdown_table(FILE *out, const struct table *t)
{
	if (t->title)
		fprintf(out, "**%s**\n\n", t->title);
	for (size_t c = 0; c < t->nr_columns; c++)
		fprintf(out, "| %s ", t->columns[c].title);
	fputs("|\n", out);
	for (size_t c = 0; c < t->nr_columns; c++)
		fputs(t->columns[c].is_text ? "|---" : "|---:", out);
	fputs("|\n", out);
	for (const struct line *line = t->lines; line < t->lines + t->nr_lines; line++) {
		for (size_t c = 0; c < line->nr_cells; c++) {
			fputs("| ", out);
			if (t->columns[c].is_text)
				markdown_put(out, line->cells[c].text);
			else
				fputs(line->cells[c].text, out);
			fputc(' ', out);
		}
		fputs("|\n", out);
	}
}
