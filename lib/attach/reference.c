// SPDX-License-Identifier: GPL-2.0
/*
 * Calibration of probes.
 *
 * An attached function's span includes the kernel's path from the entry handler
 * back into the function. That path depends on the function's first instruction,
 * and differs by hundreds of instructions between one type of probe and another.
 *
 * So kpmc has an empty function for each type. A probe on one of those is a
 * reference probe: what it measures is the floor of every probe of its type. It
 * stays registered while any of them does, because the core calibrates again under
 * locks that forbid registering a kprobe. They all share it, since the kernel
 * handles two probes on one function differently from one.
 *
 * Tail calls change only the way back from a function, which is the same for all
 * types. So one more reference, the chain, serves them all.
 */
#include <linux/slab.h>

#include "attach/attach.h"
#include "core/counters/counters.h"

static LIST_HEAD(references);

static struct kpmc_reference *kpmc_reference_get(const struct kpmc_probe_type *type);

static bool kpmc_is_chain(const struct kpmc_probe_type *type)
{
	return KPMC_HAS_CHAIN && type == &kpmc_chain_type;
}

static void kpmc_reference_free(struct kpmc_reference *reference)
{
	if (reference->chain)
		kpmc_probe_put_reference(reference->chain);
	kpmc_tree_destroy(&reference->probe.tree);
	free_percpu(reference->calibrator.costs);
	kvfree(reference);
}

/* On failure, what this has set up is left for kpmc_reference_free(). */
static int kpmc_reference_start(struct kpmc_reference *reference)
{
	struct kpmc_probe *probe = &reference->probe;
	int ret;

	reference->calibrator.costs = alloc_percpu(struct kpmc_site_costs);
	if (!reference->calibrator.costs)
		return -ENOMEM;

	if (KPMC_HAS_CHAIN && !kpmc_is_chain(reference->type)) {
		struct kpmc_reference *chain = kpmc_reference_get(&kpmc_chain_type);

		if (IS_ERR(chain))
			return PTR_ERR(chain);
		reference->chain = chain;
	}

	probe->kretprobe.kp.addr = reference->type->empty;
	ret = kpmc_tree_init(&probe->tree, NULL) ?: kpmc_probe_register(probe, KPMC_LONGEST_CHAIN);
	if (ret || kpmc_is_chain(reference->type))
		return ret;

	/* The optimizer may have been switched off meanwhile, or have been too slow. */
	if (kpmc_probe_type_of(probe) != reference->type) {
		kpmc_probe_unregister(probe);
		return -EAGAIN;
	}

	kpmc_costs_set_trials(&reference->calibrator);
	mutex_lock(&kpmc_mutex);
	kpmc_calibrator_add(&reference->calibrator);
	mutex_unlock(&kpmc_mutex);
	return 0;
}

static struct kpmc_reference *kpmc_reference_get(const struct kpmc_probe_type *type)
{
	struct kpmc_reference *reference;
	int ret;

	list_for_each_entry(reference, &references, node) {
		if (reference->type == type) {
			reference->users++;
			return reference;
		}
	}

	reference = kvzalloc(sizeof(*reference), GFP_KERNEL);
	if (!reference)
		return ERR_PTR(-ENOMEM);

	reference->type = type;
	reference->users = 1;
	ret = kpmc_reference_start(reference);
	if (ret) {
		kpmc_reference_free(reference);
		return ERR_PTR(ret);
	}
	list_add(&reference->node, &references);
	return reference;
}

struct kpmc_reference *kpmc_probe_get_reference(struct kpmc_probe *probe)
{
	struct kpmc_reference *reference = kpmc_reference_get(kpmc_probe_type_of(probe));

	if (IS_ERR(reference))
		return reference;

	/* A handler may be running, and must find the costs zeroed. */
	smp_store_release(&probe->costs, reference->calibrator.costs);
	return reference;
}

void kpmc_probe_put_reference(struct kpmc_reference *reference)
{
	if (--reference->users)
		return;

	list_del(&reference->node);
	if (!kpmc_is_chain(reference->type)) {
		mutex_lock(&kpmc_mutex);
		kpmc_calibrator_remove(&reference->calibrator);
		mutex_unlock(&kpmc_mutex);
	}
	kpmc_probe_unregister(&reference->probe);
	kpmc_reference_free(reference);
}

struct kpmc_calibrations *kpmc_reference_calibrations(struct kpmc_reference *reference)
{
	return &reference->calibrator.calibrations;
}

void kpmc_reference_aim(struct kpmc_reference *reference, struct __kpmc_slot __percpu *slot,
			bool enabled)
{
	reference->probe.descriptor.slots = slot;
	/* No code is patched for this key: the entry handler only reads it. */
	atomic_set(&reference->probe.descriptor.key.key.enabled, enabled);
}

void kpmc_probe_call_references(struct __kpmc_slot __percpu *slot)
{
	struct kpmc_reference *reference;

	list_for_each_entry(reference, &references, node) {
		enum kpmc_empty_call call = kpmc_is_chain(reference->type) ? KPMC_CALL_CHAIN_2 :
									     KPMC_CALL_EMPTY;

		kpmc_reference_aim(reference, slot, true);
		reference->type->call[call]();
	}
}
