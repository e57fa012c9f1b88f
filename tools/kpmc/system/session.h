/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_SESSION_H
#define KPMC_SESSION_H

#include "model/profile.h"

struct profile *session_open(void);
void session_keep_slowest(const char *glob, s64 count, bool later);
struct profile *session_read(json_t **news, s64 *lost, char **error);
void session_close(void);

#endif
