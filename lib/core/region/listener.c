// SPDX-License-Identifier: GPL-2.0
#include "core/lock.h"
#include "core/region/listener.h"

LIST_HEAD(kpmc_listeners);

void kpmc_listener_add(struct kpmc_listener *listener)
{
	mutex_lock(&kpmc_mutex);
	list_add_tail(&listener->node, &kpmc_listeners);
	mutex_unlock(&kpmc_mutex);
}

void kpmc_listener_remove(struct kpmc_listener *listener)
{
	mutex_lock(&kpmc_mutex);
	list_del(&listener->node);
	mutex_unlock(&kpmc_mutex);
}
