/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Attaching and detaching functions. Everything here needs kpmc_attach_mutex.
 */
#ifndef _KPMC_ATTACH_ATTACH_H
#define _KPMC_ATTACH_ATTACH_H

#include "attach/attachment.h"

/*
 * Guards the attachments and the reference probes. It is taken before the locks of
 * kprobes and of the registry. kpmc_mutex cannot serve: both take locks that come
 * before that one.
 */
extern struct mutex kpmc_attach_mutex;

extern struct list_head kpmc_attachments;

#define kpmc_for_each_attachment(a) list_for_each_entry(a, &kpmc_attachments, node)

/* More symbols than this cannot fit into memory, whatever functions they make up. */
unsigned int kpmc_attach_limit(void);

/*
 * Attach the functions on the list @symbols, as callees of @root unless that is NULL.
 * Those that are refused stay on the list. If one of these was named, this fails and
 * attaches nothing. Otherwise it returns how many are attached now, or were before.
 * If @owner is a session, it then holds all of those.
 */
int kpmc_attach(struct list_head *symbols, const struct kpmc_attachment *root, unsigned int owner,
		struct kpmc_error *error);

/* Detach each function whose leader has been marked as leaving. */
void kpmc_detach(void);

/* Free the paths of the functions that have gone, and with the last all that they shared. */
void kpmc_attach_tidy(void);

#endif
