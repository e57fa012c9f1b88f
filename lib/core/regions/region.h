/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The regions that kpmc knows, and their rows. All under kpmc_mutex.
 */
#ifndef _KPMC_REGIONS_REGION_H
#define _KPMC_REGIONS_REGION_H

#include <linux/list.h>

#include "core/error.h"
#include "core/regions/options.h"

/* A line of the table: a region itself, or one of its instances or stages. */
struct kpmc_row {
	struct list_head node;
	struct hlist_node hash;
	struct kpmc_region *region;
	struct __kpmc_region *stage;		/* if it is one */
	struct __kpmc_slot __percpu *slot;	/* NULL until the region is first enabled */
	u64 epoch;
	bool selected;				/* by the command that is running */
	struct dentry *file;
	char name[];
};

struct kpmc_region {
	struct list_head node;
	struct list_head batch;			/* of the command that is running */
	struct list_head rows;			/* its own, the instances, the stages */
	unsigned int nr_rows;
	const void *owner;
	struct __kpmc_region *descriptor;
	struct __kpmc_slot __percpu *slots;	/* one for each row */
	struct kpmc_options options;
	bool enabled;
	bool has_records;
	bool duplicate;				/* has a name that was taken, and no rows */
	const char *trouble;			/* why it lacks rows, or NULL */
	const char *refusal;			/* why it was not enabled at load, or NULL */
	char name[];
};

/* Sorted by name. */
extern struct list_head kpmc_regions;

#define kpmc_for_each_region(region) list_for_each_entry(region, &kpmc_regions, node)
#define kpmc_for_each_row(row, region) list_for_each_entry(row, &(region)->rows, node)

static inline bool kpmc_row_is_region(const struct kpmc_row *row)
{
	return list_is_first(&row->node, &row->region->rows);
}

void kpmc_region_init(void);

/* Make @descriptor safe to use, and measure nothing. Every descriptor starts so. */
void kpmc_descriptor_detach(struct __kpmc_region *descriptor);

/* Adds a disabled region to the end of the list. Returns NULL without memory. */
struct kpmc_region *kpmc_region_create(struct __kpmc_region *descriptor, const char *module,
				       const void *owner);
void kpmc_region_add_stage(struct kpmc_region *region, struct __kpmc_region *stage);
void kpmc_regions_sort(void);

/* Unlisting hides a region; once it has no records it can be freed. */
void kpmc_region_unlist(struct kpmc_region *region);
void kpmc_region_free(struct kpmc_region *region);

struct kpmc_row *kpmc_row_find(const char *name);

/* A number that has not been an epoch since boot. Needs no lock. */
u64 kpmc_new_epoch(void);

/*
 * Select each row whose name, or whose region's name, matches @glob, and put
 * their regions on @batch. Fails if there is none.
 */
int kpmc_regions_select(const char *glob, struct list_head *batch, struct kpmc_error *error);

/* Select the rows of @region that match, or all if @glob is NULL. Returns whether there are any. */
bool kpmc_region_select(struct kpmc_region *region, const char *glob);

#endif
