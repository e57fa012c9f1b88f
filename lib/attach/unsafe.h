/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_ATTACH_UNSAFE_H
#define _KPMC_ATTACH_UNSAFE_H

#include "attach/symbol.h"

/* Refuse @symbol if a probe on it is known to do harm, or could never measure a call. */
void kpmc_symbol_check_safe(struct kpmc_symbol *symbol);

/* Whether @symbol may seem to be a callee of any function, and is none. */
bool kpmc_symbol_is_machinery(const struct kpmc_symbol *symbol);

#endif
