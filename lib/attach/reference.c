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
 *
 * Each cost is a difference between experiments that run the same instructions but for
 * the thing in question. Reference probes charge nothing, but take as long to do so.
 */
#include <linux/slab.h>

#include "attach/empty.h"
#include "attach/lookup.h"
#include "attach/reference.h"
#include "attach/register.h"
#include "core/calibrate/calibrate.h"
#include "core/pmu/counters.h"

struct kpmc_reference {
	struct list_head node;
	const struct kpmc_probe_type *type;
	unsigned int users;
	struct kpmc_function function;
	struct kpmc_probe probe;
	struct kpmc_reference *chain;
	struct kpmc_site site;
	struct kpmc_probe_costs __percpu *costs;	/* for the probes of its type */
};

/* Changed under kpmc_mutex, by one caller at a time. */
static LIST_HEAD(references);

enum {
	OWN, PROBED, RARE, TWIN, TWICE, AND_JUMP,
	IGNORED, FILTERED, PASSED, WITH_HOPS, SEARCH, NEAR, FAR,
	OWN_CHAIN_1, OWN_CHAIN_2, OWN_LAST_OF_2, OWN_LAST_OF_3,
	CHAIN_1, CHAIN_2, CHAIN_3, TWIN_CHAIN_1, TWIN_CHAIN_2,
	NOTHING, IRQ_ENABLE,
	NR_EXPERIMENTS
};

static_assert(NR_EXPERIMENTS <= KPMC_MAX_TURNS);
static_assert(KPMC_COST_SITE + KPMC_NR_PROBE_COSTS <= KPMC_NR_COSTS);

static const struct kpmc_experiment experiments[NR_EXPERIMENTS] = {
	[OWN]		= { .calls = 1, .own = true },
	[PROBED]	= { .calls = 1 },
	[RARE]		= { .calls = 1, .rare = true },
	[FILTERED]	= { .skip = 1 },
	[PASSED]	= { .skip = 1 },
	[WITH_HOPS]	= { .calls = 1 },
	[SEARCH]	= { .calls = 1 },
	[NEAR]		= { kpmc_lookup_near },
	[FAR]		= { kpmc_lookup_far },
	[OWN_CHAIN_1]	= { .calls = 1, .own = true },
	[OWN_CHAIN_2]	= { .calls = 2, .own = true },
	[OWN_LAST_OF_2]	= { .calls = 1, .skip = 1, .own = true },
	[OWN_LAST_OF_3]	= { .calls = 1, .skip = 2, .own = true },
	[CHAIN_1]	= { .calls = 1 },
	[CHAIN_2]	= { .calls = 2 },
	[CHAIN_3]	= { .calls = 3 },
	[NOTHING]	= { kpmc_do_nothing },
	[IRQ_ENABLE]	= { kpmc_mimic_irq_enable },
};

/* What an experiment without a function of its own calls. The default is the empty function. */
static const enum kpmc_empty_call calls[NR_EXPERIMENTS] = {
	[TWIN]		= KPMC_CALL_TWIN,
	[TWICE]		= KPMC_CALL_TWICE,
	[AND_JUMP]	= KPMC_CALL_AND_JUMP,
	[OWN_CHAIN_1]	= KPMC_CALL_CHAIN_1,
	[OWN_CHAIN_2]	= KPMC_CALL_CHAIN_2,
	[OWN_LAST_OF_2]	= KPMC_CALL_CHAIN_2,
	[OWN_LAST_OF_3]	= KPMC_CALL_CHAIN_3,
	[CHAIN_1]	= KPMC_CALL_CHAIN_1,
	[CHAIN_2]	= KPMC_CALL_CHAIN_2,
	[CHAIN_3]	= KPMC_CALL_CHAIN_3,
	[TWIN_CHAIN_1]	= KPMC_CALL_TWIN_CHAIN_1,
	[TWIN_CHAIN_2]	= KPMC_CALL_TWIN_CHAIN_2,
};

/* Have the next calls of the reference's empty function make spans on @slot. */
static void kpmc_reference_aim(struct kpmc_reference *reference, struct __kpmc_slot __percpu *slot,
			       bool enabled)
{
	reference->function.descriptor.slots = slot;
	/* No code is patched for this key: the entry handler only reads it. */
	atomic_set(&reference->function.descriptor.key.key.enabled, enabled);
}

static kpmc_experiment_fn *kpmc_reference_prepare(const struct kpmc_site *site,
						  unsigned int experiment, unsigned int batch)
{
	struct kpmc_reference *reference = container_of(site, struct kpmc_reference, site);

	if (experiments[experiment].run)
		return NULL;
	if (experiment >= OWN_CHAIN_1)
		reference = reference->chain;

	kpmc_reference_aim(reference, kpmc_scratch.slots, experiment != IGNORED);
	reference->function.rejects = experiment == FILTERED;
	WRITE_ONCE(reference->probe.hops, experiment == WITH_HOPS);
	if (experiment == SEARCH)
		kpmc_paths_evict(reference->function.paths);
	return reference->type->call[calls[experiment]];
}

static void kpmc_reference_work_out(const struct kpmc_site *site, const s64 *m,
				    struct kpmc_costs *costs, unsigned int event)
{
	const struct kpmc_reference *reference = container_of(site, struct kpmc_reference, site);
	s32 (*core)[KPMC_MAX_EVENTS] = costs->of, (*own)[KPMC_MAX_EVENTS] = core + KPMC_COST_SITE;
	s64 hop = max_t(s64, m[FAR] - m[NEAR], 0) >> ilog2(KPMC_LOOKUP_FAR);
	/* The costs are those of a probe that the kernel finds at once. */
	s64 bare = m[TWIN] + hop * kpmc_lookup_hops(&reference->probe);
	/* The empty function's own instructions are no part of the floor. */
	s64 body = max_t(s64, m[TWICE] - m[AND_JUMP], 0);
	/* What a further pass through the chain would add, if it were an ordinary call. */
	s64 ordinary = m[TWIN_CHAIN_2] - m[TWIN_CHAIN_1] + m[CHAIN_1] - m[TWIN_CHAIN_1];
	/* What it does add: to a span around the chain, and to that of the first pass. */
	s64 second = m[CHAIN_2] - m[CHAIN_1];
	s64 in_first = m[OWN_CHAIN_2] - m[OWN_LAST_OF_2] - m[OWN_CHAIN_1];

	/* A call is charged in one piece: at its end, or where it is passed over. */
	core[KPMC_FLOOR_END][event] = kpmc_calibrate_cost(m[OWN] - body);
	core[KPMC_COST_END][event] = kpmc_calibrate_cost(m[PROBED] - bare);
	core[KPMC_COST_RARE_END][event] = kpmc_calibrate_cost(m[RARE] - bare);
	core[KPMC_COST_PASS][event] = kpmc_calibrate_cost(m[PASSED] - bare);

	own[KPMC_PROBE_IGNORED][event] = kpmc_calibrate_cost(m[IGNORED] - bare);
	own[KPMC_PROBE_FILTERED][event] = kpmc_calibrate_cost(m[FILTERED] - bare);
	own[KPMC_PROBE_HOP][event] = kpmc_calibrate_cost(hop);
	own[KPMC_PROBE_UNUSUAL][event] = kpmc_calibrate_cost(m[WITH_HOPS] - m[PROBED]);
	own[KPMC_PROBE_SEARCH][event] = kpmc_calibrate_cost(m[SEARCH] - m[PROBED]);
	own[KPMC_PROBE_IRQ_ENABLE][event] = kpmc_calibrate_cost(m[IRQ_ENABLE] - m[NOTHING]);
	own[KPMC_PROBE_TAIL][event] = kpmc_turns_round(second - ordinary);
	own[KPMC_PROBE_TAIL_STEP][event] = kpmc_turns_round(m[CHAIN_3] - m[CHAIN_2] - second);
	own[KPMC_PROBE_TAIL_LATE][event] = kpmc_turns_round(second - in_first);
	own[KPMC_PROBE_TAIL_FLOOR][event] = kpmc_turns_round(m[OWN_LAST_OF_2] - m[OWN_CHAIN_1]);
	own[KPMC_PROBE_TAIL_FLOOR_STEP][event] =
		kpmc_turns_round(m[OWN_LAST_OF_3] - m[OWN_LAST_OF_2]);
}

static void kpmc_reference_update(struct kpmc_reference *reference, const struct cpumask *cpus)
{
	struct kpmc_options options = { .sample = 1, .site = &reference->site };
	const struct kpmc_costs *costs;
	unsigned int cpu;

	for_each_cpu(cpu, cpus) {
		if (!reference->site.nr_experiments || !kpmc_counters_cpu(cpu)->counting)
			continue;
		costs = kpmc_calibrate_get(&options, cpu);
		if (!costs)
			costs = &kpmc_no_costs;
		memcpy(per_cpu_ptr(reference->costs, cpu), costs->of + KPMC_COST_SITE,
		       sizeof(struct kpmc_probe_costs));
	}
}

void kpmc_reference_calibrate(const struct cpumask *cpus)
{
	struct kpmc_reference *reference;

	list_for_each_entry(reference, &references, node)
		kpmc_reference_update(reference, cpus);
}

static struct kpmc_reference *kpmc_reference_get(const struct kpmc_probe_type *type);

static bool kpmc_is_chain(const struct kpmc_probe_type *type)
{
	return KPMC_HAS_CHAIN && type == &kpmc_chain_type;
}

static void kpmc_reference_free(struct kpmc_reference *reference)
{
	if (reference->chain)
		kpmc_reference_put(reference->chain);
	/* Its calls all run under kpmc_mutex, so there is nothing to wait for. */
	if (reference->function.paths) {
		mutex_lock(&kpmc_mutex);
		kpmc_paths_close(reference->function.paths);
		kpmc_paths_release(reference->function.paths);
		mutex_unlock(&kpmc_mutex);
	}
	free_percpu(reference->costs);
	kvfree(reference);
}

/* On failure, what this has set up is left for kpmc_reference_free(). */
static int kpmc_reference_start(struct kpmc_reference *reference)
{
	struct kpmc_probe *probe = &reference->probe;
	struct kpmc_paths *paths;
	struct kpmc_error error;
	int ret;

	reference->costs = alloc_percpu(struct kpmc_probe_costs);
	if (!reference->costs)
		return -ENOMEM;

	if (KPMC_HAS_CHAIN && !kpmc_is_chain(reference->type)) {
		struct kpmc_reference *chain = kpmc_reference_get(&kpmc_chain_type);

		if (IS_ERR(chain))
			return PTR_ERR(chain);
		reference->chain = chain;
	}

	mutex_lock(&kpmc_mutex);
	paths = kpmc_paths_create("", &error);
	mutex_unlock(&kpmc_mutex);
	if (IS_ERR(paths))
		return PTR_ERR(paths);
	reference->function.paths = paths;
	reference->function.context_mask = KPMC_CONTEXT_REFERENCE;

	probe->function = &reference->function;
	probe->kprobe.addr = reference->type->empty;
	probe->kprobe.pre_handler = kpmc_probe_entered;
	ret = kpmc_probe_register(probe);
	if (ret || kpmc_is_chain(reference->type))
		return ret;

	/* The optimizer may have been switched off meanwhile, or have been too slow. */
	if (kpmc_probe_type_of(probe) != reference->type) {
		kpmc_probe_unregister(probe);
		return -EAGAIN;
	}

	reference->site = (struct kpmc_site) {
		.experiments = experiments,
		.nr_experiments = KPMC_IRQS_COST_MORE ? NR_EXPERIMENTS :
				  KPMC_HAS_CHAIN ? NOTHING : OWN_CHAIN_1,
		.prepare = kpmc_reference_prepare,
		.work_out = kpmc_reference_work_out,
		.describe = kpmc_probe_describe,
		.trap = kpmc_probe_trap(probe),
	};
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

	kpmc_lock();
	list_add(&reference->node, &references);
	kpmc_reference_update(reference, cpu_online_mask);
	kpmc_unlock();
	return reference;
}

struct kpmc_reference *kpmc_reference_get_for(struct kpmc_probe *probe)
{
	struct kpmc_reference *reference = kpmc_reference_get(kpmc_probe_type_of(probe));

	if (IS_ERR(reference))
		return reference;

	/* A handler may be running, and must find the costs zeroed. */
	smp_store_release(&probe->costs, reference->costs);
	return reference;
}

void kpmc_reference_put(struct kpmc_reference *reference)
{
	if (--reference->users)
		return;

	mutex_lock(&kpmc_mutex);
	list_del(&reference->node);
	kpmc_calibrate_forget(&reference->site);
	mutex_unlock(&kpmc_mutex);
	kpmc_probe_unregister(&reference->probe);
	kpmc_reference_free(reference);
}

const struct kpmc_site *kpmc_reference_site(const struct kpmc_reference *reference)
{
	return &reference->site;
}

bool kpmc_reference_is_site(const struct kpmc_site *site)
{
	return site->experiments == experiments;
}

void kpmc_reference_call_all(void)
{
	struct kpmc_reference *reference;

	list_for_each_entry(reference, &references, node) {
		enum kpmc_empty_call call = kpmc_is_chain(reference->type) ? KPMC_CALL_CHAIN_2 :
									     KPMC_CALL_EMPTY;

		kpmc_reference_aim(reference, &kpmc_no_slot, true);
		reference->type->call[call]();
	}
}
