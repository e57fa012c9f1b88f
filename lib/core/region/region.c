// SPDX-License-Identifier: GPL-2.0
/*
 * The list of regions, their rows and names, and choosing among them by a glob.
 */
#include <linux/glob.h>
#include <linux/hashtable.h>
#include <linux/ktime.h>
#include <linux/list_sort.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/stringhash.h>

#include "core/calibrate/experiments.h"
#include "core/compat.h"
#include "core/pmu/counters.h"
#include "core/record/record.h"
#include "core/region/listener.h"
#include "core/region/region.h"

/* The slots of a row and of its stages are one per-CPU allocation. */
#define MAX_STAGES (PCPU_MIN_UNIT_SIZE / sizeof(struct __kpmc_slot) - 1)

LIST_HEAD(kpmc_regions);
static struct kpmc_events time_alone;
static DEFINE_HASHTABLE(rows_by_name, 10);

DEFINE_PER_CPU(struct __kpmc_slot, kpmc_no_slot);

/* Not an initialiser: the module loader may leave pointers in per-CPU data unrelocated. */
int kpmc_region_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(kpmc_no_slot, cpu).record = &kpmc_no_record;

	time_alone.nr = 1;
	time_alone.event[0].type = KPMC_TYPE_TIME;
	strscpy(time_alone.event[0].name, "time", sizeof(time_alone.event[0].name));
	return 0;
}

void kpmc_descriptor_detach(struct __kpmc_region *descriptor)
{
	descriptor->slots = &kpmc_no_slot;
	descriptor->region = NULL;
	if (descriptor->handle)
		*descriptor->handle = (struct __kpmc_stage) {};
}

const struct kpmc_events *kpmc_region_events(const struct kpmc_region *region)
{
	return kpmc_region_is_latency(region) ? &time_alone : kpmc_counters_events();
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

static unsigned int kpmc_row_hash(const char *name)
{
	return full_name_hash(NULL, name, strlen(name));
}

struct kpmc_row *kpmc_row_find(const char *name)
{
	struct kpmc_row *row;

	lockdep_assert_held(&kpmc_mutex);
	hash_for_each_possible(rows_by_name, row, hash, kpmc_row_hash(name))
		if (!strcmp(row->name, name))
			return row;
	return NULL;
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_row_find);

void kpmc_row_renew(struct kpmc_row *row)
{
	struct kpmc_region *region = row->region;
	struct kpmc_row *total;

	row->epoch = kpmc_new_epoch();
	if (!region->instances)
		return;

	/* ":all" is the second row, and the region's own stages are the last. */
	total = list_entry(region->rows.next->next, struct kpmc_row, node);
	if (row->stage)
		list_for_each_entry_reverse(total, &region->rows, node)
			if (total->stage == row->stage)
				break;
	total->epoch = row->epoch;
}

/* The row "<prefix><separator><suffix>", before @position in the list. */
static struct kpmc_row *kpmc_row_add(struct kpmc_region *region, const char *prefix,
				     const char *separator, const char *suffix,
				     struct list_head *position)
{
	size_t size = strlen(prefix) + strlen(separator) + strlen(suffix) + 1;
	struct kpmc_row *row = kzalloc(struct_size(row, name, size), KPMC_GFP);

	if (!row)
		return ERR_PTR(-ENOMEM);
	snprintf(row->name, size, "%s%s%s", prefix, separator, suffix);
	if (kpmc_row_find(row->name)) {
		kfree(row);
		return ERR_PTR(-EEXIST);
	}

	row->region = region;
	row->instance = KPMC_OWN;
	row->whole = row;
	row->epoch = kpmc_new_epoch();
	row->created_ns = ktime_get_ns();
	list_add_tail(&row->node, position);
	hash_add(rows_by_name, &row->hash, kpmc_row_hash(row->name));
	return row;
}

static struct kpmc_row *kpmc_row_add_stage(struct kpmc_row *whole,
					   const struct __kpmc_region *stage,
					   struct list_head *position)
{
	struct kpmc_row *row = kpmc_row_add(whole->region, whole->name, ".", stage->name, position);

	if (!IS_ERR(row)) {
		row->instance = whole->instance;
		row->stage = stage;
		row->whole = whole;
	}
	return row;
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
	region->options = kpmc_default_options;
	if (descriptor->latency) {
		region->options.follow = false;
		region->options.site = &kpmc_latency_site;
	}
	list_add_tail(&region->node, &kpmc_regions);

	ret = PTR_ERR_OR_ZERO(kpmc_row_add(region, region->name, "", "", &region->rows));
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
	descriptor->secret = get_random_u64();
	return region;
}

static struct kpmc_row *kpmc_region_get_stage(struct kpmc_region *region,
					      struct __kpmc_region *stage)
{
	struct kpmc_row *row;

	/* Each file that has the stage has a descriptor for it, and they share the row. */
	kpmc_for_each_row(row, region)
		if (row->stage && !strcmp(row->stage->name, stage->name))
			return row;
	if (region->nr_stages == MAX_STAGES)
		return ERR_PTR(-ENOSPC);

	/* The compiler emits descriptors in an order of its own. */
	list_for_each_entry_reverse(row, &region->rows, node)
		if (!row->stage || row->stage->line <= stage->line)
			break;

	row = kpmc_row_add_stage(row->whole, stage, row->node.next);
	if (!IS_ERR(row))
		stage->link.offset = ++region->nr_stages * sizeof(struct __kpmc_slot);
	return row;
}

void kpmc_region_add_stage(struct kpmc_region *region, struct __kpmc_region *stage)
{
	struct kpmc_row *row;

	if (region->duplicate)
		return;

	row = kpmc_region_get_stage(region, stage);
	if (IS_ERR(row)) {
		region->trouble = row == ERR_PTR(-ENOSPC) ?
				  "it has too many stages; spans with the rest are dropped" :
				  "no memory for one of its stages; spans with it are dropped";
		return;
	}
	stage->link.parent = stage->parent;
	stage->link.offset = row->stage->link.offset;
	if (stage->handle->parent) {
		stage->link.next = stage->handle->next;
		stage->handle->next = &stage->link;
	} else {
		*stage->handle = stage->link;
	}
}

static int kpmc_region_add_total(struct kpmc_region *region)
{
	struct kpmc_instances *instances = kvzalloc(sizeof(*instances), KPMC_GFP);
	struct kpmc_row *all = ERR_PTR(-ENOMEM);

	if (instances)
		all = kpmc_row_add(region, region->name, ":", "all", region->rows.next->next);
	if (IS_ERR(all)) {
		kvfree(instances);
		return PTR_ERR(all);
	}

	all->instance = KPMC_ALL;
	region->instances = instances;
	/* Spans load the pointer, and depend on it for the contents. */
	smp_store_release(&region->descriptor->by_index, &instances->live[0]);
	return 0;
}

int kpmc_region_add_instance(struct kpmc_region *region, int index, const char *name)
{
	int ret = region->instances ? 0 : kpmc_region_add_total(region);
	struct list_head *first_stage = &region->rows;
	struct kpmc_row *whole, *own, *row;
	unsigned int i;

	if (ret)
		return ret;

	for (i = 0; i < region->nr_stages; i++)
		first_stage = first_stage->prev;
	whole = kpmc_row_add(region, region->name, ":", name, first_stage);
	if (IS_ERR(whole))
		return PTR_ERR(whole);
	whole->instance = index;
	region->instances->row[index] = whole;

	own = list_entry(first_stage, struct kpmc_row, node);
	list_for_each_entry_from(own, &region->rows, node) {
		row = kpmc_row_add_stage(whole, own->stage, first_stage);
		if (IS_ERR(row)) {
			kpmc_region_remove_instance(region, index);
			return PTR_ERR(row);
		}
	}
	return 0;
}

void kpmc_region_remove_instance(struct kpmc_region *region, int index)
{
	struct kpmc_row *row, *next;

	region->instances->row[index] = NULL;
	list_for_each_entry_safe(row, next, &region->rows, node) {
		if (row->instance != index)
			continue;
		kpmc_listeners_tell(row_freed, row);
		hash_del(&row->hash);
		list_del(&row->node);
		/* A span that is ending may still show the name to a tracer. */
		kfree_rcu(row, rcu);
	}
}

static int kpmc_region_compare(void *unused, const struct list_head *a, const struct list_head *b)
{
	return strcmp(list_entry(a, struct kpmc_region, node)->name,
		      list_entry(b, struct kpmc_region, node)->name);
}

void kpmc_regions_sort(void)
{
	list_sort(NULL, &kpmc_regions, kpmc_region_compare);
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
	unsigned int i;

	list_for_each_entry_safe(row, next, &region->rows, node) {
		kpmc_listeners_tell(row_freed, row);
		kfree(row);
	}

	region->descriptor->by_index = NULL;
	for (i = 0; region->instances && i < __KPMC_NR_INDEXES; i++)
		free_percpu(region->instances->slots[i]);
	kvfree(region->instances);
	free_percpu(region->slots);
	kpmc_descriptor_detach(region->descriptor);
	kfree(region);
}

bool kpmc_glob_match(const char *glob, const char *name)
{
	bool in_brackets = false;
	char copy[256], *c;

	if (glob_match(glob, name))
		return true;
	if (!strchr(glob, '-') || strscpy(copy, glob, sizeof(copy)) < 0)
		return false;

	for (c = copy; *c && *c != '/' && *c != ':'; c++) {
		in_brackets = *c == '[' || (in_brackets && *c != ']');
		if (*c == '-' && !in_brackets)
			*c = '_';
	}
	return glob_match(copy, name);
}

bool kpmc_region_select(struct kpmc_region *region, const char *glob)
{
	bool all = !glob || kpmc_glob_match(glob, region->name), any = false;
	struct kpmc_row *row, *total;

	kpmc_for_each_row(row, region) {
		row->selected = all || kpmc_glob_match(glob, row->name);
		any |= row->selected;
	}
	/* A total stands for its parts. */
	kpmc_for_each_row(total, region)
		if (!all && total->selected && kpmc_row_is_total(total))
			kpmc_for_each_row(row, region)
				row->selected |= kpmc_row_is_part(row, total);
	return any;
}
