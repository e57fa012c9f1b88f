// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>

#include "core/compat.h"
#include "core/lock.h"

DEFINE_MUTEX(kpmc_mutex);	/* see lock.h */
EXPORT_SYMBOL_FOR_KUNIT(kpmc_mutex);

void kpmc_lock(void)
{
	cpus_read_lock();
	mutex_lock(&kpmc_mutex);
}

void kpmc_unlock(void)
{
	mutex_unlock(&kpmc_mutex);
	cpus_read_unlock();
}
