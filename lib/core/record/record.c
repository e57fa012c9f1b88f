// SPDX-License-Identifier: GPL-2.0
/*
 * Making, emptying, starting and stopping a record. record.h has what spans do
 * with one.
 */
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "core/record/record.h"

#define RECORD_SIZE(nr_events)					\
	(offsetof(struct kpmc_record, event) + (nr_events) *	\
	 (sizeof(struct kpmc_record_event) + sizeof(struct kpmc_short_histogram) + sizeof(s64)))

static_assert(RECORD_SIZE(2) <= SZ_8K);

const char * const kpmc_drop_names[KPMC_NR_DROPS] = {
	[KPMC_DROP_SWITCHED] = "switched",
	[KPMC_DROP_COUNTER_LOST] = "counter_lost",
	[KPMC_DROP_RESTARTED] = "restarted",
	[KPMC_DROP_NESTED] = "nested",
	[KPMC_DROP_INTERRUPTED] = "interrupted",
	[KPMC_DROP_MISSED] = "missed",
	[KPMC_DROP_TOO_LONG] = "too_long",
	[KPMC_DROP_MISUSED] = "misused",
};

const struct kpmc_costs kpmc_no_costs;

struct kpmc_record kpmc_no_record __ro_after_init = {
	.costs = &kpmc_no_costs,
	.busy = &kpmc_no_record,
};

size_t kpmc_record_size(unsigned int nr_events)
{
	return kmalloc_size_roundup(RECORD_SIZE(nr_events));
}

struct kpmc_record *kpmc_record_alloc(unsigned int nr_events, unsigned int cpu)
{
	struct kpmc_record *record;

	record = kvmalloc_node(kpmc_record_size(nr_events), KPMC_GFP, cpu_to_node(cpu));
	if (!record)
		return NULL;

	memset(record, 0, sizeof(*record));
	record->costs = &kpmc_no_costs;
	record->random = get_random_u32();
	record->nr_events = nr_events;
	kpmc_record_clear(record);
	return record;
}

void kpmc_record_clear(struct kpmc_record *record)
{
	unsigned int i, nr = record->nr_events;

	record->ops = 0;
	record->limit = S64_MIN;
	record->off_cpu = (struct kpmc_off_cpu) {};
	local64_set(&record->bytes, 0);
	for (i = 0; i < nr; i++)
		record->event[i] = (struct kpmc_record_event) { .min = S64_MAX, .max = S64_MIN };
	memset(kpmc_record_histograms(record, nr), 0, nr * sizeof(struct kpmc_short_histogram));
	memset(kpmc_record_peaks(record), 0, nr * sizeof(s64));
	for (i = 0; i < KPMC_NR_DROPS; i++)
		local64_set(&record->dropped[i], 0);
}

enum kpmc_shape kpmc_record_shape(const struct kpmc_set *set)
{
	if (set->nr_counters && !set->direct)
		return KPMC_SHAPE_DRIVER;
	if (set->tick_scale)
		return KPMC_SHAPE_TICKS;
	if (set->nr_counters != set->nr || set->nr > 4)
		return KPMC_SHAPE_ANY;
	if (set->nr == 2 && set->steady == GENMASK(1, 0) &&
	    !static_key_enabled(&__kpmc_read_relaxed))
		return KPMC_SHAPE_DEFAULT;
	return KPMC_SHAPE_ONE + set->nr - 1;
}

void kpmc_record_set_filter(struct kpmc_record *record, const struct kpmc_filter *filter)
{
	/* Spans ask the filter even now, and depend on this pointer for its contents. */
	smp_store_release(&record->options.filter, filter);
	WRITE_ONCE(record->selective, filter);
}

void kpmc_record_start(struct kpmc_record *record, u32 generation,
		       const struct kpmc_options *options, const struct kpmc_set *set,
		       const struct kpmc_costs *costs)
{
	kpmc_record_set_filter(record, options->filter);
	record->options.sample = options->sample;
	record->options.clean = options->clean;
	record->options.follow = options->follow;
	record->options.tail = options->tail ? options->tail : S64_MAX;
	/* The first call on a row's record finds out what its threshold is. */
	kpmc_record_set_threshold(record, record->keepers ? S64_MIN : record->options.tail);
	WRITE_ONCE(record->selective, options->filter || options->sample > 1);
	record->skip = 0;

	record->set = set;
	record->shape = set ? kpmc_record_shape(set) : KPMC_SHAPE_LATENCY;
	record->costs = costs;
	record->since_ns = set ? 0 : ktime_get_mono_fast_ns();
	WRITE_ONCE(record->generation, generation);
	/* Pairs with kpmc_record_live(). */
	smp_store_release(&record->live, generation);
	if (record->shape == KPMC_SHAPE_DEFAULT && !record->selective && !options->clean)
		smp_store_release(&record->plain, generation);	/* pairs with __kpmc_begin() */
}

void kpmc_record_stop(struct kpmc_record *record, u32 generation)
{
	WRITE_ONCE(record->generation, generation);
	WRITE_ONCE(record->plain, 0);
	WRITE_ONCE(record->live, 0);
}
