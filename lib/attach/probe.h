/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Regions attached to functions. Nothing here may be called under kpmc_mutex.
 */
#ifndef _KPMC_ATTACH_PROBE_H
#define _KPMC_ATTACH_PROBE_H

#include <linux/errno.h>

#include "core/error.h"

#ifdef CONFIG_KRETPROBES

/* @spec is [MODULE:]FUNCTION. */
int kpmc_probe_attach(const char *spec, struct kpmc_error *error);
int kpmc_probe_detach(const char *spec, struct kpmc_error *error);

int kpmc_probe_init(void);
void kpmc_probe_exit(void);

#else

static inline int kpmc_probe_attach(const char *spec, struct kpmc_error *error)
{
	return kpmc_fail(error, -EOPNOTSUPP, "%.128s: this kernel has no CONFIG_KRETPROBES", spec);
}

static inline int kpmc_probe_detach(const char *spec, struct kpmc_error *error)
{
	return kpmc_probe_attach(spec, error);
}

static inline int kpmc_probe_init(void)
{
	return 0;
}

static inline void kpmc_probe_exit(void)
{
}

#endif

#endif
