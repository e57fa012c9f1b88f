/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _BENCH_CPU_HOST_H
#define _BENCH_CPU_HOST_H

#include <stdbool.h>

/* Make the kernel's code fit to run here. Without @rdpmc, RDTSC takes the place of RDPMC. */
void load_kernel_code(bool rdpmc);

/* Push the hot path's instructions out of all caches. */
void evict_code(void);

/* Count cycles and instructions for this thread. Returns why RDPMC cannot read them, or NULL. */
const char *pmu_open(void);

/* Which counters they are on now. Returns false if one is on none. */
bool pmu_find(unsigned int *index);

#endif
