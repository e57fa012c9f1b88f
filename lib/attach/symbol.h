/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which function a name means.
 */
#ifndef _KPMC_ATTACH_SYMBOL_H
#define _KPMC_ATTACH_SYMBOL_H

#include <linux/module.h>

#include "core/error.h"

/* A function's name becomes a file's. */
#define KPMC_FUNCTION_SIZE	(NAME_MAX + 1)

/* What stands for the kernel itself where a module is named. */
#define KPMC_VMLINUX		"vmlinux"

struct kpmc_symbol {
	char module[MODULE_NAME_LEN];	/* empty: any */
	char function[KPMC_FUNCTION_SIZE];
};

/* From [MODULE:]FUNCTION. */
int kpmc_symbol_parse(struct kpmc_symbol *symbol, const char *spec, struct kpmc_error *error);

/* Fill in the module. Fails unless just one function has the name, and it is not kpmc's. */
int kpmc_symbol_resolve(struct kpmc_symbol *symbol, struct kpmc_error *error);

/* How kprobes spell a resolved @symbol, for kfree(); NULL without memory. */
char *kpmc_symbol_spell(const struct kpmc_symbol *symbol);

#endif
