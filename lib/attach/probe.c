// SPDX-License-Identifier: GPL-2.0
#include <linux/security.h>
#include <linux/slab.h>

#include "attach/probe.h"
#include "attach/symbol.h"
#include "attach/twin.h"
#include "core/regions/floor.h"
#include "core/regions/registry.h"

struct probe {
	struct list_head node;
	struct kpmc_symbol symbol;
	struct kpmc_trap trap;
	struct kpmc_twin *twin;
	struct kpmc_site site;
	struct kpmc_calibrations calibrations;
};

/* Taken before the locks of kprobes and of the registry. */
static DEFINE_MUTEX(probe_mutex);
static LIST_HEAD(probes);

/* Enough for every context of every CPU, and for many sleepers or a deep recursion. */
static unsigned int calls_at_once(void)
{
	return 128 + 4 * num_possible_cpus();
}

static void run_empty(const struct kpmc_site *site, struct __kpmc_slot __percpu *slot)
{
	kpmc_twin_run(container_of(site, struct probe, site)->twin, slot);
}

static void collect(const struct kpmc_site *site)
{
	kpmc_trap_collect(&container_of(site, struct probe, site)->trap);
}

static struct probe *find(const struct kpmc_symbol *symbol)
{
	struct probe *probe;

	list_for_each_entry(probe, &probes, node)
		if (!strcmp(probe->symbol.function, symbol->function))
			return probe;
	return NULL;
}

static int arm_trap(struct probe *probe, struct kpmc_error *error)
{
	struct kprobe *kprobe = &probe->trap.kretprobe.kp;
	int ret = -ENOMEM;

	kprobe->symbol_name = kpmc_symbol_spell(&probe->symbol);
	if (kprobe->symbol_name)
		ret = kpmc_trap_set(&probe->trap, calls_at_once());

	if (ret == -EINVAL)
		return kpmc_fail(error, ret, "%.128s: the kernel forbids a probe there: %s",
				 probe->symbol.function, "it is blacklisted, noinstr or __init");
	if (ret)
		return kpmc_fail(error, ret, "%.128s: cannot set a kretprobe (%pe)",
				 probe->symbol.function, ERR_PTR(ret));
	return 0;
}

static int add_region(struct probe *probe, struct kpmc_error *error)
{
	int ret;

	probe->twin = kpmc_twin_get(&probe->trap);
	if (IS_ERR(probe->twin))
		return kpmc_fail(error, PTR_ERR(probe->twin),
				 "%.128s: cannot set a like probe to calibrate with (%pe)",
				 probe->symbol.function, probe->twin);

	probe->site.run_empty = run_empty;
	probe->site.collect = collect;
	probe->site.calibrations = &probe->calibrations;
	probe->trap.descriptor.module = "probe";
	probe->trap.descriptor.name = probe->symbol.function;
	ret = kpmc_registry_add(&probe->trap.descriptor, &probe->site, error);
	if (ret)
		kpmc_twin_put(probe->twin);
	return ret;
}

static int attach(struct probe *probe, struct kpmc_error *error)
{
	const struct probe *other = find(&probe->symbol);
	int ret;

	if (other)
		return kpmc_fail(error, -EEXIST, "%s:%.128s is attached already",
				 other->symbol.module, other->symbol.function);

	ret = arm_trap(probe, error);
	if (ret)
		return ret;

	ret = add_region(probe, error);
	if (ret)
		kpmc_trap_remove(&probe->trap);
	else
		list_add(&probe->node, &probes);
	return ret;
}

static void free_probe(struct probe *probe)
{
	kfree(probe->trap.kretprobe.kp.symbol_name);
	kvfree(probe);
}

int kpmc_probe_attach(const char *spec, struct kpmc_error *error)
{
	struct probe *probe;
	int ret;

	if (security_locked_down(LOCKDOWN_KPROBES))
		return kpmc_fail(error, -EPERM, "%.128s: the kernel is locked down against kprobes",
				 spec);

	probe = kvzalloc(sizeof(*probe), GFP_KERNEL);
	if (!probe)
		return kpmc_fail(error, -ENOMEM, "%.128s: no memory for a probe (-ENOMEM)", spec);

	ret = kpmc_symbol_parse(&probe->symbol, spec, error) ?:
	      kpmc_symbol_resolve(&probe->symbol, error);
	if (!ret) {
		mutex_lock(&probe_mutex);
		ret = attach(probe, error);
		mutex_unlock(&probe_mutex);
	}
	if (ret)
		free_probe(probe);
	return ret;
}

static void detach(struct probe *probe)
{
	list_del(&probe->node);
	kpmc_trap_remove(&probe->trap);
	kpmc_registry_remove(&probe->trap.descriptor);
	kpmc_twin_put(probe->twin);
	free_probe(probe);
}

int kpmc_probe_detach(const char *spec, struct kpmc_error *error)
{
	struct kpmc_symbol symbol;
	struct probe *probe;
	int ret;

	ret = kpmc_symbol_parse(&symbol, spec, error);
	if (ret)
		return ret;

	mutex_lock(&probe_mutex);
	probe = find(&symbol);
	if (probe && (!symbol.module[0] || !strcmp(symbol.module, probe->symbol.module)))
		detach(probe);
	else
		ret = kpmc_fail(error, -ENOENT, "%.128s is not attached", spec);
	mutex_unlock(&probe_mutex);
	return ret;
}

/* Those in @module, or all if it is NULL. */
static void detach_all(const char *module)
{
	struct probe *probe, *next;

	mutex_lock(&probe_mutex);
	list_for_each_entry_safe(probe, next, &probes, node)
		if (!module || !strcmp(probe->symbol.module, module))
			detach(probe);
	mutex_unlock(&probe_mutex);
}

/* A module's probes go with it, as its regions do. */
static int module_changed(struct notifier_block *notifier, unsigned long state, void *data)
{
	if (state == MODULE_STATE_GOING)
		detach_all(module_name((struct module *)data));
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = module_changed };

int kpmc_probe_init(void)
{
	return register_module_notifier(&module_notifier);
}

void kpmc_probe_exit(void)
{
	detach_all(NULL);
	unregister_module_notifier(&module_notifier);
}
