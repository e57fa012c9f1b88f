/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_CALLEES_H
#define KPMC_CALLEES_H

#include "system/child.h"
#include "system/settings.h"

#define MAX_CALLEE_DEPTH	32

void callees_find(const struct settings *s, struct child *child, char **command, s64 patience_ns);

#endif
