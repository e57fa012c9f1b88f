/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A *session* is an open file that owns settings, as an open file owns a perf event. However
 * its process ends, the kernel closes the file, and that undoes them.
 *
 * Commands do not go through that file, since under lockdown it could then not be opened.
 * They name the session: "as ID COMMAND". Inside kpmc a session is known as an *owner*, a
 * small number that is above KPMC_BY_HAND.
 *
 * A session also collects *news*: what its reader would otherwise miss between two reads.
 */
#ifndef _KPMC_DEBUGFS_SESSION_H
#define _KPMC_DEBUGFS_SESSION_H

#include "core/region/region.h"
#include "debugfs/writers.h"

/* Returns the new session's owner, or an error. No lock may be held for these two. */
int kpmc_session_open(void);
void kpmc_session_close(unsigned int owner);

/* The rest needs kpmc_mutex. */

/* A bit for each owner that is an open session. */
unsigned long kpmc_session_owners(void);

/* Tell each session in the mask @owners of an @item, which is one JSON object. */
void kpmc_session_tell(unsigned long owners, const struct kpmc_text *item);

/* Add the session's own key to a snapshot. That empties its news, unless the text has failed. */
void kpmc_session_json(struct kpmc_json *json, unsigned int owner);

#endif
