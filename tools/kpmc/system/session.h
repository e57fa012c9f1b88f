/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_SESSION_H
#define KPMC_SESSION_H

#include "system/kernel.h"

/* The longest command that fits on a line after "as ID ". */
#define SESSION_MAX_COMMAND	(KERNEL_MAX_LINE - 32)

struct profile *session_open(void);
char *session_try(const char *command);
__printf(1, 2) void session_command(const char *fmt, ...);
struct profile *session_read(json_t **news, bool *lost, char **error);
void session_close(void);

#endif
