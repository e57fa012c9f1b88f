// SPDX-License-Identifier: GPL-2.0
/*
 * The list of regions, their rows and names, and choosing among them by a glob.
 */
#include <linux/glob.h>
#include <linux/hashtable.h>
#include <linux/ktime.h>
#include <linux/list_sort.h>
#include <linux/slab.h>
#include <linux/stringhash.h>

#include "core/compat.h"
#include "core/counters/counters.h"
#include "core/regions/record.h"
#include "core/regions/region.h"

/* Their slots are one per-CPU allocation. */
#define MAX_ROWS (PCPU_MIN_UNIT_SIZE / sizeof(struct __kpmc_slot))

LIST_HEAD(kpmc_regions);
static DEFINE_HASHTABLE(rows_by_name, 10);

static DEFINE_PER_CPU(struct __kpmc_slot, no_slot);

/* Not an initialiser: the module loader may leave pointers in per-CPU data unrelocated. */
void kpmc_region_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(no_slot, cpu).record = &kpmc_no_record;
}

void kpmc_descriptor_detach(struct __kpmc_region *descriptor)
{
	descriptor->slots = &no_slot;
	descriptor->region = NULL;
}

u64 kpmc_new_epoch(void)
{
	static atomic64_t last;
	s64 old = atomic64_read(&last), new;

	/* From the clock, so that none comes again after kpmc is reloaded. */
	do {
		new = max(old + 1, ktime_to_us(ktime_get()));
	} while (!atomic64_try_cmpxchg(&last, &old, new));
	return new;
}

static unsigned int hash_name(const char *name)
{
	return full_name_hash(NULL, name, strlen(name));
}

struct kpmc_row *kpmc_row_find(const char *name)
{
	struct kpmc_row *row;

	lockdep_assert_held(&kpmc_mutex);
	hash_for_each_possible(rows_by_name, row, hash, hash_name(name))
		if (!strcmp(row->name, name))
			return row;
	return NULL;
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_row_find);

/* The row "<region><separator><suffix>", before @position in the list. */
static struct kpmc_row *add_row(struct kpmc_region *region, const char *separator,
				const char *suffix, struct list_head *position)
{
	size_t size = strlen(region->name) + strlen(separator) + strlen(suffix) + 1;
	struct kpmc_row *row = kzalloc(struct_size(row, name, size), GFP_KERNEL);

	if (!row)
		return ERR_PTR(-ENOMEM);
	snprintf(row->name, size, "%s%s%s", region->name, separator, suffix);
	if (kpmc_row_find(row->name)) {
		kfree(row);
		return ERR_PTR(-EEXIST);
	}

	row->region = region;
	row->epoch = kpmc_new_epoch();
	list_add_tail(&row->node, position);
	hash_add(rows_by_name, &row->hash, hash_name(row->name));
	region->nr_rows++;
	return row;
}

static int add_own_rows(struct kpmc_region *region)
{
	struct kpmc_row *row = add_row(region, "", "", &region->rows);
	unsigned int i;
	char index[12];

	for (i = 0; !IS_ERR(row) && i < region->descriptor->instances; i++) {
		snprintf(index, sizeof(index), "%u", i);
		row = add_row(region, ":", index, &region->rows);
	}
	return PTR_ERR_OR_ZERO(row);
}

struct kpmc_region *kpmc_region_create(struct __kpmc_region *descriptor, const char *module,
				       const void *owner)
{
	size_t size = strlen(module) + strlen(descriptor->name) + 2;
	struct kpmc_region *region = kzalloc(struct_size(region, name, size), GFP_KERNEL);
	int ret;

	if (!region)
		return NULL;
	snprintf(region->name, size, "%s/%s", module, descriptor->name);
	INIT_LIST_HEAD(&region->rows);
	region->owner = owner;
	region->descriptor = descriptor;
	region->options.sample = 1;
	list_add_tail(&region->node, &kpmc_regions);

	ret = add_own_rows(region);
	if (ret == -ENOMEM) {
		kpmc_region_unlist(region);
		kpmc_region_free(region);
		return NULL;
	}
	if (ret) {
		region->duplicate = true;
		region->trouble = "a duplicate of this name is disabled";
	}
	descriptor->region = region;
	return region;
}

void kpmc_region_add_stage(struct kpmc_region *region, struct __kpmc_region *stage)
{
	struct kpmc_row *row;

	if (region->duplicate)
		return;
	if (region->nr_rows == MAX_ROWS) {
		region->trouble = "it has too many stages; some are disabled";
		return;
	}

	/* The compiler emits descriptors in an order of its own. */
	list_for_each_entry_reverse(row, &region->rows, node)
		if (!row->stage || row->stage->line <= stage->line)
			break;

	row = add_row(region, ".", stage->name, row->node.next);
	if (row == ERR_PTR(-EEXIST))
		region->trouble = "a duplicate of one of its stages is disabled";
	else if (IS_ERR(row))
		region->trouble = "there was no memory for one of its stages";
	else
		row->stage = stage;
}

static int compare_names(void *unused, const struct list_head *a, const struct list_head *b)
{
	return strcmp(list_entry(a, struct kpmc_region, node)->name,
		      list_entry(b, struct kpmc_region, node)->name);
}

void kpmc_regions_sort(void)
{
	list_sort(NULL, &kpmc_regions, compare_names);
}

void kpmc_region_unlist(struct kpmc_region *region)
{
	struct kpmc_row *row;

	list_del(&region->node);
	kpmc_for_each_row(row, region)
		hash_del(&row->hash);
}

void kpmc_region_free(struct kpmc_region *region)
{
	struct kpmc_row *row, *next;

	list_for_each_entry_safe(row, next, &region->rows, node)
		kfree(row);
	free_percpu(region->slots);
	kfree(region);
}

bool kpmc_region_select(struct kpmc_region *region, const char *glob)
{
	bool all = !glob || glob_match(glob, region->name), any = false;
	struct kpmc_row *row;

	kpmc_for_each_row(row, region) {
		row->selected = all || glob_match(glob, row->name);
		any |= row->selected;
	}
	return any;
}

int kpmc_regions_select(const char *glob, struct list_head *batch, struct kpmc_error *error)
{
	struct kpmc_row *row = kpmc_row_find(glob);
	struct kpmc_region *region;

	/* A plain name is looked up, so that a command for each of many regions stays quick. */
	if (row && !strpbrk(glob, "*?[\\")) {
		kpmc_region_select(row->region, glob);
		list_add_tail(&row->region->batch, batch);
		return 0;
	}

	kpmc_for_each_region(region)
		if (kpmc_region_select(region, glob))
			list_add_tail(&region->batch, batch);

	if (list_empty(batch))
		return kpmc_fail(error, -ENOENT, "no region matches '%.128s'", glob);
	return 0;
}
