/* SPDX-License-Identifier: GPL-2.0 */
/*
 * As much of the kernel's API as lib/core/events/ and the command parser use, so
 * that they build as part of a program: the kpmc command, and tests/fuzz.
 */
#ifndef KPMC_SHIM_H
#define KPMC_SHIM_H

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define u8	__u8
#define u16	__u16
#define u32	__u32
#define u64	__u64

#define U32_MAX	UINT_MAX
#define U64_MAX	ULLONG_MAX

#define BIT(n)			(1UL << (n))
#define BIT_ULL(n)		(1ULL << (n))
#define GENMASK_ULL(high, low)	((~0ULL >> (63 - (high))) & (~0ULL << (low)))
#define GENMASK(high, low)	GENMASK_ULL(high, low)
#define ARRAY_SIZE(a)		(sizeof(a) / sizeof(*(a)))
#define min3(a, b, c)		min(min(a, b), c)

#define __printf(a, b)		__attribute((format(printf, a, b)))

static inline unsigned int min(unsigned int a, unsigned int b)
{
	return a < b ? a : b;
}

char *skip_spaces(const char *text);
ssize_t strscpy(char *to, const char *from, size_t size);
int kstrtou64(const char *text, unsigned int base, u64 *number);

#endif
