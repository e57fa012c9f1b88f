/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeping ftrace switched on while probes use it.
 */
#ifndef _KPMC_ATTACH_FTRACE_H
#define _KPMC_ATTACH_FTRACE_H

#ifdef CONFIG_KPROBES_ON_FTRACE

/*
 * From a get until its put, the kernel refuses to set kernel.ftrace_enabled to 0.
 * The get returns -EBUSY if it is 0 already. Both sleep, and take ftrace's locks.
 */
int kpmc_ftrace_get(void);
void kpmc_ftrace_put(void);

#else

static inline int kpmc_ftrace_get(void)
{
	return 0;
}

static inline void kpmc_ftrace_put(void)
{
}

#endif

#endif
