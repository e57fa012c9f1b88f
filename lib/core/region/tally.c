// SPDX-License-Identifier: GPL-2.0
/*
 * Reading what was recorded. Each CPU writes its own records and never waits, so a
 * reader copies them one by one and adds the copies up. The files in debugfs and
 * the functions that give results to a driver all come through here.
 */
#include <kpmc/kpmc.h>
#include <linux/slab.h>

#include "core/events/ratios.h"
#include "core/pmu/counters.h"
#include "core/region/listener.h"
#include "core/region/memory.h"
#include "core/region/tally.h"

/*
 * Writers pay for no barrier and never wait, so a reader can only try. Failing
 * that, the figures are of moments a few calls apart.
 */
#define COPY_TRIES 64

struct kpmc_tally *kpmc_tally_alloc(void)
{
	return kvzalloc(sizeof(struct kpmc_tally), GFP_KERNEL | __GFP_NOWARN);
}

static void kpmc_tally_copy_event(struct kpmc_distribution *d, struct kpmc_record *record,
				  unsigned int event)
{
	s64 min = READ_ONCE(record->event[event].min);
	s64 max = READ_ONCE(record->event[event].max);
	s64 *peak = &kpmc_record_peaks(record)[event];
	unsigned int bucket;

	kpmc_distribution_clear(d);
	d->sum = READ_ONCE(record->event[event].sum);
	if (min > max)
		return;

	*peak = max(*peak, d->sum);
	d->peak = *peak;
	d->min = max_t(s64, min, 0);
	d->max = max_t(s64, max, 0);
	for (bucket = kpmc_histogram_bucket(d->min); bucket <= kpmc_histogram_bucket(d->max);
	     bucket++) {
		d->histogram.count[bucket] = kpmc_record_count(record, event, bucket);
		d->calls += d->histogram.count[bucket];
	}

	/* Calls that read less than the floor count as 0. */
	for (bucket = KPMC_HISTOGRAM_BUCKETS; !d->min && bucket < ARRAY_SIZE(d->histogram.count);
	     bucket++) {
		u64 below = kpmc_record_count(record, event, bucket);

		d->histogram.count[0] += below;
		d->calls += below;
	}
}

/* A call that came in between changed a sum or the operations, or is in only some histograms. */
static bool kpmc_tally_is_current(const struct kpmc_distribution *copy, u64 ops,
				  const struct kpmc_record *record)
{
	unsigned int i;

	/* After the copy, and the flag before the rest. */
	smp_rmb();
	if (smp_load_acquire(&record->busy))	/* see above */
		return false;

	for (i = 0; i < record->nr_events; i++)
		if (copy[i].calls != copy[0].calls ||
		    copy[i].sum != READ_ONCE(record->event[i].sum))
			return false;
	return ops == READ_ONCE(record->ops);
}

/* Returns the operations that go with the copy, and sets the waits that do. */
static u64 kpmc_tally_copy_record(struct kpmc_distribution *copy, struct kpmc_off_cpu *off_cpu,
				  struct kpmc_record *record)
{
	unsigned int i, tries = COPY_TRIES;
	bool idle;
	u64 ops;

	for (;;) {
		/* Before the copy. */
		idle = !smp_load_acquire(&record->busy);
		ops = READ_ONCE(record->ops);
		for (i = 0; i < record->nr_events; i++)
			kpmc_tally_copy_event(&copy[i], record, i);
		/* A call that changes this meanwhile is noticed below. */
		*off_cpu = data_race(record->off_cpu);

		if ((idle && kpmc_tally_is_current(copy, ops, record)) || !--tries)
			return ops;
		cpu_relax();
	}
}

static void kpmc_tally_begin(struct kpmc_tally *tally, const struct kpmc_row *row,
			     const struct kpmc_core_type *type)
{
	const struct kpmc_events *events = kpmc_region_events(row->region);
	unsigned int i;

	lockdep_assert_held(&kpmc_mutex);
	if (row->region->has_records)
		kpmc_listeners_tell(region_reading, row->region);
	memset(tally, 0, offsetof(struct kpmc_tally, event));
	tally->type = type;
	tally->events = events;
	for (i = 0; i < events->nr; i++) {
		kpmc_distribution_clear(&tally->event[i]);
		if (type && !kpmc_cores_have_event(type, &events->event[i]))
			tally->unmeasured |= BIT(i);
	}
}

static void kpmc_tally_add_record(struct kpmc_tally *tally, const struct kpmc_row *row,
				  unsigned int cpu)
{
	struct kpmc_off_cpu off_cpu;
	struct kpmc_record *record;
	unsigned long lost;
	unsigned int i;

	if (!row->region->has_records || !row->slot)
		return;

	lost = READ_ONCE(per_cpu_ptr(row->slot, cpu)->lost);
	tally->dropped[KPMC_DROP_COUNTER_LOST] += lost;
	tally->all_dropped += lost;
	record = kpmc_row_record(row, cpu);
	if (!record)
		return;

	kpmc_for_each_drop(i) {
		u64 dropped = local64_read(&record->dropped[i]);

		tally->dropped[i] += dropped;
		tally->all_dropped += dropped;
	}
	if (!kpmc_record_has_calls(record))
		return;

	tally->ops += kpmc_tally_copy_record(tally->copy, &off_cpu, record);
	tally->off_cpu.calls += off_cpu.calls;
	tally->off_cpu.sum += off_cpu.sum;
	tally->off_cpu.max = max(tally->off_cpu.max, off_cpu.max);
	tally->bytes += local64_read(&record->bytes);
	tally->calls += tally->copy[0].calls;
	for (i = 0; i < record->nr_events; i++)
		if (!kpmc_distribution_merge(&tally->event[i], &tally->copy[i]))
			tally->unmeasured |= BIT(i);
}

static void kpmc_tally_add_row(struct kpmc_tally *tally, const struct kpmc_row *row,
			       unsigned int cpu)
{
	const struct kpmc_row *part;

	if (!kpmc_row_is_total(row) || tally->own_part)
		return kpmc_tally_add_record(tally, row, cpu);

	kpmc_for_each_row(part, row->region)
		if (kpmc_row_is_part(part, row))
			kpmc_tally_add_record(tally, part, cpu);
}

void kpmc_tally_cpu(struct kpmc_tally *tally, const struct kpmc_row *row, unsigned int cpu)
{
	kpmc_tally_begin(tally, row, kpmc_cores_type_of(cpu));
	kpmc_tally_add_row(tally, row, cpu);
}

void kpmc_tally_type(struct kpmc_tally *tally, const struct kpmc_row *row,
		     const struct kpmc_core_type *type)
{
	unsigned int cpu;

	kpmc_tally_begin(tally, row, type);
	/* A CPU of no known type has never counted, but its drops have to show somewhere. */
	for_each_possible_cpu(cpu)
		if ((kpmc_cores_type_of(cpu) ?: kpmc_cores_type(0)) == type ||
		    kpmc_region_is_latency(row->region))
			kpmc_tally_add_row(tally, row, cpu);
}

void kpmc_tally_busiest(struct kpmc_tally *tally, const struct kpmc_row *row)
{
	const struct kpmc_core_type *type, *busiest = kpmc_cores_type(0);
	u64 most = 0;

	if (kpmc_row_is_by_type(row)) {
		kpmc_for_each_core_type(type) {
			kpmc_tally_type(tally, row, type);
			/* A row that has only drops must show them, on whichever type. */
			if (tally->calls > most || (!most && tally->all_dropped)) {
				most = tally->calls;
				busiest = type;
			}
		}
	}
	kpmc_tally_type(tally, row, busiest);
}

static int kpmc_tally_span_value(const struct kpmc_span *span, const char *event, u64 *value)
{
	const struct kpmc_events *events = kpmc_counters_events();
	int i;

	/* While a record is started, the event list cannot change. */
	if (kpmc_record_live(kpmc_record_here(span->slot)) != span->generation)
		return -ENODATA;

	i = kpmc_events_find(events, event);
	if (i < 0 || !kpmc_cores_have_event(span->history.core_type, &events->event[i]))
		return -ENOENT;
	*value = max_t(s64, span->net[i], 0);
	return 0;
}

int kpmc_span_value(const struct kpmc_span *span, const char *event, u64 *value)
{
	int ret;

	if (!span->slot || span->shape < KPMC_SHAPE_RECORDED)
		return -ENODATA;

	preempt_disable();
	ret = kpmc_tally_span_value(span, event, value);
	preempt_enable();
	return ret;
}

static int kpmc_tally_summarize(struct kpmc_tally *tally, const char *name, const char *event,
				struct kpmc_summary *summary)
{
	const struct kpmc_row *row = kpmc_row_find(name);
	const struct kpmc_distribution *d;
	int instructions, cycles, i;

	if (!row)
		return -ENOENT;
	kpmc_tally_busiest(tally, row);
	i = kpmc_events_find(tally->events, event);
	if (i < 0 || !kpmc_tally_has(tally, i))
		return -ENOENT;

	d = &tally->event[i];
	*summary = (struct kpmc_summary) {
		.calls = tally->calls,
		.ops = tally->ops,
		.dropped = tally->all_dropped,
		.sum = kpmc_distribution_sum(d),
		.min = d->min,
		.p50 = kpmc_distribution_percentile(d, 50),
		.p99 = kpmc_distribution_percentile(d, 99),
		.max = d->max,
		.bytes = tally->bytes,
	};
	if (kpmc_ratios_find_ipc(tally->events, &instructions, &cycles))
		summary->ipc = kpmc_ipc(kpmc_distribution_sum(&tally->event[instructions]),
					kpmc_distribution_sum(&tally->event[cycles]));
	return 0;
}

int kpmc_summarize(const char *row, const char *event, struct kpmc_summary *summary)
{
	struct kpmc_tally *tally = kpmc_tally_alloc();
	int ret;

	if (!tally)
		return -ENOMEM;

	mutex_lock(&kpmc_mutex);
	ret = kpmc_tally_summarize(tally, row, event, summary);
	mutex_unlock(&kpmc_mutex);
	kvfree(tally);
	return ret;
}
