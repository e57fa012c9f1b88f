/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Attaching and detaching functions. The caller serializes these.
 */
#ifndef _KPMC_ATTACH_ATTACH_H
#define _KPMC_ATTACH_ATTACH_H

#include "attach/symbol.h"

/*
 * Attach the functions on the list @symbols, and leave only those that are refused
 * on it. If one of these was named, or if all are refused, fail and attach nothing.
 */
int kpmc_attach(struct list_head *symbols, struct kpmc_error *error);

/* Detach what @patterns match. Fails, and detaches nothing, if one of them matches nothing. */
int kpmc_detach(struct kpmc_patterns *patterns, struct kpmc_error *error);

/* Detach from the functions of @module, or from all if that is NULL. */
void kpmc_detach_module(const char *module);

#endif
