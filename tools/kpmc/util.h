/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_UTIL_H
#define KPMC_UTIL_H

#include <linux/types.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

typedef __s64 s64;

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof(*(a)))
#define NSEC_PER_SEC	1000000000LL

/* An integer that was not measured. Its floating-point counterpart is NAN. */
#define NONE		(-1LL)

#define __printf(a, b)	__attribute((format(printf, a, b)))
#define __noreturn	__attribute((noreturn))

/* The status that die() exits with. */
extern int failure_status;
/* If set, gives the terminal back before a message is written. */
extern void (*before_message)(void);
/* If set, the file to name when memory runs out. */
extern const char *file_being_read;

__printf(1, 2) void __noreturn die(const char *fmt, ...);
__printf(1, 2) void note(const char *fmt, ...);

/* These die when memory runs out. xstrdup() passes NULL through. */
void *must(void *allocation);
void *xmalloc(size_t size);
void *xcalloc(size_t n, size_t size);
char *xstrdup(const char *s);
__printf(1, 0) char *xvasprintf(const char *fmt, va_list args);
__printf(1, 2) char *xasprintf(const char *fmt, ...);
void *xgrow(void *array, size_t n, size_t size);
__printf(2, 3) void append(char **s, const char *fmt, ...);

/* A number as the key of a JSON object, returned by value so that it can be an argument. */
struct key {
	char s[24];
};

struct key id_key(s64 id);
bool same(const char *a, const char *b);
const char *after(const char *text, const char *prefix);
bool glob_matches(const char *glob, const char *name);
s64 add_counts(s64 a, s64 b);
s64 now_ns(void);

double parse_number(const char *option, const char *text, const char *unit, double min,
		    double max);
s64 parse_integer(const char *option, const char *text, s64 min, s64 max);
bool same_file(const char *left, const char *right);
__printf(1, 2) char *read_line(const char *fmt, ...);
bool file_says(const char *path, const char *text);

#endif
