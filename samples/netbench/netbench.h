/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _NETBENCH_H
#define _NETBENCH_H

#include <kpmc/bench.h>

/* On PREEMPT_RT, spinlocks sleep; so do the allocators and local_bh_disable(), which take them. */
#define TAKES_SPINLOCKS .sleeps = IS_ENABLED(CONFIG_PREEMPT_RT)

#endif
