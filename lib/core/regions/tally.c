// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "core/counters/counters.h"
#include "core/regions/memory.h"
#include "core/regions/tally.h"

/*
 * Writers pay for no barrier and never wait, so a reader can only try. Failing
 * that, the figures are of moments a few calls apart.
 */
#define COPY_TRIES 64

struct kpmc_tally *kpmc_tally_alloc(void)
{
	return kvzalloc(sizeof(struct kpmc_tally), GFP_KERNEL | __GFP_NOWARN);
}

static void copy_event(struct kpmc_distribution *d, struct kpmc_record *record, unsigned int event)
{
	const u64 *count = kpmc_record_histograms(record)[event].count;
	s64 min = READ_ONCE(kpmc_stat(record, range, event).min);
	s64 max = READ_ONCE(kpmc_stat(record, range, event).max);
	unsigned int bucket;

	kpmc_distribution_clear(d);
	d->sum = READ_ONCE(kpmc_stat(record, sum, event));
	if (min > max)
		return;

	d->min = max_t(s64, min, 0);
	d->max = max_t(s64, max, 0);
	for (bucket = kpmc_histogram_bucket(d->min); bucket <= kpmc_histogram_bucket(d->max);
	     bucket++) {
		d->histogram.count[bucket] = READ_ONCE(count[bucket]);
		d->calls += d->histogram.count[bucket];
	}

	/* Calls that read less than the floor count as 0. */
	for (bucket = KPMC_HISTOGRAM_BUCKETS; !d->min && bucket < ARRAY_SIZE(d->histogram.count);
	     bucket++) {
		u64 below = READ_ONCE(count[bucket]);

		d->histogram.count[0] += below;
		d->calls += below;
	}
}

/* A call that came in between changed a sum or the operations, or is in only some histograms. */
static bool is_current(const struct kpmc_distribution *copy, u64 ops,
		       const struct kpmc_record *record)
{
	unsigned int i;

	/* After the copy, and the flag before the rest. */
	smp_rmb();
	if (smp_load_acquire(&record->busy))	/* see above */
		return false;

	for (i = 0; i < record->nr_events; i++)
		if (copy[i].calls != copy[0].calls ||
		    copy[i].sum != READ_ONCE(kpmc_stat(record, sum, i)))
			return false;
	return ops == READ_ONCE(record->ops);
}

/* Returns the operations that go with the copy. */
static u64 copy_record(struct kpmc_distribution *copy, struct kpmc_record *record)
{
	unsigned int i, tries = COPY_TRIES;
	bool idle;
	u64 ops;

	for (;;) {
		/* Before the copy. */
		idle = !smp_load_acquire(&record->busy);
		ops = READ_ONCE(record->ops);
		for (i = 0; i < record->nr_events; i++)
			copy_event(&copy[i], record, i);

		if ((idle && is_current(copy, ops, record)) || !--tries)
			return ops;
		cpu_relax();
	}
}

static void begin(struct kpmc_tally *tally, const struct kpmc_core_type *type)
{
	const struct kpmc_events *events = kpmc_counters_events();
	unsigned int i;

	lockdep_assert_held(&kpmc_mutex);
	memset(tally, 0, offsetof(struct kpmc_tally, event));
	tally->type = type;
	for (i = 0; i < events->nr; i++) {
		kpmc_distribution_clear(&tally->event[i]);
		if (type && !kpmc_cores_have_event(type, &events->event[i]))
			tally->unmeasured |= BIT(i);
	}
}

static void add(struct kpmc_tally *tally, const struct kpmc_row *row, unsigned int cpu)
{
	struct kpmc_record *record;
	unsigned int i;

	if (!row->region->has_records)
		return;
	kpmc_options_collect(&row->region->options);
	record = kpmc_row_record(row, cpu);

	tally->ops += copy_record(tally->copy, record);
	tally->calls += tally->copy[0].calls;
	for (i = 0; i < record->nr_events; i++)
		if (!kpmc_distribution_merge(&tally->event[i], &tally->copy[i]))
			tally->unmeasured |= BIT(i);

	kpmc_for_each_drop(i) {
		u64 dropped = local64_read(&record->dropped[i]);

		tally->dropped[i] += dropped;
		tally->all_dropped += dropped;
	}
}

void kpmc_tally_cpu(struct kpmc_tally *tally, const struct kpmc_row *row, unsigned int cpu)
{
	begin(tally, kpmc_cores_type_of(cpu));
	add(tally, row, cpu);
}

void kpmc_tally_type(struct kpmc_tally *tally, const struct kpmc_row *row,
		     const struct kpmc_core_type *type)
{
	unsigned int cpu;

	begin(tally, type);
	/* A CPU of no known type has never counted, but its drops have to show somewhere. */
	for_each_possible_cpu(cpu)
		if ((kpmc_cores_type_of(cpu) ?: kpmc_cores_type(0)) == type)
			add(tally, row, cpu);
}

void kpmc_tally_busiest(struct kpmc_tally *tally, const struct kpmc_row *row)
{
	const struct kpmc_core_type *type, *busiest = kpmc_cores_type(0);
	u64 most = 0;

	if (kpmc_cores_are_mixed()) {
		kpmc_for_each_core_type(type) {
			kpmc_tally_type(tally, row, type);
			if (tally->calls > most) {
				most = tally->calls;
				busiest = type;
			}
		}
	}
	kpmc_tally_type(tally, row, busiest);
}
