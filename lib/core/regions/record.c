// SPDX-License-Identifier: GPL-2.0
/*
 * Making, emptying, starting and stopping a record. record.h has what spans do
 * with one.
 */
#include <linux/bitfield.h>
#include <linux/random.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "core/compat.h"
#include "core/counters/counters.h"
#include "core/regions/record.h"

#define RECORD_SIZE(nr_events) KPMC_HISTOGRAM_AT(nr_events, nr_events)

static_assert(RECORD_SIZE(2) <= SZ_8K);

DEFINE_PER_CPU(u64, kpmc_overhead[KPMC_OVERHEAD_WORDS]) ____cacheline_aligned;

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

struct kpmc_record kpmc_no_record __ro_after_init = {
	.busy = &kpmc_no_record,
};

static u64 last_stamp;

/* A stopped record asks its gate too, so that the calls which that leaves out are no drops. */
static u64 new_stamp(const struct kpmc_record *record)
{
	lockdep_assert_held(&kpmc_mutex);
	last_stamp += KPMC_STAMP_STEP;
	return last_stamp | (record->options.gate ? KPMC_STAMP_DIVERTED | KPMC_STAMP_GATED : 0);
}

size_t kpmc_record_size(unsigned int nr_events)
{
	return kmalloc_size_roundup(RECORD_SIZE(nr_events));
}

struct kpmc_record *kpmc_record_alloc(unsigned int nr_events, unsigned int cpu, const char *name)
{
	struct kpmc_record *record;

	record = kvmalloc_node(kpmc_record_size(nr_events), KPMC_GFP, cpu_to_node(cpu));
	if (record)
		*record = (struct kpmc_record) {
			.random = get_random_u32(),
			.name = name,
			.nr_events = nr_events,
			.cpu_overhead = per_cpu_ptr(&kpmc_overhead[0], cpu),
		};
	return record;
}

void kpmc_record_set_options(struct kpmc_record *record, const struct kpmc_options *options)
{
	struct kpmc_options others = *options;

	others.gate = record->options.gate;
	record->options = others;
	/* Spans ask the gate even while the record is stopped, and depend on this pointer. */
	smp_store_release(&record->options.gate, options->gate);
}

void kpmc_record_clear(struct kpmc_record *record, const struct kpmc_options *options)
{
	unsigned int i;

	kpmc_record_set_options(record, options);
	record->ops = 0;
	local64_set(&record->bytes, 0);
	for (i = 0; i < record->nr_events; i++) {
		kpmc_stat(record, sum, i) = 0;
		kpmc_stat(record, range, i).min = S64_MAX;
		kpmc_stat(record, range, i).max = S64_MIN;
	}
	memset(kpmc_record_histograms(record), 0,
	       record->nr_events * sizeof(struct kpmc_short_histogram));
	kpmc_record_disown_spans(record);
	for (i = 0; i < KPMC_NR_DROPS; i++)
		local64_set(&record->dropped[i], 0);
}

void kpmc_record_disown_spans(struct kpmc_record *record)
{
	u64 stamp = new_stamp(record);

	WRITE_ONCE(record->since, last_stamp + KPMC_STAMP_STEP);
	WRITE_ONCE(record->stamp, stamp);
}

static bool needs_checks(const struct kpmc_set *set, const struct kpmc_options *options)
{
	return options->clean || options->tail || (set->nr_counters && !set->steady);
}

enum kpmc_path kpmc_record_path(const struct kpmc_set *set, const struct kpmc_options *options)
{
	if (options->source || (set->nr_counters && !set->direct))
		return KPMC_PATH_TOTALS;
	if (kpmc_set_is_clock(set))
		return set->tick_scale ? KPMC_PATH_TICKS : KPMC_PATH_KTIME;
	if (set->nr_counters != set->nr || set->nr > KPMC_MAX_FAST_EVENTS)
		return KPMC_PATH_MARKS;
	if (set->nr == 2 && set->steady == GENMASK(1, 0) && !needs_checks(set, options) &&
	    !static_key_enabled(&__kpmc_read_relaxed))
		return KPMC_PATH_DEFAULT;
	return KPMC_PATH_RAW1 + set->nr - 1;
}

static u64 stamp_bits(const struct kpmc_set *set, const struct kpmc_options *options)
{
	enum kpmc_path path = kpmc_record_path(set, options);
	u64 bits = BIT_ULL(path) | FIELD_PREP(KPMC_STAMP_COUNTERS, set->nr_counters);

	if (options->sample > 1)
		bits |= KPMC_STAMP_DIVERTED;
	else if (path == KPMC_PATH_DEFAULT && !options->gate)
		bits |= KPMC_STAMP_USUAL;
	if (needs_checks(set, options))
		bits |= KPMC_STAMP_CHECKED;
	if (set->clocks)
		bits |= KPMC_STAMP_TIMED;
	return bits;
}

void kpmc_record_start(struct kpmc_record *record, const struct kpmc_set *set,
		       const struct kpmc_costs *costs)
{
	unsigned int i, cost;

	record->set = set;
	record->tick_scale = set->tick_scale;
	for (i = 0; i < set->nr_counters; i++)
		kpmc_stat(record, counter, i) = set->counter[i];
	for (i = 0; i < record->nr_events; i += 2)
		for (cost = 0; cost < KPMC_NR_COSTS; cost++)
			record->pair[i / 2].cost[cost] = kpmc_overhead_pack(&costs->of[cost][i]);

	/* Pairs with kpmc_record_stamp(). */
	smp_store_release(&record->stamp, new_stamp(record) | stamp_bits(set, &record->options));
}

void kpmc_record_start_latency(struct kpmc_record *record)
{
	u64 bits = KPMC_STAMP_LATENCY | (record->options.sample > 1 ? KPMC_STAMP_DIVERTED : 0);

	record->since_ns = ktime_get_mono_fast_ns();
	/* Pairs with kpmc_record_stamp(). */
	smp_store_release(&record->stamp, new_stamp(record) | bits);
}

void kpmc_record_stop(struct kpmc_record *record)
{
	WRITE_ONCE(record->stamp, new_stamp(record));
}
