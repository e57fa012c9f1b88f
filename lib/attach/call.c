// SPDX-License-Identifier: GPL-2.0
/*
 * The pool of calls in progress. call.h has the overview.
 */
#include <linux/slab.h>

#include "attach/call.h"
#include "core/lock.h"
#include "core/region/memory.h"

#define INSTANCE_SIZE (sizeof(struct kretprobe_instance) + sizeof(struct kpmc_call))

struct kpmc_pool kpmc_pool __read_mostly;

/* A kretprobe needs a function to be registered on. Nothing calls this one. */
static noinline void kpmc_pool_target(void)
{
	/* This keeps the compiler from merging it with another empty function. */
	asm volatile("/* pool */");
}

/* Each possible CPU has a ring with room for a pointer to every instance. */
static u64 kpmc_pool_size(void)
{
	return (u64)KPMC_MAX_CALLS * (INSTANCE_SIZE + num_possible_cpus() * sizeof(void *));
}

u64 kpmc_pool_memory(void)
{
	return kpmc_pool.none ? 0 : kpmc_pool_size();
}

static void kpmc_pool_give_back(void)
{
	mutex_lock(&kpmc_mutex);
	kpmc_memory_give_back(kpmc_pool_size());
	mutex_unlock(&kpmc_mutex);
}

int kpmc_pool_start(kretprobe_handler_t handler, struct kpmc_error *error)
{
	struct kretprobe *kretprobe = &kpmc_pool.kretprobe;
	struct kretprobe_instance *none;
	int ret;

	if (kpmc_pool.none)
		return 0;

	mutex_lock(&kpmc_mutex);
	ret = kpmc_memory_take(kpmc_pool_size(), "calls in progress", error);
	mutex_unlock(&kpmc_mutex);
	if (ret)
		return ret;

	*kretprobe = (struct kretprobe) {
		.kp.addr = (kprobe_opcode_t *)kpmc_pool_target,
		.kp.flags = KPROBE_FLAG_DISABLED,
		.handler = handler,
		.maxactive = KPMC_MAX_CALLS,
		.data_size = sizeof(struct kpmc_call),
	};
	none = kzalloc(INSTANCE_SIZE, GFP_KERNEL);
	ret = none ? register_kretprobe(kretprobe) : -ENOMEM;
	if (ret) {
		kfree(none);
		kpmc_pool_give_back();
		return kpmc_fail(error, ret, "cannot set a kretprobe (%pe)", ERR_PTR(ret));
	}

	none->KPMC_INSTANCE_POOL = kretprobe->KPMC_KRETPROBE_POOL;
	((struct kpmc_call *)none->data)->context = KPMC_CONTEXT_NONE;
	kpmc_pool.none = none;
	return 0;
}

void kpmc_pool_stop(void)
{
	if (!kpmc_pool.none)
		return;

	unregister_kretprobe(&kpmc_pool.kretprobe);
	kfree(kpmc_pool.none);
	kpmc_pool.none = NULL;
	kpmc_pool_give_back();
}
