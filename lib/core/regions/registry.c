// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "core/counters/counters.h"
#include "core/regions/registry.h"
#include "core/regions/state.h"

static char *enable = "*";
module_param(enable, charp, 0444);
MODULE_PARM_DESC(enable, "Glob of the regions to enable when they load; empty for none (default *)");

/* Taken before kpmc_lock(). It alone keeps regions from being freed. */
static DEFINE_MUTEX(registry_mutex);
static const struct kpmc_row_observer *observer;
static atomic_t nr_lost;

static int refuse_value(const char *value, const struct kernel_param *param)
{
	return -EPERM;
}

/* A parameter with these operations is a descriptor; see __KPMC_REGISTER(). */
const struct kernel_param_ops __kpmc_region_ops = { .set = refuse_value };
EXPORT_SYMBOL_GPL(__kpmc_region_ops);

void kpmc_registry_observe(const struct kpmc_row_observer *new)
{
	observer = new;
}

unsigned int kpmc_registry_lost(void)
{
	return atomic_read(&nr_lost);
}

/* The list is only changed with both mutexes held, so either is enough to walk it. */
static void announce(const void *owner, void (*tell)(struct kpmc_row *row))
{
	struct kpmc_region *region;
	struct kpmc_row *row;

	kpmc_for_each_region(region)
		if (region->owner == owner)
			kpmc_for_each_row(row, region)
				tell(row);
}

static int enable_one(struct kpmc_region *region, struct kpmc_error *error)
{
	LIST_HEAD(batch);

	list_add(&region->batch, &batch);
	return kpmc_batch_enable(&batch, region->name, error);
}

/* Failures are for the status to tell: the module loads regardless. */
static void enable_by_default(const struct module *module)
{
	struct kpmc_region *region;
	struct kpmc_error error;
	bool warned = false;
	int ret;

	kpmc_for_each_region(region) {
		if (region->owner != module || !kpmc_region_select(region, enable))
			continue;
		ret = enable_one(region, &error);
		if (!ret)
			continue;
		region->refusal = ret == -ENOSPC ? "over the memory limit (memory_limit_mb)" :
						   "out of memory";
		if (!warned)
			pr_notice("not enabled: %s\n", error.text);
		warned = true;
	}
}

/* Advance @param to the next one that is a descriptor, if any. */
static struct __kpmc_region *find_descriptor(const struct kernel_param **param,
					     const struct kernel_param *end)
{
	for (; *param < end; ++*param)
		if ((*param)->ops == &__kpmc_region_ops)
			return (*param)->arg;
	return NULL;
}

#define for_each_descriptor(descriptor, param, first, end) \
	for ((param) = (first); ((descriptor) = find_descriptor(&(param), end)); (param)++)

/* @module is NULL for the kernel itself. */
static void add_module(const struct module *module, const char *name,
		       const struct kernel_param *first, const struct kernel_param *end)
{
	struct __kpmc_region *descriptor;
	const struct kernel_param *param;

	if (!find_descriptor(&first, end))
		return;
	for_each_descriptor(descriptor, param, first, end)
		kpmc_descriptor_detach(descriptor);

	mutex_lock(&registry_mutex);
	kpmc_lock();
	for_each_descriptor(descriptor, param, first, end) {
		if (!descriptor->parent &&
		    !kpmc_region_create(descriptor, name ?: descriptor->module, module))
			atomic_inc(&nr_lost);
	}
	for_each_descriptor(descriptor, param, first, end) {
		struct kpmc_region *region = descriptor->parent ? descriptor->parent->region : NULL;

		if (region && region->owner == module)
			kpmc_region_add_stage(region, descriptor);
	}
	kpmc_regions_sort();
	enable_by_default(module);
	kpmc_unlock();

	announce(module, observer->added);
	mutex_unlock(&registry_mutex);
}

/* Needs kpmc_lock(). */
static void destroy(const void *owner)
{
	struct kpmc_region *region, *next;
	LIST_HEAD(batch);

	kpmc_for_each_region(region)
		if (region->owner == owner)
			list_add_tail(&region->batch, &batch);

	kpmc_batch_release(&batch);
	list_for_each_entry_safe(region, next, &batch, batch) {
		kpmc_region_unlist(region);
		kpmc_region_free(region);
	}
}

static void remove_owner(const void *owner)
{
	struct kpmc_region *region;

	mutex_lock(&registry_mutex);
	kpmc_for_each_region(region) {
		if (region->owner != owner)
			continue;
		announce(owner, observer->removed);
		kpmc_lock();
		destroy(owner);
		kpmc_unlock();
		break;
	}
	mutex_unlock(&registry_mutex);
}

static int add_one(struct __kpmc_region *descriptor, const struct kpmc_site *site,
		   struct kpmc_error *error)
{
	struct kpmc_region *region;
	int ret;

	kpmc_descriptor_detach(descriptor);
	region = kpmc_region_create(descriptor, descriptor->module, descriptor);
	if (!region)
		return kpmc_fail(error, -ENOMEM, "%.128s: no memory for a region (-ENOMEM)",
				 descriptor->name);

	region->options.site = site;
	ret = region->duplicate ? kpmc_fail(error, -EEXIST, "%.128s exists already", region->name) :
				  enable_one(region, error);
	if (ret)
		destroy(descriptor);
	kpmc_regions_sort();
	return ret;
}

int kpmc_registry_add(struct __kpmc_region *descriptor, const struct kpmc_site *site,
		      struct kpmc_error *error)
{
	int ret;

	mutex_lock(&registry_mutex);
	kpmc_lock();
	ret = add_one(descriptor, site, error);
	kpmc_unlock();
	announce(descriptor, observer->added);
	mutex_unlock(&registry_mutex);
	return ret;
}

void kpmc_registry_remove(struct __kpmc_region *descriptor)
{
	remove_owner(descriptor);
}

#ifdef CONFIG_MODULES
/* GOING also follows a failed init. The default priority puts this after static keys are set up. */
static int module_changed(struct notifier_block *notifier, unsigned long state, void *data)
{
	const struct module *module = data;
	const struct kernel_param *param, *end = module->kp + module->num_kp;
	const struct __kpmc_region *descriptor;

	if (state == MODULE_STATE_COMING) {
		add_module(module, module->name, module->kp, end);
	} else if (state == MODULE_STATE_GOING) {
		/* Without slots, it has not been through add_module(). */
		for_each_descriptor(descriptor, param, module->kp, end)
			if (descriptor->slots && !descriptor->parent && !descriptor->region)
				atomic_dec(&nr_lost);
		remove_owner(module);
	}
	return NOTIFY_OK;
}
#else
#define module_changed NULL
#endif

static struct notifier_block module_notifier = { .notifier_call = module_changed };

int kpmc_registry_init(void)
{
#ifndef MODULE
	add_module(NULL, NULL, __start___param, __stop___param);
#endif
	return register_module_notifier(&module_notifier);
}

/* A module with regions holds a reference to kpmc, so there are none left. */
void kpmc_registry_exit(void)
{
	unregister_module_notifier(&module_notifier);
}
