/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_TRACEPOINT_H
#define _KPMC_TRACEPOINT_H

#include <linux/tracepoint.h>

/* The kernel's tracepoint of this @name, or NULL. Most are not exported. */
struct tracepoint *kpmc_tracepoint_find(const char *name);

#endif
