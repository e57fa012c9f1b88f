// SPDX-License-Identifier: GPL-2.0
/*
 * The commands "attach" and "detach", which measure a function without a rebuild.
 *
 * To attach, symbol.c checks that the name means exactly one function, probe.c
 * puts a kretprobe on it, and reference.c provides a probe on an empty function
 * to calibrate with. This file then registers the region probe/FUNCTION. From
 * there on the core treats it like any other region.
 *
 * Without CONFIG_KRETPROBES only this file is built, and it refuses both commands.
 */
#include <linux/security.h>
#include <linux/slab.h>

#include "attach/attach.h"
#include "core/regions/registry.h"
#include "feature.h"

/* One attached function. */
struct kpmc_attachment {
	struct list_head node;
	struct kpmc_symbol symbol;
	struct kpmc_probe probe;
	struct kpmc_reference *reference;
	bool leaving;		/* the probe is going, and its region will follow */
	struct kpmc_site site;
};

/*
 * Guards the attachments and the reference probes. It is taken before the locks of
 * kprobes and of the registry. kpmc_mutex cannot serve: both take locks that come
 * before that one.
 */
static DEFINE_MUTEX(attach_mutex);
static LIST_HEAD(attachments);

#define DISARMED "kprobes are disarmed, or kernel.ftrace_enabled is 0"

/* Enough for every context of every CPU, and for many sleepers or a deep recursion. */
static unsigned int kpmc_attach_max_calls(void)
{
	return 128 + 4 * num_possible_cpus();
}

static void kpmc_attach_run_empty(const struct kpmc_site *site, struct __kpmc_slot __percpu *slot)
{
	struct kpmc_attachment *a = container_of(site, struct kpmc_attachment, site);

	kpmc_probe_call_reference(a->reference, slot);
}

static void kpmc_attach_collect(const struct kpmc_site *site)
{
	struct kpmc_attachment *a = container_of(site, struct kpmc_attachment, site);

	kpmc_probe_collect_missed(&a->probe);
}

/* A region's name has no module in it, so only one function of a name can be attached. */
static struct kpmc_attachment *kpmc_attach_find(const char *function)
{
	struct kpmc_attachment *a;

	list_for_each_entry(a, &attachments, node)
		if (!strcmp(a->symbol.function, function))
			return a;
	return NULL;
}

static int kpmc_attach_add_probe(struct kpmc_attachment *a, struct kpmc_error *error)
{
	struct kprobe *kprobe = &a->probe.kretprobe.kp;
	int ret = -ENOMEM;

	kprobe->symbol_name = kpmc_attach_kprobe_name(&a->symbol);
	if (kprobe->symbol_name)
		ret = kpmc_probe_register(&a->probe, kpmc_attach_max_calls());

	if (ret == -EINVAL)
		return kpmc_fail(error, ret, "%.128s: the kernel forbids a probe there: %s",
				 a->symbol.function, "it is blacklisted, noinstr or __init");
	if (ret)
		return kpmc_fail(error, ret, "%.128s: cannot set a kretprobe (%pe)",
				 a->symbol.function, ERR_PTR(ret));

	if (!kpmc_probe_is_armed(&a->probe)) {
		kpmc_probe_unregister(&a->probe);
		return kpmc_fail(error, -EBUSY, "%.128s: " DISARMED, a->symbol.function);
	}
	return 0;
}

static int kpmc_attach_add_region(struct kpmc_attachment *a, struct kpmc_error *error)
{
	int ret;

	ret = kpmc_tree_init(&a->probe.tree, a->symbol.function);
	if (ret)
		return kpmc_fail(error, ret, "%.128s: no memory for its callers (%pe)",
				 a->symbol.function, ERR_PTR(ret));

	a->reference = kpmc_probe_get_reference(&a->probe);
	if (IS_ERR(a->reference))
		return kpmc_fail(error, PTR_ERR(a->reference),
				 "%.128s: cannot set a second probe to calibrate with (%pe)",
				 a->symbol.function, a->reference);

	a->site.run_empty = kpmc_attach_run_empty;
	a->site.collect = kpmc_attach_collect;
	kpmc_tree_set_hooks(&a->site);
	a->site.calibrations = kpmc_reference_calibrations(a->reference);
	a->probe.descriptor.module = "probe";
	a->probe.descriptor.name = a->symbol.function;
	ret = kpmc_registry_add(&a->probe.descriptor, &a->site, error);
	if (ret)
		kpmc_probe_put_reference(a->reference);
	return ret;
}

static int kpmc_attach_add(struct kpmc_attachment *a, struct kpmc_error *error)
{
	const struct kpmc_attachment *other = kpmc_attach_find(a->symbol.function);
	int ret;

	if (other)
		return kpmc_fail(error, -EEXIST, "%s:%.128s is attached already",
				 other->symbol.module, other->symbol.function);

	ret = kpmc_attach_check_safe(&a->symbol, error) ?: kpmc_attach_add_probe(a, error);
	if (ret)
		return ret;

	ret = kpmc_attach_add_region(a, error);
	if (ret)
		kpmc_probe_unregister(&a->probe);
	else
		list_add(&a->node, &attachments);
	return ret;
}

static void kpmc_attach_free(struct kpmc_attachment *a)
{
	kpmc_tree_destroy(&a->probe.tree);
	kfree(a->probe.kretprobe.kp.symbol_name);
	kvfree(a);
}

/* The probe goes first, so that no span opens or ends while the region is removed. */
static void kpmc_attach_remove(struct kpmc_attachment *a)
{
	list_del(&a->node);
	WRITE_ONCE(a->leaving, true);
	kpmc_probe_unregister(&a->probe);
	kpmc_registry_remove(&a->probe.descriptor);
	kpmc_probe_put_reference(a->reference);
	kpmc_attach_free(a);
}

static int kpmc_attach_unsupported(const char *spec, struct kpmc_error *error)
{
	return kpmc_fail(error, -EOPNOTSUPP, "%.128s: this kernel has no CONFIG_KRETPROBES", spec);
}

static int kpmc_attach_command(char **argv, struct kpmc_error *error)
{
	const char *spec = argv[0];
	struct kpmc_attachment *a;
	int ret;

	if (!IS_ENABLED(CONFIG_KRETPROBES))
		return kpmc_attach_unsupported(spec, error);
	if (security_locked_down(LOCKDOWN_KPROBES))
		return kpmc_fail(error, -EPERM, "%.128s: the kernel is locked down against kprobes",
				 spec);

	a = kvzalloc(sizeof(*a), GFP_KERNEL);
	if (!a)
		return kpmc_fail(error, -ENOMEM, "%.128s: no memory for a probe (-ENOMEM)", spec);

	ret = kpmc_attach_parse(&a->symbol, spec, error) ?: kpmc_attach_resolve(&a->symbol, error);
	if (!ret) {
		mutex_lock(&attach_mutex);
		ret = kpmc_attach_add(a, error);
		mutex_unlock(&attach_mutex);
	}
	if (ret)
		kpmc_attach_free(a);
	return ret;
}

static int kpmc_attach_detach_command(char **argv, struct kpmc_error *error)
{
	const char *spec = argv[0];
	struct kpmc_attachment *a;
	struct kpmc_symbol symbol;
	int ret;

	if (!IS_ENABLED(CONFIG_KRETPROBES))
		return kpmc_attach_unsupported(spec, error);

	ret = kpmc_attach_parse(&symbol, spec, error);
	if (ret)
		return ret;

	mutex_lock(&attach_mutex);
	a = kpmc_attach_find(symbol.function);
	if (a && (!symbol.module[0] || !strcmp(symbol.module, a->symbol.module)))
		kpmc_attach_remove(a);
	else
		ret = kpmc_fail(error, -ENOENT, "%.128s is not attached", spec);
	mutex_unlock(&attach_mutex);
	return ret;
}

/* Detach from the functions of @module, or from all if it is NULL. */
static void kpmc_attach_remove_all(const char *module)
{
	struct kpmc_attachment *a, *next;

	if (!IS_ENABLED(CONFIG_KRETPROBES))
		return;

	mutex_lock(&attach_mutex);
	list_for_each_entry_safe(a, next, &attachments, node)
		if (!module || !strcmp(a->symbol.module, module))
			kpmc_attach_remove(a);
	mutex_unlock(&attach_mutex);
}

/*
 * kpmc's module notifier runs before that of kprobes, while the module's code is
 * still in place. So this is an ordinary detach, and leaves kprobes nothing to kill.
 */
static void kpmc_attach_module_going(const struct kpmc_module *module)
{
	kpmc_attach_remove_all(module->name ?: KPMC_VMLINUX);
}

static bool kpmc_attach_warning(const struct kpmc_region *region, struct kpmc_error *warning)
{
	const struct kpmc_site *site = region->options.site;
	const struct kpmc_attachment *a;

	if (!IS_ENABLED(CONFIG_KRETPROBES) || !site || site->run_empty != kpmc_attach_run_empty)
		return false;

	a = container_of(site, struct kpmc_attachment, site);
	if (READ_ONCE(a->leaving))
		return false;
	if (!kpmc_probe_is_armed(&a->probe))
		kpmc_fail(warning, 0, "sees no calls: " DISARMED);
	else if (a->symbol.copy[0])
		kpmc_fail(warning, 0, "does not see calls of the compiler's copies, such as %.96s",
			  a->symbol.copy);
	else
		return false;
	return true;
}

static void kpmc_attach_exit(void)
{
	kpmc_attach_remove_all(NULL);
}

static const struct kpmc_command kpmc_attach_commands[] = {
	{ "attach", "[MODULE:]FUNCTION", 1, 1, .run = kpmc_attach_command },
	{ "detach", "[MODULE:]FUNCTION", 1, 1, .run = kpmc_attach_detach_command },
	{}
};

const struct kpmc_feature kpmc_attach_feature = {
	.name = "attach",
	.exit = kpmc_attach_exit,
	.commands = kpmc_attach_commands,
	.region_warning = kpmc_attach_warning,
	.module_going = kpmc_attach_module_going,
};
