/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From the words of a command to the functions that they mean.
 */
#ifndef _KPMC_ATTACH_SYMBOL_H
#define _KPMC_ATTACH_SYMBOL_H

#include <linux/module.h>

#include "core/error.h"

/* A function's name is also the name of its histogram's file. */
#define KPMC_FUNCTION_SIZE	(NAME_MAX + 1)

/* How many functions one command may match. */
#define KPMC_MAX_MATCHES	1000

/* The module name that means the kernel itself. */
#define KPMC_VMLINUX		"vmlinux"

/* kallsyms.c */

/* A line of /proc/kallsyms. */
struct kpmc_line {
	unsigned int number;
	const char *address;		/* in hex; all zeros if addresses are hidden */
	bool is_code;
	char *name;
	const char *module;
};

/* Call @visit for each line, until that fails. */
int kpmc_kallsyms_walk(int (*visit)(struct kpmc_line *line, void *data), void *data);

/* pattern.c */

/* One word of a command: [MODULE:]GLOB. */
struct kpmc_pattern {
	const char *module;		/* NULL: any */
	const char *function;
	char initial;			/* of each name that it matches; 0 if that varies */
	bool is_glob;
	bool matched;			/* for the caller's use, as are the next two */
	bool matched_own;
	bool matched_data;
};

struct kpmc_patterns {
	unsigned int nr;
	struct kpmc_pattern pattern[];
};

#define kpmc_for_each_pattern(p, patterns) \
	for ((p) = (patterns)->pattern; (p) < (patterns)->pattern + (patterns)->nr; (p)++)

/* Cut up @words, which the result points into. Returns that to kvfree(), or an ERR_PTR(). */
struct kpmc_patterns *kpmc_patterns_parse(char *words, struct kpmc_error *error);

bool kpmc_pattern_matches(const struct kpmc_pattern *pattern, const char *module,
			  const char *function);

/* Fail with -ENOENT, and with @pattern followed by @cause as the message. */
int kpmc_pattern_fail(const struct kpmc_pattern *pattern, const char *cause,
		      struct kpmc_error *error);

/* symbol.c */

/* A function that a command has matched. */
struct kpmc_symbol {
	struct list_head node;
	char module[MODULE_NAME_LEN];
	char function[KPMC_FUNCTION_SIZE];
	char entry[KPMC_FUNCTION_SIZE];	/* the name in kallsyms; differs for a system call */
	char copy[KPMC_FUNCTION_SIZE];	/* one that the compiler made of it, or empty */
	unsigned int line;		/* in kallsyms */
	unsigned long address;		/* 0 if that is hidden */
	bool named;			/* and not just matched by a glob */
	int refusal;			/* 0, or why it cannot be attached */
	struct kpmc_error cause;
};

/* Set the refusal of @symbol. The cause starts with its name, which @format follows. */
#define kpmc_symbol_refuse(symbol, code, format, ...)					\
	((symbol)->refusal = kpmc_fail(&(symbol)->cause, code, "%.96s" format,		\
				       (symbol)->function, ##__VA_ARGS__))

/*
 * Put on the list @symbols what @patterns match. Those that are ambiguous, or kpmc's
 * own, have their refusal set. Fails if a pattern matches nothing, or all too much.
 * Free the list in either case.
 */
int kpmc_symbols_find(struct kpmc_patterns *patterns, struct list_head *symbols,
		      struct kpmc_error *error);
void kpmc_symbols_free(struct list_head *symbols);
void kpmc_symbol_free(struct kpmc_symbol *symbol);

/* A kprobe's symbol_name for @symbol, to kfree(). Returns NULL without memory. */
char *kpmc_symbol_kprobe_name(const struct kpmc_symbol *symbol);

/* unsafe.c */

/* Refuse @symbol if a probe on it is known to do harm, or could never measure a call. */
void kpmc_symbol_check_safe(struct kpmc_symbol *symbol);

#endif
