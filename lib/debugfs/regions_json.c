// SPDX-License-Identifier: GPL-2.0
/*
 * The "regions" of the snapshot.
 */
#include <linux/slab.h>

#include "core/counters/counters.h"
#include "core/regions/floor.h"
#include "core/regions/tally.h"
#include "debugfs/regions.h"

static void add_event(struct kpmc_json *json, const struct kpmc_row *row,
		      const struct kpmc_tally *tally, unsigned int event)
{
	const char *name = kpmc_counters_events()->event[event].name;
	const struct kpmc_distribution *d = &tally->event[event];
	const struct kpmc_calibration *c = NULL;
	unsigned int bucket;
	u32 floor = 0;

	/* With no calls and no way to make any, a sum of 0 would claim too much. */
	if (!kpmc_tally_has(tally, event) ||
	    (!tally->calls && tally->dropped[KPMC_DROP_COUNTER_LOST]))
		return kpmc_json_null(json, name);

	if (tally->type)
		c = kpmc_floor_peek(&row->region->options, tally->type);
	if (c)
		floor = c->costs.of[row->stage ? KPMC_FLOOR_LAP : KPMC_FLOOR_END][event];

	kpmc_json_open(json, name, '{');
	kpmc_json_maybe(json, "floor", c, floor);
	kpmc_json_u64(json, "sum", kpmc_distribution_sum(d));
	kpmc_json_maybe(json, "min", d->calls, d->min);
	kpmc_json_maybe(json, "p50", d->calls, kpmc_distribution_percentile(d, 50));
	kpmc_json_maybe(json, "p99", d->calls, kpmc_distribution_percentile(d, 99));
	kpmc_json_maybe(json, "max", d->calls, d->max);

	kpmc_json_open(json, "buckets", '[');
	kpmc_for_each_bucket(bucket, d)
		if (d->histogram.count[bucket])
			kpmc_json_raw(json, NULL, "[%llu, %llu, %llu]", kpmc_histogram_low(bucket),
				      kpmc_histogram_high(bucket), d->histogram.count[bucket]);
	kpmc_json_close(json, ']');
	kpmc_json_close(json, '}');
}

static void add_figures(struct kpmc_json *json, const struct kpmc_row *row,
			const struct kpmc_tally *tally)
{
	unsigned int i;

	kpmc_json_u64(json, "calls", tally->calls);
	kpmc_json_u64(json, "ops", tally->ops);

	kpmc_json_open(json, "dropped", '{');
	kpmc_for_each_drop(i)
		kpmc_json_u64(json, kpmc_drop_names[i], tally->dropped[i]);
	kpmc_json_close(json, '}');

	kpmc_json_open(json, "events", '{');
	for (i = 0; i < kpmc_counters_events()->nr; i++)
		add_event(json, row, tally, i);
	kpmc_json_close(json, '}');
}

static void add_core_types(struct kpmc_json *json, const struct kpmc_row *row,
			   struct kpmc_tally *tally)
{
	const struct kpmc_core_type *type;

	kpmc_json_open(json, "core_types", '[');
	kpmc_for_each_core_type(type) {
		kpmc_tally_type(tally, row, type);
		kpmc_json_open(json, NULL, '{');
		kpmc_json_string(json, "name", type->name);
		add_figures(json, row, tally);
		kpmc_json_close(json, '}');
	}
	kpmc_json_close(json, ']');
}

static void add_row(struct kpmc_json *json, const struct kpmc_row *row, struct kpmc_tally *tally)
{
	const struct kpmc_region *region = row->region;

	kpmc_json_open(json, NULL, '{');
	kpmc_json_string(json, "name", row->name);
	kpmc_json_string(json, "parent", kpmc_row_is_region(row) ? NULL : region->name);
	kpmc_json_bool(json, "enabled", region->enabled);
	kpmc_json_u64(json, "epoch", row->epoch);
	kpmc_json_u64(json, "sample", region->options.sample);
	kpmc_json_bool(json, "clean", region->options.clean);
	kpmc_json_bool(json, "follow", region->options.source);
	kpmc_json_maybe(json, "tail", region->options.tail, region->options.tail);

	kpmc_tally_busiest(tally, row);
	add_figures(json, row, tally);
	if (kpmc_cores_are_mixed()) {
		kpmc_json_string(json, "core_type", tally->type->name);
		add_core_types(json, row, tally);
	}
	kpmc_json_close(json, '}');
}

int kpmc_snapshot_regions(struct kpmc_json *json)
{
	struct kpmc_tally *tally = kpmc_tally_alloc();
	const struct kpmc_region *region;
	const struct kpmc_row *row;

	if (!tally)
		return -ENOMEM;

	kpmc_json_open(json, "regions", '[');
	kpmc_for_each_region(region) {
		/* seq_file will come again with twice the room. */
		if (seq_has_overflowed(json->m))
			break;
		kpmc_for_each_row(row, region)
			add_row(json, row, tally);
		cond_resched();
	}
	kpmc_json_close(json, ']');
	kvfree(tally);
	return 0;
}
