// SPDX-License-Identifier: GPL-2.0
/*
 * Instances that a driver adds and removes while it runs. An index keeps its
 * slots once it has had them, so a span that is still open when its instance goes
 * points at nothing that is freed. Neither step waits for a grace period.
 */
#include <linux/kernel.h>

#include "core/region/listener.h"
#include "core/region/memory.h"
#include "core/region/registry.h"

/* Needs kpmc_lock(). A span that still has one of the instance's slots finds no record there. */
static void kpmc_instance_destroy(struct kpmc_region *region, int index)
{
	struct kpmc_row *row;

	WRITE_ONCE(region->instances->live[index], NULL);
	kpmc_for_each_row(row, region) {
		if (row->instance == index) {
			kpmc_listeners_tell(row_ending, row);
			kpmc_memory_release_row(row);
			kpmc_row_renew(row);
		}
	}
	kpmc_region_remove_instance(region, index);
}

/* The index of the first instance with a name. Those before are an array's. */
static int kpmc_instance_first_named(const struct kpmc_region *region)
{
	return region->descriptor->instances ?: 1;
}

static int kpmc_instance_create(struct kpmc_region *region, const char *name)
{
	int last = __KPMC_MAX_INSTANCES - !!region->descriptor->instances;
	int ret, index = kpmc_instance_first_named(region);
	struct kpmc_error error;

	while (index <= last && region->instances && region->instances->row[index])
		index++;
	if (index > last)
		return -ENOSPC;
	ret = kpmc_region_add_instance(region, index, name);
	if (ret)
		return ret;

	ret = region->enabled ? kpmc_registry_enable(region, &error) : 0;
	if (ret) {
		kpmc_instance_destroy(region, index);
		return ret;
	}
	return index;
}

/* The name must stay one word in a command, one file in a folder, and no glob. */
static bool kpmc_instance_is_name(const char *name, size_t length)
{
	const char *c;

	for (c = name; *c; c++)
		if (*c <= ' ' || *c > '~' || strchr("/#*?[\\", *c))
			return false;
	return length && length < KPMC_INSTANCE_NAME_SIZE;
}

static const char *kpmc_instance_trouble(int code)
{
	if (code == -EINVAL)
		return "an instance needs 1 to 63 printable characters, with no blank or /#*?[\\";
	if (code == -EEXIST)
		return "refused an instance whose name was taken";
	if (code == -ENOSPC)
		return "refused an instance: over 1024 instances, or over the memory limit";
	return "refused an instance: out of memory";
}

int __kpmc_instance_add(struct __kpmc_region *descriptor, const char *format, ...)
{
	struct kpmc_region *region = descriptor->region;
	char name[KPMC_INSTANCE_NAME_SIZE];
	bool had_total;
	size_t length;
	va_list args;
	int index;

	if (!region || region->duplicate)
		return -ENODATA;

	va_start(args, format);
	length = vsnprintf(name, sizeof(name), format, args);
	va_end(args);

	mutex_lock(&kpmc_registry_mutex);
	kpmc_lock();
	had_total = region->instances;
	index = kpmc_instance_is_name(name, length) ? kpmc_instance_create(region, name) : -EINVAL;
	if (index < 0)
		region->trouble = kpmc_instance_trouble(index);
	kpmc_unlock();

	if (!had_total)
		kpmc_registry_announce(region, KPMC_ALL, true);
	if (index >= 0)
		kpmc_registry_announce(region, index, true);
	mutex_unlock(&kpmc_registry_mutex);
	return index;
}

void __kpmc_instance_remove(struct __kpmc_region *descriptor, int index)
{
	struct kpmc_region *region = descriptor->region;

	if (!region || index < kpmc_instance_first_named(region) || index >= __KPMC_NR_INDEXES)
		return;

	mutex_lock(&kpmc_registry_mutex);
	if (region->instances && region->instances->row[index]) {
		kpmc_registry_announce(region, index, false);
		kpmc_lock();
		kpmc_listeners_tell(rows_leaving);
		kpmc_instance_destroy(region, index);
		kpmc_unlock();
	}
	mutex_unlock(&kpmc_registry_mutex);
}
