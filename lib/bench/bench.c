// SPDX-License-Identifier: GPL-2.0
/*
 * The list of benchmarks. When a module loads, each of its definitions adds one
 * benchmark for each argument. They are removed when it goes, results included.
 *
 * A run holds the benchmarks that it has chosen, so that it can call them without
 * a lock.
 */
#include <linux/list_sort.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/wait.h>

#include "bench/bench.h"
#include "bench/result.h"
#include "core/region/region.h"

DEFINE_MUTEX(kpmc_benchmarks_mutex);	/* see bench.h */
LIST_HEAD(kpmc_benchmarks);

/* Whether a run holds some benchmarks, and how many runs have released theirs. */
static bool running;
static unsigned int releases;
static DECLARE_WAIT_QUEUE_HEAD(released);

/* A parameter with these operations is a definition; see __KPMC_REGISTER_BENCH(). */
const struct kernel_param_ops __kpmc_bench_ops = { .set = kpmc_descriptor_set };

static void kpmc_benchmark_free(struct kpmc_benchmark *b)
{
	kpmc_results_free(&b->results);
	kfree(b->name);
	kfree(b->group);
	kfree(b->family);
	kfree(b);
}

static struct kpmc_benchmark *kpmc_benchmark_create(const struct __kpmc_benchmark *definition,
						    unsigned int index, struct module *module)
{
	struct kpmc_benchmark *b = kzalloc(sizeof(*b), GFP_KERNEL);
	const char *variant = definition->variant;
	char arg[24] = "";

	if (!b)
		return NULL;
	INIT_LIST_HEAD(&b->held);
	INIT_LIST_HEAD(&b->results);
	b->definition = definition;
	b->module = module;
	if (definition->nr_args) {
		b->arg = definition->args[index];
		snprintf(arg, sizeof(arg), ":%lu", b->arg);
	}

	b->family = kasprintf(GFP_KERNEL, "%s/%s",
			      module ? module_name(module) : definition->module, definition->name);
	if (b->family) {
		b->group = kasprintf(GFP_KERNEL, "%s%s", b->family, arg);
		b->name = kasprintf(GFP_KERNEL, "%s%s%s%s", b->family, variant ? "." : "",
				    variant ?: "", arg);
	}
	if (b->group && b->name)
		return b;
	kpmc_benchmark_free(b);
	return NULL;
}

static bool kpmc_benchmark_exists(const char *name)
{
	struct kpmc_benchmark *b;

	kpmc_for_each_benchmark(b)
		if (!strcmp(b->name, name))
			return true;
	return false;
}

/* A failure is only logged: it must not keep the module from loading. */
static void kpmc_benchmarks_add_definition(const struct __kpmc_benchmark *definition,
					   struct module *module)
{
	unsigned int i;

	for (i = 0; i < max(definition->nr_args, 1U); i++) {
		struct kpmc_benchmark *b = kpmc_benchmark_create(definition, i, module);

		if (!b) {
			pr_notice("no memory for the benchmark %s\n", definition->name);
		} else if (kpmc_benchmark_exists(b->name)) {
			pr_notice("a second benchmark %s is left out\n", b->name);
			kpmc_benchmark_free(b);
		} else {
			list_add_tail(&b->node, &kpmc_benchmarks);
		}
	}
}

static int kpmc_benchmark_compare(void *unused, const struct list_head *first,
				  const struct list_head *second)
{
	const struct kpmc_benchmark *a = list_entry(first, struct kpmc_benchmark, node);
	const struct kpmc_benchmark *b = list_entry(second, struct kpmc_benchmark, node);
	int order;

	order = strcmp(a->family, b->family);
	if (order)
		return order;
	if (a->arg != b->arg)
		return a->arg > b->arg ? 1 : -1;
	order = strcmp(a->group, b->group);
	if (order)
		return order;

	/* The compiler may emit definitions in any order, so variants are sorted by line. */
	return a->definition->line > b->definition->line;
}

void kpmc_benchmarks_add_module(const struct kpmc_module *module)
{
	const struct __kpmc_benchmark *definition;

	mutex_lock(&kpmc_benchmarks_mutex);
	kpmc_for_each_descriptor(definition, module, &__kpmc_bench_ops)
		kpmc_benchmarks_add_definition(definition, module->module);
	list_sort(NULL, &kpmc_benchmarks, kpmc_benchmark_compare);
	mutex_unlock(&kpmc_benchmarks_mutex);
}

static bool kpmc_benchmarks_are_held(const struct module *module)
{
	struct kpmc_benchmark *b;

	kpmc_for_each_benchmark(b)
		if (b->module == module && !list_empty(&b->held))
			return true;
	return false;
}

void kpmc_benchmarks_remove_module(const struct kpmc_module *module)
{
	struct kpmc_benchmark *b, *next;

	mutex_lock(&kpmc_benchmarks_mutex);
	/* If its init has failed, a module goes even though a run has a reference to it. */
	if (kpmc_benchmarks_are_held(module->module)) {
		unsigned int before = releases;

		mutex_unlock(&kpmc_benchmarks_mutex);
		wait_event(released, READ_ONCE(releases) != before);
		mutex_lock(&kpmc_benchmarks_mutex);
	}

	list_for_each_entry_safe(b, next, &kpmc_benchmarks, node) {
		if (b->module == module->module) {
			list_del(&b->node);
			kpmc_benchmark_free(b);
		}
	}
	mutex_unlock(&kpmc_benchmarks_mutex);
}

/* Before its init has finished, a module's benchmarks run only if code names them. */
static bool kpmc_benchmark_matches(const struct kpmc_benchmark *b, const char *glob, bool exact)
{
	if (exact)
		return !strcmp(glob, b->name);
#ifdef CONFIG_MODULES
	if (b->module && b->module->state != MODULE_STATE_LIVE)
		return false;
#endif
	return kpmc_glob_match(glob, b->name) || kpmc_glob_match(glob, b->group) ||
	       kpmc_glob_match(glob, b->family);
}

int kpmc_benchmarks_hold(const char *glob, bool exact, struct list_head *list,
			 struct kpmc_error *error)
{
	struct kpmc_benchmark *b;

	mutex_lock(&kpmc_benchmarks_mutex);
	if (running) {
		mutex_unlock(&kpmc_benchmarks_mutex);
		return kpmc_fail(error, -EBUSY, "other benchmarks are running");
	}
	kpmc_for_each_benchmark(b)
		if (kpmc_benchmark_matches(b, glob, exact) && try_module_get(b->module))
			list_add_tail(&b->held, list);
	running = !list_empty(list);
	mutex_unlock(&kpmc_benchmarks_mutex);

	if (list_empty(list))
		return kpmc_fail(error, -ENOENT, "no benchmark matches '%.128s'", glob);
	return 0;
}

void kpmc_benchmarks_release(struct list_head *list)
{
	struct kpmc_benchmark *b, *next;

	/* Nothing was held, and @running may be another run's. */
	if (list_empty(list))
		return;

	mutex_lock(&kpmc_benchmarks_mutex);
	list_for_each_entry_safe(b, next, list, held) {
		list_del_init(&b->held);
		module_put(b->module);
	}
	running = false;
	WRITE_ONCE(releases, releases + 1);
	mutex_unlock(&kpmc_benchmarks_mutex);
	wake_up_all(&released);
}
