// SPDX-License-Identifier: GPL-2.0
/*
 * The region probe/FUNCTION of an attached function. The core treats it like any
 * other, but for the hooks of its site.
 */
#include "attach/attachment.h"
#include "core/counters/counters.h"
#include "core/regions/registry.h"
#include "core/regions/state.h"

static struct kpmc_attachment *kpmc_attachment_of(const struct kpmc_site *site)
{
	return container_of(site, struct kpmc_attachment, site);
}

static void kpmc_attach_collect(const struct kpmc_site *site)
{
	kpmc_probe_collect_missed(&kpmc_attachment_of(site)->probe);
}

static int kpmc_attach_add_row(struct kpmc_attachment *a, struct kpmc_error *error)
{
	struct __kpmc_region *descriptor = &a->probe.descriptor;
	struct kpmc_region *region;

	a->site.collect = kpmc_attach_collect;
	kpmc_tree_set_hooks(&a->site);
	a->site.calibrations = kpmc_reference_calibrations(a->reference);

	descriptor->module = "probe";
	descriptor->name = a->symbol->function;
	kpmc_descriptor_detach(descriptor);
	region = kpmc_region_create(descriptor, descriptor->module, descriptor);
	if (!region)
		return kpmc_fail(error, -ENOMEM, "%.128s: no memory for a region (-ENOMEM)",
				 descriptor->name);

	region->options.site = &a->site;
	if (region->duplicate)
		return kpmc_fail(error, -EEXIST, "%.128s exists already", region->name);

	/* There is no record yet, so this forgets the hits that were missed during the dry run. */
	kpmc_probe_collect_missed(&a->probe);
	a->probe.has_missed = false;
	return kpmc_region_enable(region, error);
}

static void kpmc_attach_destroy_rows(struct list_head *batch)
{
	struct kpmc_attachment *a;
	LIST_HEAD(regions);

	list_for_each_entry(a, batch, node)
		if (a->probe.descriptor.region)
			list_add_tail(&a->probe.descriptor.region->batch, &regions);
	kpmc_registry_destroy(&regions);
}

static void kpmc_attach_announce_rows(struct list_head *batch, bool added)
{
	struct kpmc_attachment *a;

	list_for_each_entry(a, batch, node)
		kpmc_registry_announce(a->probe.descriptor.region, KPMC_OWN, added);
}

int kpmc_attach_add_rows(struct list_head *batch, struct kpmc_error *error)
{
	struct kpmc_attachment *a;
	int ret = 0;

	mutex_lock(&kpmc_registry_mutex);
	kpmc_lock();
	list_for_each_entry(a, batch, node)
		ret = ret ?: kpmc_attach_add_row(a, error);
	if (ret)
		kpmc_attach_destroy_rows(batch);
	kpmc_regions_sort();
	kpmc_unlock();

	if (!ret)
		kpmc_attach_announce_rows(batch, true);
	mutex_unlock(&kpmc_registry_mutex);
	return ret;
}

void kpmc_attach_remove_rows(struct list_head *batch)
{
	mutex_lock(&kpmc_registry_mutex);
	kpmc_attach_announce_rows(batch, false);
	kpmc_lock();
	kpmc_attach_destroy_rows(batch);
	kpmc_unlock();
	mutex_unlock(&kpmc_registry_mutex);
}

static bool kpmc_attach_has_row(const char *function)
{
	char name[sizeof("probe/") + KPMC_FUNCTION_SIZE];

	snprintf(name, sizeof(name), "probe/%s", function);
	return kpmc_row_find(name);
}

bool kpmc_attach_warning(const struct kpmc_region *region, struct kpmc_error *warning)
{
	const struct kpmc_site *site = region->options.site;
	const struct kpmc_attachment *a;

	if (!site || site->collect != kpmc_attach_collect)
		return false;

	a = kpmc_attachment_of(site);
	if (READ_ONCE(a->leaving))
		return false;
	if (!kpmc_probe_is_armed(&a->probe))
		kpmc_fail(warning, 0, "sees no calls: " KPMC_DISARMED);
	else if (kpmc_probe_has_missed(&a->probe))
		kpmc_fail(warning, 0, "has missed calls, whose probes count in the spans around");
	else if (a->symbol->copy[0] && !kpmc_attach_has_row(a->symbol->copy))
		kpmc_fail(warning, 0, "does not see calls of the compiler's copies, such as %.96s",
			  a->symbol->copy);
	else
		return false;
	return true;
}
