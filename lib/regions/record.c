// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "compat.h"
#include "counters/counters.h"
#include "regions/record.h"

static_assert(sizeof(struct kpmc_record) + 2 * sizeof(struct kpmc_histogram) <= SZ_16K);

const char * const kpmc_drop_names[KPMC_NR_DROPS] = {
	[KPMC_DROP_SWITCHED] = "switched",
	[KPMC_DROP_COUNTER_LOST] = "counter_lost",
	[KPMC_DROP_RESTARTED] = "restarted",
	[KPMC_DROP_NESTED] = "nested",
	[KPMC_DROP_INTERRUPTED] = "interrupted",
	[KPMC_DROP_MISSED] = "missed",
};

struct kpmc_record kpmc_no_record __ro_after_init = {
	.stamp = KPMC_STAMP_UNUSUAL | KPMC_PATH_STOPPED,
	.busy = &kpmc_no_record,
};

static u64 last_stamp;

static u64 new_stamp(const struct kpmc_record *record, enum kpmc_path path)
{
	lockdep_assert_held(&kpmc_mutex);
	last_stamp += KPMC_STAMP_STEP;
	if (path == KPMC_PATH_RAW2 && record->sample == 1)
		return last_stamp;
	return last_stamp | KPMC_STAMP_UNUSUAL | path;
}

size_t kpmc_record_size(unsigned int nr_events)
{
	return kmalloc_size_roundup(struct_size(&kpmc_no_record, histogram, nr_events));
}

struct kpmc_record *kpmc_record_alloc(unsigned int nr_events, unsigned int cpu, const char *name)
{
	struct kpmc_record *record;

	record = kvmalloc_node(kpmc_record_size(nr_events), GFP_KERNEL | __GFP_NOWARN,
			       cpu_to_node(cpu));
	if (record)
		*record = (struct kpmc_record) {
			.stamp = kpmc_no_record.stamp,
			.random = get_random_u32(),
			.name = name,
			.nr_events = nr_events,
		};
	return record;
}

void kpmc_record_clear(struct kpmc_record *record, const struct kpmc_options *options)
{
	unsigned int i;

	record->options = *options;
	WRITE_ONCE(record->sample, options->sample);
	record->ops = 0;
	for (i = 0; i < record->nr_events; i++)
		record->stat[i] = (struct kpmc_stat) { .min = U64_MAX };
	memset(record->histogram, 0, flex_array_size(record, histogram, record->nr_events));
	kpmc_record_disown_spans(record);
	for (i = 0; i < KPMC_NR_DROPS; i++)
		local64_set(&record->dropped[i], 0);
}

void kpmc_record_disown_spans(struct kpmc_record *record)
{
	u64 stamp = new_stamp(record, KPMC_PATH_STOPPED);

	WRITE_ONCE(record->since, last_stamp + KPMC_STAMP_STEP);
	WRITE_ONCE(record->stamp, stamp);
}

static enum kpmc_path choose_path(const struct kpmc_set *set, const struct kpmc_options *options)
{
	static const enum kpmc_path raw[__KPMC_MAX_MARKS] = {
		KPMC_PATH_RAW1, KPMC_PATH_RAW2, KPMC_PATH_RAW3, KPMC_PATH_RAW4,
	};

	if (kpmc_options_need_totals(options))
		return KPMC_PATH_TOTALS;
	if (set->nr == 1 && set->clocks)
		return KPMC_PATH_CLOCK;
	if (!set->direct || set->nr_counters != set->nr || set->nr > ARRAY_SIZE(raw))
		return KPMC_PATH_TOTALS;
	return raw[set->nr - 1];
}

void kpmc_record_start(struct kpmc_record *record, const struct kpmc_set *set,
		       const struct kpmc_floors *floors)
{
	unsigned int i;

	record->set = set;
	memcpy(record->counter, set->counter, sizeof(record->counter));
	memcpy(record->lap_floor, floors->lap, sizeof(record->lap_floor));
	for (i = 0; i < record->nr_events; i++)
		record->stat[i].floor = floors->span[i];

	/* Pairs with kpmc_record_stamp(). */
	smp_store_release(&record->stamp, new_stamp(record, choose_path(set, &record->options)));
}

void kpmc_record_stop(struct kpmc_record *record)
{
	WRITE_ONCE(record->stamp, new_stamp(record, KPMC_PATH_STOPPED));
}
