/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From the words of a command to the functions that they mean.
 */
#ifndef _KPMC_ATTACH_SYMBOL_H
#define _KPMC_ATTACH_SYMBOL_H

#include <linux/module.h>

#include "attach/pattern.h"

/* How many functions one command may match. */
#define KPMC_MAX_MATCHES	1000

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

#endif
