// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "core/counters/counters.h"
#include "core/regions/region.h"
#include "guest/vm.h"

static struct kpmc_vm vm;

static void replace(struct kpmc_guest *guest, pid_t pid)
{
	mutex_lock(&kpmc_mutex);
	swap(vm.guest, guest);
	vm.pid = pid;
	vm.epoch = kpmc_new_epoch();
	mutex_unlock(&kpmc_mutex);
	kpmc_guest_close(guest);
}

int kpmc_vm_start(pid_t pid, struct kpmc_error *error)
{
	struct kpmc_guest *guest;
	char *events;

	mutex_lock(&kpmc_mutex);
	events = kstrdup(kpmc_counters_events()->text, GFP_KERNEL);
	mutex_unlock(&kpmc_mutex);
	if (!events)
		return kpmc_fail(error, -ENOMEM, "no memory for the event list (-ENOMEM)");

	guest = kpmc_guest_create(events, pid, error);
	kfree(events);
	if (IS_ERR(guest))
		return PTR_ERR(guest);
	replace(guest, pid);
	return 0;
}

void kpmc_vm_stop(void)
{
	replace(NULL, 0);
}

const struct kpmc_vm *kpmc_vm_current(void)
{
	lockdep_assert_held(&kpmc_mutex);
	return vm.guest ? &vm : NULL;
}
