/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The regions that kpmc knows, and their rows. All under kpmc_mutex.
 */
#ifndef _KPMC_REGION_REGION_H
#define _KPMC_REGION_REGION_H

#include <linux/list.h>

#include "core/events/events.h"
#include "core/record/options.h"

#define KPMC_INSTANCE_NAME_SIZE	64

/* In place of an instance's index: */
#define KPMC_OWN	(-1)	/* the region itself */
#define KPMC_ALL	(-2)	/* the total, which has no records */

/* Who has made a setting: someone by hand, or else one of the sessions. */
#define KPMC_BY_HAND	0
#define KPMC_NR_OWNERS	32

/* The settings of a region that sessions can own. */
enum kpmc_setting {
	KPMC_SETTING_ENABLED,
	KPMC_SETTING_SAMPLE,
	KPMC_SETTING_CLEAN,
	KPMC_SETTING_FOLLOW,
	KPMC_SETTING_TAIL,
	KPMC_SETTING_FILTER,
	KPMC_SETTING_ATTACHED,		/* that the region exists at all */
};

/* A line of the table: a region, an instance, a stage of either, or the total. */
struct kpmc_row {
	struct list_head node;
	struct hlist_node hash;
	struct kpmc_region *region;
	int instance;
	const struct __kpmc_region *stage;	/* if it is one */
	struct kpmc_row *whole;			/* what it is a stage of, or else itself */
	struct __kpmc_slot __percpu *slot;	/* NULL until it first gets records */
	u64 epoch;				/* for readers: changes when it is emptied */
	u32 generation;				/* for spans: changes when it is stopped */
	u64 created_ns;
	struct kpmc_keeper *keepers;		/* of its slow calls */
	bool selected;				/* by the change that is running */
	struct dentry *file;
	struct rcu_head rcu;
	char name[];
};

/* The instances of a region, by their index. */
struct kpmc_instances {
	struct kpmc_row *row[__KPMC_NR_INDEXES];
	/* Slots stay until the region goes: an open span may hold one for any length of time. */
	struct __kpmc_slot __percpu *slots[__KPMC_NR_INDEXES];
	/* Those that new spans find, as the descriptor's @by_index. */
	struct __kpmc_slot __percpu *live[__KPMC_NR_INDEXES];
};

struct kpmc_region {
	struct list_head node;
	struct list_head batch;			/* of the change that is running */
	/* Its own, the total, each instance with its stages, and its own stages. */
	struct list_head rows;
	unsigned int nr_stages;
	const void *owner;
	struct __kpmc_region *descriptor;
	struct __kpmc_slot __percpu *slots;	/* its own and its stages' */
	struct kpmc_instances *instances;	/* NULL until it has had one */
	struct kpmc_options options;
	bool enabled;
	/* What the change that is running will make of those two. */
	struct {
		struct kpmc_options options;
		bool enabled;
	} next;
	/* The sessions that rely on it, the settings that they have made, and what those were. */
	unsigned long holders;
	unsigned int owned;
	struct kpmc_options before;
	bool was_enabled;
	u8 slowest[KPMC_NR_OWNERS];		/* the calls that each wants kept */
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

static inline bool kpmc_region_is_latency(const struct kpmc_region *region)
{
	return region->descriptor->latency;
}

/*
 * The session @owner is about to make a @setting, and holds the region from now on. Returns
 * whether the caller must note what the setting was. By hand, this does nothing.
 */
static inline bool kpmc_region_own(struct kpmc_region *region, unsigned int owner,
				   enum kpmc_setting setting)
{
	bool is_first = !(region->owned & BIT(setting));

	if (owner == KPMC_BY_HAND)
		return false;
	region->holders |= BIT(owner);
	region->owned |= BIT(setting);
	return is_first;
}

/* A @setting has been made by hand, or restored, and is to stay as it is. */
static inline void kpmc_region_disown(struct kpmc_region *region, enum kpmc_setting setting)
{
	region->owned &= ~BIT(setting);
}

/* Whether a session has made @setting, and the last that held the region has closed. */
static inline bool kpmc_region_must_restore(const struct kpmc_region *region,
					    enum kpmc_setting setting)
{
	return !region->holders && (region->owned & BIT(setting));
}

/* What its records count: the shared list or, for a latency region, time. */
const struct kpmc_events *kpmc_region_events(const struct kpmc_region *region);

/* Whether a row shows what instances have recorded: ":all", and then the region's stages. */
static inline bool kpmc_row_is_total(const struct kpmc_row *row)
{
	return row->region->instances && row->instance < 0 && !kpmc_row_is_region(row);
}

/* Whether @row is one of those that make up @total. */
static inline bool kpmc_row_is_part(const struct kpmc_row *row, const struct kpmc_row *total)
{
	return row->stage == total->stage && row->instance != KPMC_ALL;
}

/* Start a new epoch of @row, and of its total. */
void kpmc_row_renew(struct kpmc_row *row);

int kpmc_region_init(void);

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

/* Add the rows of an instance at a free @index. The region's stages must all be there. */
int kpmc_region_add_instance(struct kpmc_region *region, int index, const char *name);
/* Free the rows of an instance, which have no records any more. */
void kpmc_region_remove_instance(struct kpmc_region *region, int index);

/* As glob_match(), but a dash in the module's name matches an underscore, as for modprobe. */
bool kpmc_glob_match(const char *glob, const char *name);

struct kpmc_row *kpmc_row_find(const char *name);

/* A number that has not been an epoch since boot. Needs no lock. */
u64 kpmc_new_epoch(void);

/* Select the rows of @region that match, or all if @glob is NULL. Returns whether there are any. */
bool kpmc_region_select(struct kpmc_region *region, const char *glob);

#endif
