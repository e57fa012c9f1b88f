// SPDX-License-Identifier: GPL-2.0
/*
 * The pool of calls in progress. call.h has the overview.
 */
#include <linux/slab.h>

#include "attach/call.h"
#include "core/lock.h"
#include "core/region/memory.h"

#define INSTANCE_SIZE (sizeof(struct kretprobe_instance) + sizeof(struct kpmc_call))
#define BITMAP_SIZE (BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long))

struct kpmc_pool kpmc_pool __read_mostly;

static pid_t ignored_by[KPMC_NR_OWNERS];

/* A kretprobe needs a function to be registered on. Nothing calls this one. */
static noinline void kpmc_pool_target(void)
{
	/* This keeps the compiler from merging it with another empty function. */
	asm volatile("/* pool */");
}

/* Each possible CPU has a ring with room for a pointer to every instance. */
static u64 kpmc_pool_size(void)
{
	return (u64)KPMC_MAX_CALLS * (INSTANCE_SIZE + num_possible_cpus() * sizeof(void *)) +
	       BITMAP_SIZE;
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

static void kpmc_pool_mark_ignored(void)
{
	unsigned int owner;

	for (owner = 0; owner < KPMC_NR_OWNERS; owner++)
		if (ignored_by[owner])
			set_bit(ignored_by[owner], kpmc_pool.ignored);
}

void kpmc_pool_ignore(unsigned int owner, pid_t tgid)
{
	swap(ignored_by[owner], tgid);
	if (!kpmc_pool.none)
		return;
	clear_bit(tgid, kpmc_pool.ignored);
	kpmc_pool_mark_ignored();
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
	kpmc_pool.ignored = kvzalloc(BITMAP_SIZE, KPMC_GFP);
	ret = none && kpmc_pool.ignored ? register_kretprobe(kretprobe) : -ENOMEM;
	if (ret) {
		kvfree(kpmc_pool.ignored);
		kfree(none);
		kpmc_pool_give_back();
		return kpmc_fail(error, ret, "cannot set a kretprobe (%pe)", ERR_PTR(ret));
	}

	none->KPMC_INSTANCE_POOL = kretprobe->KPMC_KRETPROBE_POOL;
	((struct kpmc_call *)none->data)->context = KPMC_CONTEXT_NONE;
	kpmc_pool.none = none;
	kpmc_pool_mark_ignored();
	return 0;
}

void kpmc_pool_stop(void)
{
	if (!kpmc_pool.none)
		return;

	unregister_kretprobe(&kpmc_pool.kretprobe);
	kvfree(kpmc_pool.ignored);
	kfree(kpmc_pool.none);
	kpmc_pool.none = NULL;
	kpmc_pool_give_back();
}
