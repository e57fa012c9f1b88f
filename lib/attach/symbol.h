/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From the words of a command, or from addresses, to the functions that they mean.
 */
#ifndef _KPMC_ATTACH_SYMBOL_H
#define _KPMC_ATTACH_SYMBOL_H

#include <linux/kprobes.h>
#include <linux/module.h>

#include "attach/pattern.h"

/* A place where a function is entered. On a list, the symbols of a function stand together. */
struct kpmc_symbol {
	struct list_head node;
	char module[MODULE_NAME_LEN];
	const char *function;		/* without a copy's suffix, or a system call's prefix */
	unsigned long address;		/* 0 if that is hidden */
	struct kpmc_pattern *named;	/* the word that names it; NULL if it was only matched */
	bool is_leader;			/* the first of its function */
	bool has_namesake;		/* another function on its list has the same name */
	int refusal;			/* 0, or why it cannot be attached */
	struct kpmc_error cause;
	char entry[];			/* its name in kallsyms */
};

/* The name by which a user knows @symbol. */
static inline const char *kpmc_symbol_name(const struct kpmc_symbol *symbol)
{
	return symbol->is_leader ? symbol->function : symbol->entry;
}

/* Set the refusal of @symbol. The cause starts with its name, which @format follows. */
#define kpmc_symbol_refuse(symbol, code, format, ...)					\
	((symbol)->refusal = kpmc_fail(&(symbol)->cause, code, "%.96s" format,		\
				       kpmc_symbol_name(symbol), ##__VA_ARGS__))

/*
 * Put on the list @symbols what @patterns match, in groups. Fails if a pattern matches
 * nothing, and with -E2BIG and no message at more than @limit. Free the list in either case.
 */
int kpmc_symbols_find(struct kpmc_patterns *patterns, struct list_head *symbols,
		      unsigned int limit, struct kpmc_error *error);

/*
 * The symbol whose code has @address in it, on no list. Returns NULL if there is none or it
 * is kpmc's own, and an ERR_PTR() without memory.
 */
struct kpmc_symbol *kpmc_symbol_at(unsigned long address);

/* Sort @symbols into functions, each with its leader first. */
void kpmc_symbols_group(struct list_head *symbols);

void kpmc_symbols_free(struct list_head *symbols);
void kpmc_symbol_free(struct kpmc_symbol *symbol);

/* Whether @symbol is a piece that the compiler has split off, and that its function calls. */
bool kpmc_symbol_is_part(const struct kpmc_symbol *symbol);

/* Whether @symbol is an entry of a system call. */
bool kpmc_symbol_is_syscall(const struct kpmc_symbol *symbol);

/* Whether @a and @b are known to be at the same place. */
bool kpmc_symbols_equal(const struct kpmc_symbol *a, const struct kpmc_symbol *b);

/* Aim a zeroed @kprobe at @symbol. Its symbol_name must be given to kfree() in the end. */
int kpmc_symbol_aim(const struct kpmc_symbol *symbol, struct kprobe *kprobe);

#endif
