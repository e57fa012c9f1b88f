// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "attach/kinds.h"
#include "attach/twin.h"

/* Shared: a second kprobe on the same function would make both of another kind. */
struct kpmc_twin {
	struct list_head node;
	const struct kpmc_kind *kind;
	unsigned int users;
	struct kpmc_trap trap;
};

static LIST_HEAD(twins);

KPMC_DEFINE_C_KIND(unprobed);

static struct kpmc_twin *create(const struct kpmc_kind *kind)
{
	struct kpmc_twin *twin = kzalloc(sizeof(*twin), GFP_KERNEL);
	int ret;

	if (!twin)
		return ERR_PTR(-ENOMEM);

	twin->trap.kretprobe.kp.addr = (kprobe_opcode_t *)kind->empty;
	ret = kpmc_trap_set(&twin->trap, 1);
	if (!ret && kpmc_kind_of(&twin->trap.kretprobe.kp, twin->trap.arming) != kind) {
		kpmc_trap_remove(&twin->trap);
		ret = -EAGAIN;
	}
	if (ret) {
		kfree(twin);
		return ERR_PTR(ret);
	}

	static_branch_enable(&twin->trap.descriptor.key);
	twin->kind = kind;
	twin->users = 1;
	list_add(&twin->node, &twins);
	return twin;
}

struct kpmc_twin *kpmc_twin_get(const struct kpmc_trap *trap)
{
	const struct kpmc_kind *kind = kpmc_kind_of(&trap->kretprobe.kp, trap->arming);
	struct kpmc_twin *twin;

	list_for_each_entry(twin, &twins, node) {
		if (twin->kind == kind) {
			twin->users++;
			return twin;
		}
	}
	return create(kind);
}

void kpmc_twin_put(struct kpmc_twin *twin)
{
	if (--twin->users)
		return;
	list_del(&twin->node);
	kpmc_trap_remove(&twin->trap);
	kfree(twin);
}

void kpmc_twin_run(struct kpmc_twin *twin, struct __kpmc_slot __percpu *slot)
{
	twin->trap.descriptor.slots = slot;
	(slot ? twin->kind : &unprobed_kind)->call();
}
