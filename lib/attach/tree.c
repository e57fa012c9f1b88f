// SPDX-License-Identifier: GPL-2.0
/*
 * The call tree's memory, and its keys in a row of the snapshot. tree.h has the
 * overview, and the code that counts.
 */
#include <linux/slab.h>
#include <linux/xarray.h>

#include "attach/tree.h"
#include "core/region/tally.h"
#include "debugfs/writers.h"

/* No real context has this bit, so calibration is never taken for a function's inner calls. */
#define REFERENCE_CONTEXT	1

/*
 * The name of each function's row, by its ID. A function may be detached while
 * others still list it as a caller, so names stay until no tree is left.
 */
static DEFINE_XARRAY_ALLOC(names);
static unsigned int nr_trees;
static DEFINE_MUTEX(names_mutex);	/* for changing those two */

/* A function that is attached again gets its old ID, so that no row lists it twice. */
static int kpmc_tree_get_id(const char *function, u32 *id)
{
	char *known, *name = kasprintf(GFP_KERNEL, "probe/%s", function);
	unsigned long index;
	int ret;

	if (!name)
		return -ENOMEM;

	xa_for_each(&names, index, known) {
		if (!strcmp(known, name)) {
			kfree(name);
			*id = index;
			return 0;
		}
	}
	ret = xa_alloc(&names, id, name, XA_LIMIT(KPMC_TREE_NO_CALLER + 1, U32_MAX), GFP_KERNEL);
	if (ret)
		kfree(name);
	return ret;
}

int kpmc_tree_init(struct kpmc_tree *tree, const char *function)
{
	int ret = 0;

	tree->cpus = alloc_percpu_gfp(struct kpmc_tree_cpu,
				      GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN);
	if (!tree->cpus)
		return -ENOMEM;
	tree->callers[0] = KPMC_TREE_NO_CALLER;

	mutex_lock(&names_mutex);
	nr_trees++;
	if (function)
		ret = kpmc_tree_get_id(function, &tree->id);
	else
		tree->context = REFERENCE_CONTEXT;
	mutex_unlock(&names_mutex);

	if (ret)
		kpmc_tree_destroy(tree);
	return ret;
}

void kpmc_tree_destroy(struct kpmc_tree *tree)
{
	unsigned long index;
	char *name;

	if (!tree->cpus)
		return;
	free_percpu(tree->cpus);
	tree->cpus = NULL;

	mutex_lock(&names_mutex);
	if (!--nr_trees) {
		xa_for_each(&names, index, name)
			kfree(name);
		xa_destroy(&names);
	}
	mutex_unlock(&names_mutex);
}

unsigned int __kprobes kpmc_tree_find_entry(struct kpmc_tree *tree, u32 id)
{
	unsigned int entry;

	for (entry = 0; entry < KPMC_TREE_OTHERS; entry++) {
		u32 owner = READ_ONCE(tree->callers[entry]) ?:
			    cmpxchg(&tree->callers[entry], 0, id);

		if (!owner || owner == id)
			break;
	}
	WRITE_ONCE(tree->cache[id % KPMC_TREE_CACHE_SIZE], (u64)entry << 32 | id);
	return entry;
}

void kpmc_tree_clear(struct kpmc_tree *tree)
{
	unsigned int cpu;

	memset(tree->callers, 0, sizeof(tree->callers));
	memset(tree->cache, 0, sizeof(tree->cache));
	tree->callers[0] = KPMC_TREE_NO_CALLER;
	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(tree->cpus, cpu), 0, sizeof(struct kpmc_tree_cpu));
}

/* Add up @counter over the CPUs that make up @tally. */
static s64 kpmc_tree_total(const struct kpmc_tally *tally, u64 __percpu *counter)
{
	unsigned int cpu;
	u64 total = 0;

	for_each_possible_cpu(cpu)
		if ((kpmc_cores_type_of(cpu) ?: kpmc_cores_type(0)) == tally->type)
			total += READ_ONCE(*per_cpu_ptr(counter, cpu));
	return total;
}

void kpmc_tree_json_event(struct kpmc_json *json, const struct kpmc_tree *tree,
			  const struct kpmc_tally *tally, unsigned int event)
{
	s64 inner = kpmc_tree_total(tally, &tree->cpus->inner.sum[event]);
	s64 sum = kpmc_distribution_sum(&tally->event[event]);

	kpmc_json_u64(json, "self", sum - clamp_t(s64, inner, 0, sum));
}

/*
 * Calls below the floor can make a caller's sum negative. It is shown as 0, and
 * the other callers make up for that @deficit, so that all add up to the row's sum.
 */
static void kpmc_tree_json_caller(struct kpmc_json *json, const struct kpmc_tree *tree,
				  const struct kpmc_tally *tally, unsigned int entry, s64 *deficit)
{
	struct kpmc_tree_entry __percpu *counts = &tree->cpus->entry[entry];
	u64 calls = kpmc_tree_total(tally, &counts->calls);
	const char *name = "(others)";
	unsigned int i;

	if (!calls)
		return;
	/* A handler claims an entry before it counts there, but has no barrier between them. */
	if (entry != KPMC_TREE_OTHERS) {
		u32 id = READ_ONCE(tree->callers[entry]);

		if (!id)
			return;
		name = xa_load(&names, id);
	}

	kpmc_json_open(json, NULL, '{');
	kpmc_json_string(json, "name", name);
	kpmc_json_u64(json, "calls", calls);
	kpmc_json_open(json, "events", '{');
	for (i = 0; i < tally->events->nr; i++) {
		s64 sum = max_t(s64, kpmc_tree_total(tally, &counts->sum[i]), 0);
		s64 share = min(sum, deficit[i]);

		deficit[i] -= share;
		kpmc_json_maybe(json, tally->events->event[i].name, kpmc_tally_has(tally, i),
				sum - share);
	}
	kpmc_json_close(json, '}');
	kpmc_json_close(json, '}');
}

void kpmc_tree_json(struct kpmc_json *json, const struct kpmc_tree *tree,
		    const struct kpmc_tally *tally)
{
	struct kpmc_tree_cpu __percpu *cpus = tree->cpus;
	s64 deficit[KPMC_MAX_EVENTS] = {};
	unsigned int entry, i;

	kpmc_json_u64(json, "inner_calls", kpmc_tree_total(tally, &cpus->inner.calls));
	kpmc_json_u64(json, "unmeasured_calls", kpmc_tree_total(tally, &cpus->inner.unmeasured));

	for (entry = 0; entry < KPMC_TREE_ENTRIES; entry++)
		for (i = 0; i < tally->events->nr; i++)
			deficit[i] -= min(kpmc_tree_total(tally, &cpus->entry[entry].sum[i]), 0LL);

	kpmc_json_open(json, "callers", '[');
	for (entry = 0; entry < KPMC_TREE_ENTRIES; entry++)
		kpmc_tree_json_caller(json, tree, tally, entry, deficit);
	kpmc_json_close(json, ']');
}
