// SPDX-License-Identifier: GPL-2.0
/*
 * Regions coming and going. A driver has a descriptor for each of its regions and
 * stages. When it loads, this makes a region with rows for each and enables it.
 * When it unloads, they are freed.
 */
#include "core/counters/counters.h"
#include "core/param.h"
#include "core/regions/registry.h"
#include "core/regions/state.h"

static char *enable = "*";
kpmc_param(enable, charp, 0444,
	   "Glob of the regions to enable when they load; empty for none (default *)");

DEFINE_MUTEX(kpmc_registry_mutex);	/* see registry.h */
static const struct kpmc_row_observer *observer;
static atomic_t nr_lost;

/* A parameter with these operations is a descriptor; see __KPMC_REGISTER(). */
const struct kernel_param_ops __kpmc_region_ops = { .set = kpmc_descriptor_set };

void kpmc_registry_observe(const struct kpmc_row_observer *new)
{
	observer = new;
}

unsigned int kpmc_registry_lost(void)
{
	return atomic_read(&nr_lost);
}

/* The list is only changed with both mutexes held, so either is enough to walk it. */
static void announce_rows(const void *owner, void (*tell)(struct kpmc_row *row))
{
	struct kpmc_region *region;
	struct kpmc_row *row;

	kpmc_for_each_region(region)
		if (region->owner == owner)
			kpmc_for_each_row(row, region)
				tell(row);
}

/* The module loads even if this fails. The status file then tells why. */
static void enable_by_default(const struct module *module)
{
	struct kpmc_region *region;
	struct kpmc_error error;
	bool warned = false;
	int ret;

	kpmc_for_each_region(region) {
		if (region->owner != module || !kpmc_region_select(region, enable))
			continue;
		ret = kpmc_region_enable(region, &error);
		if (!ret)
			continue;
		region->refusal = ret != -ENOSPC ? "out of memory" :
				  "over the memory limit (" KPMC_PARAM_PREFIX "memory_limit_mb)";
		if (!warned)
			pr_notice("not enabled: %s\n", error.text);
		warned = true;
	}
}

#define for_each_region_descriptor(descriptor, module) \
	kpmc_for_each_descriptor(descriptor, module, &__kpmc_region_ops)

static void add_stages(const struct kpmc_module *module, bool declared)
{
	struct __kpmc_region *stage;

	for_each_region_descriptor(stage, module) {
		struct kpmc_region *region = stage->parent ? stage->parent->region : NULL;
		bool is_declaration = stage->line == UINT_MAX;

		if (region && region->owner == module->module && is_declaration == declared)
			kpmc_region_add_stage(region, stage);
	}
}

static void add_numbered_instances(struct kpmc_region *region)
{
	char name[12];
	int i;

	for (i = 0; i < region->descriptor->instances; i++) {
		snprintf(name, sizeof(name), "%d", i);
		if (kpmc_region_add_instance(region, i, name)) {
			region->trouble = "there was no memory for some of its instances";
			return;
		}
	}
}

void kpmc_registry_add_module(const struct kpmc_module *module)
{
	struct __kpmc_region *descriptor;
	bool any = false;

	for_each_region_descriptor(descriptor, module) {
		kpmc_descriptor_detach(descriptor);
		any = true;
	}
	if (!any)
		return;

	mutex_lock(&kpmc_registry_mutex);
	kpmc_lock();
	for_each_region_descriptor(descriptor, module) {
		if (!descriptor->parent &&
		    !kpmc_region_create(descriptor, module->name ?: descriptor->module,
					module->module))
			atomic_inc(&nr_lost);
	}
	/* A stage's definition gives its place in the list, so its declarations come second. */
	add_stages(module, false);
	add_stages(module, true);
	for_each_region_descriptor(descriptor, module)
		if (descriptor->region && !descriptor->region->duplicate)
			add_numbered_instances(descriptor->region);
	kpmc_regions_sort();
	enable_by_default(module->module);
	kpmc_unlock();

	announce_rows(module->module, observer->added);
	mutex_unlock(&kpmc_registry_mutex);
}

void kpmc_registry_destroy(struct list_head *batch)
{
	struct kpmc_region *region, *next;

	kpmc_batch_release(batch);
	list_for_each_entry_safe(region, next, batch, batch) {
		kpmc_region_unlist(region);
		kpmc_region_free(region);
	}
}

static void destroy_regions(const void *owner)
{
	struct kpmc_region *region;
	LIST_HEAD(batch);

	kpmc_lock();
	kpmc_for_each_region(region)
		if (region->owner == owner)
			list_add_tail(&region->batch, &batch);
	kpmc_registry_destroy(&batch);
	kpmc_unlock();
}

static void remove_owner(const void *owner)
{
	struct kpmc_region *region;

	mutex_lock(&kpmc_registry_mutex);
	kpmc_for_each_region(region) {
		if (region->owner != owner)
			continue;
		announce_rows(owner, observer->removed);
		destroy_regions(owner);
		break;
	}
	mutex_unlock(&kpmc_registry_mutex);
}

void kpmc_registry_remove_module(const struct kpmc_module *module)
{
	const struct __kpmc_region *descriptor;

	/* One without slots has not been through kpmc_registry_add_module(). */
	for_each_region_descriptor(descriptor, module)
		if (descriptor->slots && !descriptor->parent && !descriptor->region)
			atomic_dec(&nr_lost);
	remove_owner(module->module);
}

void kpmc_registry_announce(struct kpmc_region *region, int instance, bool added)
{
	struct kpmc_row *row;

	kpmc_for_each_row(row, region)
		if (row->instance == instance)
			(added ? observer->added : observer->removed)(row);
}
