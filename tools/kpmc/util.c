// SPDX-License-Identifier: GPL-2.0
/* Messages, memory and option values. */
#include <errno.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "format/text.h"
#include "util.h"

int failure_status = EXIT_FAILURE;
void (*before_message)(void);
const char *file_being_read;

static __printf(1, 0) void message(const char *fmt, va_list args)
{
	char text[8192];

	vsnprintf(text, sizeof(text), fmt, args);
	if (before_message)
		before_message();
	fflush(stdout);
	fputs("kpmc: ", stderr);
	text_put(stderr, text);
	fputc('\n', stderr);
}

void die(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	message(fmt, args);
	va_end(args);
	exit(failure_status);
}

void note(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	message(fmt, args);
	va_end(args);
}

void *must(void *allocation)
{
	if (!allocation && file_being_read)
		die("%s: out of memory while reading it", file_being_read);
	if (!allocation)
		die("out of memory");
	return allocation;
}

void *xmalloc(size_t size)
{
	return must(malloc(size ? size : 1));
}

void *xcalloc(size_t n, size_t size)
{
	return must(calloc(n ? n : 1, size));
}

char *xstrdup(const char *s)
{
	return s ? must(strdup(s)) : NULL;
}

char *xvasprintf(const char *fmt, va_list args)
{
	char *s;

	return must(vasprintf(&s, fmt, args) < 0 ? NULL : s);
}

char *xasprintf(const char *fmt, ...)
{
	va_list args;
	char *s;

	va_start(args, fmt);
	s = xvasprintf(fmt, args);
	va_end(args);
	return s;
}

/*
 * Add a zeroed element to an array of @n that only this function has sized.
 * The capacity is implicit: @n rounded up to a power of two.
 */
void *xgrow(void *array, size_t n, size_t size)
{
	if (!(n & (n - 1)))
		array = must(reallocarray(array, n ? 2 * n : 1, size));
	memset((char *)array + n * size, 0, size);
	return array;
}

/* Extend the allocated string *@s, which may be NULL. */
void append(char **s, const char *fmt, ...)
{
	size_t len = *s ? strlen(*s) : 0;
	va_list args;
	char *tail;

	va_start(args, fmt);
	tail = xvasprintf(fmt, args);
	va_end(args);
	*s = must(realloc(*s, len + strlen(tail) + 1));
	memcpy(*s + len, tail, strlen(tail) + 1);
	free(tail);
}

struct key id_key(s64 id)
{
	struct key key;

	snprintf(key.s, sizeof(key.s), "%lld", id);
	return key;
}

/* String equality, where NULL equals only NULL. */
bool same(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

/* What follows @prefix in @text, or NULL if @text does not start with it. */
const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* As in the control file, a dash in the module's name also matches an underscore. */
bool glob_matches(const char *glob, const char *name)
{
	bool in_brackets = false, match = !fnmatch(glob, name, 0);
	char *copy;

	if (match || !strchr(glob, '-'))
		return match;
	copy = xstrdup(glob);
	for (char *c = copy; *c && *c != '/' && *c != ':'; c++) {
		in_brackets = *c == '[' || (in_brackets && *c != ']');
		if (*c == '-' && !in_brackets)
			*c = '_';
	}
	match = !fnmatch(copy, name, 0);
	free(copy);
	return match;
}

s64 add_counts(s64 a, s64 b)
{
	s64 sum;

	if (__builtin_add_overflow(a, b, &sum))
		die("a total does not fit in 63 bits");
	return sum;
}

s64 now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* The number may be followed by its @unit. */
double parse_number(const char *option, const char *text, const char *unit, double min,
		    double max)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || (*end && !same(end, unit)) || !(value >= min && value <= max))
		die("%s takes a number from %.10g%s to %.10g%s, not '%s'",
		    option, min, unit, max, unit, text);
	return value;
}

s64 parse_integer(const char *option, const char *text, s64 min, s64 max)
{
	char *end;
	s64 value;

	errno = 0;
	value = strtoll(text, &end, 10);
	if (errno || end == text || *end || value < min || value > max)
		die("%s takes a whole number from %lld to %lld, not '%s'", option, min, max, text);
	return value;
}

/* Whether two paths lead to one regular file. */
bool same_file(const char *left, const char *right)
{
	struct stat a, b;

	return !stat(left, &a) && !stat(right, &b) && S_ISREG(a.st_mode) &&
	       a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* The first line of the file that @fmt names, allocated; or NULL if it cannot be read. */
char *read_line(const char *fmt, ...)
{
	char *path, line[4096];
	va_list args;
	FILE *file;
	bool found;

	va_start(args, fmt);
	path = xvasprintf(fmt, args);
	va_end(args);
	file = fopen(path, "re");
	free(path);
	if (!file)
		return NULL;
	found = fgets(line, sizeof(line), file);
	fclose(file);
	return found ? must(strndup(line, strcspn(line, "\n"))) : NULL;
}

/* Whether the first line of the file @path contains @text. */
bool file_says(const char *path, const char *text)
{
	char *line = read_line("%s", path);
	bool found = line && strstr(line, text);

	free(line);
	return found;
}
