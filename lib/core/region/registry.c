// SPDX-License-Identifier: GPL-2.0
/*
 * Regions coming and going. A driver has a descriptor for each of its regions and
 * stages. When it loads, this makes a region with rows for each and enables it.
 * When it unloads, they are freed.
 */
#include "core/param.h"
#include "core/region/listener.h"
#include "core/region/registry.h"

static char *enable = "*";
kpmc_param(enable, charp, 0444,
	   "Glob of the regions to enable when they load; empty for none (default *)");

DEFINE_MUTEX(kpmc_registry_mutex);	/* see registry.h */
static atomic_t nr_lost;

/* A parameter with these operations is a descriptor; see __KPMC_REGISTER(). */
const struct kernel_param_ops __kpmc_region_ops = { .set = kpmc_descriptor_set };

unsigned int kpmc_registry_lost(void)
{
	return atomic_read(&nr_lost);
}

static void kpmc_registry_announce_row(struct kpmc_row *row, bool added)
{
	if (added)
		kpmc_listeners_tell(row_added, row);
	else
		kpmc_listeners_tell(row_removed, row);
}

void kpmc_registry_announce(struct kpmc_region *region, int instance, bool added)
{
	struct kpmc_row *row;

	kpmc_for_each_row(row, region)
		if (row->instance == instance)
			kpmc_registry_announce_row(row, added);
}

/*
 * Announce every row of @owner, and return whether it has a region. The list is only
 * changed with both mutexes held, so either is enough to walk it.
 */
static bool kpmc_registry_announce_owner(const void *owner, bool added)
{
	struct kpmc_region *region;
	struct kpmc_row *row;
	bool any = false;

	kpmc_for_each_region(region) {
		if (region->owner != owner)
			continue;
		any = true;
		kpmc_for_each_row(row, region)
			kpmc_registry_announce_row(row, added);
	}
	return any;
}

int kpmc_registry_enable(struct kpmc_region *region, struct kpmc_error *error)
{
	DEFINE_KPMC_CHANGE(change);

	change.populate = true;
	change.what = region->name;
	kpmc_change_add(&change, region);
	region->next.enabled = true;
	return kpmc_change_apply(&change, error);
}

/* The module loads even if this fails. The status file then tells why. */
static void kpmc_registry_enable_by_default(const struct module *module)
{
	struct kpmc_region *region;
	struct kpmc_error error;
	bool warned = false;
	int ret;

	kpmc_for_each_region(region) {
		if (region->owner != module)
			continue;
		kpmc_listeners_tell(region_created, region);
		if (!kpmc_region_select(region, enable))
			continue;
		ret = kpmc_registry_enable(region, &error);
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

static void kpmc_registry_add_stages(const struct kpmc_module *module, bool declared)
{
	struct __kpmc_region *stage;

	for_each_region_descriptor(stage, module) {
		struct kpmc_region *region = stage->parent ? stage->parent->region : NULL;
		bool is_declaration = stage->line == UINT_MAX;

		if (region && region->owner == module->module && is_declaration == declared)
			kpmc_region_add_stage(region, stage);
	}
}

static void kpmc_registry_add_numbered_instances(struct kpmc_region *region)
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
	kpmc_change_lock(*enable);
	for_each_region_descriptor(descriptor, module) {
		if (!descriptor->parent &&
		    !kpmc_region_create(descriptor, module->name ?: descriptor->module,
					module->module))
			atomic_inc(&nr_lost);
	}
	/* A stage's definition gives its place in the list, so its declarations come second. */
	kpmc_registry_add_stages(module, false);
	kpmc_registry_add_stages(module, true);
	for_each_region_descriptor(descriptor, module)
		if (descriptor->region && !descriptor->region->duplicate)
			kpmc_registry_add_numbered_instances(descriptor->region);
	kpmc_regions_sort();
	kpmc_registry_enable_by_default(module->module);
	kpmc_change_unlock();

	kpmc_registry_announce_owner(module->module, true);
	mutex_unlock(&kpmc_registry_mutex);
}

void kpmc_registry_destroy(struct kpmc_change *change)
{
	struct kpmc_region *region, *next;

	kpmc_listeners_tell(rows_leaving);
	change->reset = true;
	list_for_each_entry(region, &change->regions, batch) {
		kpmc_region_select(region, NULL);
		region->next.enabled = false;
	}
	kpmc_change_apply(change, NULL);

	list_for_each_entry_safe(region, next, &change->regions, batch) {
		kpmc_listeners_tell(region_freed, region);
		kpmc_region_unlist(region);
		kpmc_region_free(region);
	}
}

void kpmc_registry_remove_module(const struct kpmc_module *module)
{
	const struct __kpmc_region *descriptor;
	struct kpmc_region *region;
	DEFINE_KPMC_CHANGE(change);

	/* One without slots has not been through kpmc_registry_add_module(). */
	for_each_region_descriptor(descriptor, module)
		if (descriptor->slots && !descriptor->parent && !descriptor->region)
			atomic_dec(&nr_lost);

	mutex_lock(&kpmc_registry_mutex);
	if (kpmc_registry_announce_owner(module->module, false)) {
		kpmc_change_lock(false);
		kpmc_for_each_region(region)
			if (region->owner == module->module)
				kpmc_change_add(&change, region);
		kpmc_registry_destroy(&change);
		kpmc_change_unlock();
	}
	mutex_unlock(&kpmc_registry_mutex);
}
