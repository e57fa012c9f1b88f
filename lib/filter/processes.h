/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The processes that a filter passes. Regions that have the same ones share a set.
 */
#ifndef _KPMC_FILTER_PROCESSES_H
#define _KPMC_FILTER_PROCESSES_H

#include <linux/pid.h>
#include <linux/refcount.h>

#include "core/error.h"

#define KPMC_MAX_PIDS 64

struct kpmc_processes {
	/* A bit for each PID of the first namespace, set while its process is one of these. */
	unsigned long *bits;
	struct list_head node;
	refcount_t users;
	unsigned long holders;		/* sessions that keep it for their later commands */
	unsigned int nr;
	struct kpmc_process {
		struct pid *pid;
		bool with_descendants;
	} named[KPMC_MAX_PIDS];
	pid_t first;			/* as the user wrote it */
	char text[];			/* the same for the whole list */
};

/*
 * The set for a @list such as "120,133+", or an ERR_PTR(). Within one session, the same list
 * means the same set. No lock may be held for this and the next two.
 */
struct kpmc_processes *kpmc_processes_parse(const char *list, unsigned int owner,
					    struct kpmc_error *error);

/* Let go of the sets that the session @owner has kept. */
void kpmc_processes_session_closed(unsigned int owner);

/* Free the sets that have no user. */
void kpmc_processes_tidy(void);

/* These take NULL too, and may be called under any lock. */
void kpmc_processes_get(struct kpmc_processes *set);
void kpmc_processes_put(struct kpmc_processes *set);

/* Whether all that were named have exited, and no descendants count. */
bool kpmc_processes_have_exited(const struct kpmc_processes *set);

#endif
