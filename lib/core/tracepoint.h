/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_TRACEPOINT_H
#define _KPMC_TRACEPOINT_H

#include <linux/build_bug.h>
#include <linux/tracepoint.h>

/* The kernel's tracepoint of this @name, or NULL. Most are not exported. */
struct tracepoint *kpmc_tracepoint_find(const char *name);

/*
 * @function, as a hook for the tracepoint @name, whose header must be included. A tracepoint
 * that is found by its name would take any pointer, so this checks the prototype.
 */
#define KPMC_HOOK(name, function)							\
	((void *)(function) +								\
	 BUILD_BUG_ON_ZERO(!__builtin_types_compatible_p(typeof(check_trace_callback_type_##name), \
							 void (typeof(function) *))))

#endif
