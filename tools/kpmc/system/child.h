/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_CHILD_H
#define KPMC_CHILD_H

#include <sys/types.h>

#include "util.h"

struct child {
	pid_t pid;	/* 0 once it has ended */
	int status;	/* as a shell reports it */
	int gate;	/* a socket to a child that child_prepare() holds back */
};

enum wake {
	WAKE_DEADLINE,
	WAKE_EXIT,
	WAKE_SIGNAL,	/* the user asked us to stop */
};

void child_block_signals(void);
void child_prepare(struct child *c, char **argv, bool spare_stdout);
void child_release(struct child *c, char **argv);
bool child_fork(struct child *c);
enum wake child_wait(struct child *c, s64 deadline_ns);
void child_stop(struct child *c);

#endif
