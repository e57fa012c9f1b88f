// SPDX-License-Identifier: GPL-2.0
/*
 * Making and freeing keepers. They come and go while spans run, and stop no record.
 */
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "core/calibrate/calibrate.h"
#include "core/lock.h"
#include "core/region/keepers.h"
#include "core/region/listener.h"
#include "core/region/memory.h"
#include "core/span/interrupts.h"
#include "core/span/parts.h"

/* Taken before kpmc_mutex. Guards what all keepers share: the logs, the drafts and the hooks. */
static DEFINE_MUTEX(keepers_mutex);
static bool sees_interrupts;

static size_t kpmc_keeper_size(unsigned int capacity)
{
	return sizeof(struct kpmc_keeper) + 2 * capacity * sizeof(struct kpmc_slow_call);
}

struct kpmc_keeper *kpmc_keepers_find(const struct kpmc_row *row, unsigned int owner)
{
	struct kpmc_keeper *keeper = row->keepers;

	while (keeper && keeper->owner != owner)
		keeper = keeper->next;
	return keeper;
}

bool kpmc_keepers_are_missing(const struct kpmc_region *region)
{
	const struct kpmc_row *row;
	unsigned int owner;

	for (owner = 0; owner < KPMC_NR_OWNERS; owner++)
		if (region->slowest[owner])
			kpmc_for_each_row(row, region)
				if (row->instance != KPMC_ALL && !kpmc_keepers_find(row, owner))
					return true;
	return false;
}

bool kpmc_keepers_see_interrupts(void)
{
	return sees_interrupts;
}

/* Counts come first, so keepers leave a quarter of the memory to records. */
static bool kpmc_keepers_fit(u64 bytes)
{
	return kpmc_memory_room() >= bytes + kpmc_memory_limit() / 4;
}

static void kpmc_keeper_create(struct kpmc_row *row, unsigned int owner)
{
	unsigned int capacity = row->region->slowest[owner];
	size_t size = kpmc_keeper_size(capacity);
	struct kpmc_keeper *keeper;
	struct kpmc_error error;

	if (!capacity || row->instance == KPMC_ALL || !kpmc_slow_drafts ||
	    !kpmc_keepers_fit(size) || kpmc_memory_take(size, row->name, &error))
		return;
	keeper = kvzalloc(size, KPMC_GFP);
	if (!keeper)
		return kpmc_memory_give_back(size);

	keeper->owner = owner;
	keeper->capacity = capacity;
	keeper->describe = row->region->options.site->describe;
	keeper->lock = (arch_spinlock_t)__ARCH_SPIN_LOCK_UNLOCKED;
	kpmc_keeper_clear(keeper);
	keeper->next = row->keepers;
	/* Spans load the pointer, and depend on it for the contents. */
	smp_store_release(&row->keepers, keeper);
}

/* @keeper may be NULL. */
static void kpmc_keeper_destroy(struct kpmc_row *row, struct kpmc_keeper *keeper)
{
	struct kpmc_keeper **link = &row->keepers;

	if (!keeper)
		return;
	while (*link != keeper)
		link = &(*link)->next;
	WRITE_ONCE(*link, keeper->next);
	kpmc_memory_give_back(kpmc_keeper_size(keeper->capacity));
	kvfree_rcu(keeper, rcu);
}

/*
 * Send the next call on each CPU to the keepers of @row, where it will find its threshold.
 * A span that began to look at them before a new one came could undo that, so wait first.
 */
static void kpmc_keepers_announce(const struct kpmc_row *row)
{
	struct kpmc_record *record;
	unsigned int cpu;

	kpmc_for_each_record(record, row, cpu)
		kpmc_record_set_threshold(record, S64_MIN);
}

static int kpmc_keepers_start(struct kpmc_error *error)
{
	int ret;

	if (kpmc_slow_drafts)
		return 0;

	mutex_lock(&kpmc_mutex);
	ret = kpmc_memory_take(kpmc_parts_memory(), "slow calls", error);
	mutex_unlock(&kpmc_mutex);
	if (ret)
		return ret;

	if (!kpmc_parts_start()) {
		kpmc_slow_drafts = alloc_percpu(struct kpmc_slow_call);
		if (kpmc_slow_drafts) {
			sees_interrupts = kpmc_interrupts_start();
			return 0;
		}
		kpmc_parts_stop();
	}
	mutex_lock(&kpmc_mutex);
	kpmc_memory_give_back(kpmc_parts_memory());
	mutex_unlock(&kpmc_mutex);
	return kpmc_fail(error, -ENOMEM, "no memory for slow calls (-ENOMEM)");
}

/* Free what keepers share, unless a region still wants some. Needs keepers_mutex. */
static void kpmc_keepers_tidy(void)
{
	const struct kpmc_region *region;
	bool wanted = false;

	mutex_lock(&kpmc_mutex);
	kpmc_for_each_region(region)
		wanted |= !!memchr_inv(region->slowest, 0, sizeof(region->slowest));
	if (!wanted && kpmc_slow_drafts)
		kpmc_memory_give_back(kpmc_parts_memory());
	mutex_unlock(&kpmc_mutex);
	if (wanted || !kpmc_slow_drafts)
		return;

	/* The last of these waits for the spans that may still use a hook or a draft. */
	kpmc_interrupts_stop();
	kpmc_parts_stop();
	free_percpu(kpmc_slow_drafts);
	kpmc_slow_drafts = NULL;
}

static void kpmc_keepers_tidy_later(struct work_struct *work)
{
	mutex_lock(&keepers_mutex);
	kpmc_keepers_tidy();
	mutex_unlock(&keepers_mutex);
}

static DECLARE_WORK(tidy_work, kpmc_keepers_tidy_later);

/* Refuse a command by hand that matches no region, or whose keepers would not all fit. */
static int kpmc_keepers_check(const char *glob, unsigned int nr, struct kpmc_error *error)
{
	struct kpmc_region *region;
	const struct kpmc_row *row;
	bool any = false;
	u64 bytes = 0;

	kpmc_for_each_region(region) {
		if (!kpmc_region_select(region, glob))
			continue;
		any = true;
		kpmc_for_each_row(row, region)
			if (nr && nr != region->slowest[KPMC_BY_HAND])
				bytes += kpmc_keeper_size(nr);
	}
	if (!any)
		return kpmc_fail(error, -ENOENT, "no region matches '%.128s'", glob);
	if (bytes && !kpmc_keepers_fit(bytes))
		return kpmc_fail(error, -ENOSPC,
				 "%.64s: slow calls would take %llu KiB, too near the memory limit; keep fewer",
				 glob, bytes >> 10);
	return 0;
}

static void kpmc_keepers_apply(const char *glob, unsigned int owner, unsigned int nr)
{
	struct kpmc_region *region;
	struct kpmc_row *row;
	bool changed = false;

	kpmc_for_each_region(region) {
		if (region->slowest[owner] == nr || !kpmc_region_select(region, glob))
			continue;
		region->slowest[owner] = nr;
		changed = true;
		kpmc_for_each_row(row, region) {
			kpmc_keeper_destroy(row, kpmc_keepers_find(row, owner));
			kpmc_keeper_create(row, owner);
		}
		cond_resched();
	}
	if (!changed || !nr)
		return;

	synchronize_rcu_expedited();
	kpmc_for_each_region(region)
		if (region->slowest[owner])
			kpmc_for_each_row(row, region)
				kpmc_keepers_announce(row);
}

int kpmc_keepers_set(const char *glob, unsigned int owner, unsigned int nr,
		     struct kpmc_error *error)
{
	int ret;

	mutex_lock(&keepers_mutex);
	ret = nr ? kpmc_keepers_start(error) : 0;

	mutex_lock(&kpmc_mutex);
	if (owner != KPMC_BY_HAND)
		ret = 0;
	else if (!ret)
		ret = kpmc_keepers_check(glob, nr, error);
	if (!ret)
		kpmc_keepers_apply(glob, owner, nr);
	mutex_unlock(&kpmc_mutex);

	kpmc_keepers_tidy();
	mutex_unlock(&keepers_mutex);
	return ret;
}

void kpmc_keepers_forget_module(const struct module *module)
{
	struct kpmc_keeper *keeper;
	struct kpmc_region *region;
	struct kpmc_row *row;

	mutex_lock(&kpmc_mutex);
	kpmc_for_each_region(region)
		kpmc_for_each_row(row, region)
			for (keeper = row->keepers; keeper; keeper = keeper->next)
				kpmc_keeper_forget_module(keeper, module);
	mutex_unlock(&kpmc_mutex);
}

/* The driver does not have a new instance's index yet, so no span can be using its rows. */
static void kpmc_keepers_row_added(struct kpmc_row *row)
{
	unsigned int owner;

	mutex_lock(&kpmc_mutex);
	for (owner = 0; owner < KPMC_NR_OWNERS; owner++)
		if (row->region->slowest[owner] && !kpmc_keepers_find(row, owner))
			kpmc_keeper_create(row, owner);
	mutex_unlock(&kpmc_mutex);
}

static void kpmc_keepers_row_freed(struct kpmc_row *row)
{
	while (row->keepers)
		kpmc_keeper_destroy(row, row->keepers);
}

static void kpmc_keepers_region_freed(struct kpmc_region *region)
{
	if (memchr_inv(region->slowest, 0, sizeof(region->slowest)))
		schedule_work(&tidy_work);
}

/* A session loses nothing by a reset, so its keepers stay as they are. */
static void kpmc_keepers_row_emptied(const struct kpmc_row *row)
{
	struct kpmc_keeper *keeper = kpmc_keepers_find(row, KPMC_BY_HAND);

	if (keeper)
		kpmc_keeper_clear(keeper);
}

static void kpmc_keepers_list_changed(void)
{
	struct kpmc_keeper *keeper;
	struct kpmc_region *region;
	struct kpmc_row *row;

	kpmc_for_each_region(region)
		if (!kpmc_region_is_latency(region))
			kpmc_for_each_row(row, region)
				for (keeper = row->keepers; keeper; keeper = keeper->next)
					kpmc_keeper_clear(keeper);
}

static struct kpmc_listener listener = {
	.list_changed = kpmc_keepers_list_changed,
	.region_freed = kpmc_keepers_region_freed,
	.row_emptied = kpmc_keepers_row_emptied,
	.row_freed = kpmc_keepers_row_freed,
	.row_added = kpmc_keepers_row_added,
};

int kpmc_keepers_init(void)
{
	kpmc_listener_add(&listener);
	return 0;
}

/* Every region has gone by now. */
void kpmc_keepers_exit(void)
{
	flush_work(&tidy_work);
	kpmc_listener_remove(&listener);
}
