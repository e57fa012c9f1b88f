/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Measuring all that one function calls.
 */
#ifndef _KPMC_ATTACH_CALLEES_H
#define _KPMC_ATTACH_CALLEES_H

#include "core/error.h"
#include "debugfs/writers.h"

#define KPMC_CALLEES_USAGE "learn FUNCTION | attach [DEPTH] | off"

/* Run the command "callees". Needs kpmc_attach_mutex. */
int kpmc_callees_command(char **argv, unsigned int owner, struct kpmc_error *error);

/* If the session @owner has asked for the callees, mark them as leaving. Needs that mutex. */
void kpmc_callees_session_closed(unsigned int owner);

/* If the root is marked as leaving, mark its callees too, and forget it. Needs that mutex. */
void kpmc_callees_follow_root(void);

/* The file callees.json, and the same under a key of the snapshot. Under kpmc_mutex. */
int kpmc_callees_show(struct kpmc_text *text);
void kpmc_callees_json(struct kpmc_json *json, const char *key);

/* Call with no lock held, once nothing is attached. */
void kpmc_callees_exit(void);

#endif
