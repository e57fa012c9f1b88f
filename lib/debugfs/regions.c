// SPDX-License-Identifier: GPL-2.0
/*
 * Regions as the user sees them: the table "regions", each row's file of
 * histograms, and the rows of the snapshot. Each printer first
 * adds up a row's per-CPU records in a tally, and then writes that out.
 */
#include <linux/slab.h>

#include "core/calibrate/calibrate.h"
#include "core/events/ratios.h"
#include "core/pmu/counters.h"
#include "core/region/listener.h"
#include "core/region/memory.h"
#include "core/region/registry.h"
#include "core/region/tally.h"
#include "debugfs/feature.h"
#include "debugfs/regions.h"
#include "debugfs/session.h"

#define BAR_WIDTH	40
#define MAX_BARS	24

/* A table with a line for each tally: of a row in "regions", or of a CPU in a row's file. */
struct tally_table {
	struct kpmc_table table;
	const struct kpmc_events *events;
	struct kpmc_ratios ratios;
	bool lacks_ipc;
	struct kpmc_tally *tally;
};

static struct tally_table *kpmc_tally_table_alloc(struct kpmc_text *text,
						  const struct kpmc_events *events)
{
	struct tally_table *t = kzalloc(sizeof(*t), GFP_KERNEL);
	int instructions, cycles;

	if (!t)
		return NULL;
	t->tally = kpmc_tally_alloc();
	if (!t->tally) {
		kfree(t);
		return NULL;
	}

	t->table.text = text;
	t->events = events;
	kpmc_ratios_find(&t->ratios, t->events);
	t->lacks_ipc = events == kpmc_counters_events() &&
		       !kpmc_ratios_find_ipc(events, &instructions, &cycles);
	return t;
}

static void kpmc_tally_table_free(struct tally_table *t)
{
	kvfree(t->tally);
	kfree(t);
}

/* Add the columns, of which the first is @name, and write the two lines of headings. */
static void kpmc_tally_table_start(struct tally_table *t, const char *name, int width)
{
	char title[KPMC_EVENT_NAME_SIZE + sizeof(" per call")];
	struct kpmc_table *table = &t->table;
	unsigned int i, per_op, per_call;

	kpmc_table_add_left(table, name, width);
	kpmc_table_add(table, "calls", 10);
	kpmc_table_add(table, "ops", 10);
	per_op = table->nr_columns;
	for (i = 0; i < t->events->nr; i++)
		kpmc_table_add_fitted(table, kpmc_event_heading(&t->events->event[i]), 10);
	/* People look for the IPC, so its column is there even if it has to say n/a. */
	if (t->lacks_ipc)
		kpmc_table_add(table, "ipc", 6);
	for (i = 0; i < t->ratios.nr; i++)
		kpmc_table_add_fitted(table, t->ratios.ratio[i].name, 6);
	per_call = table->nr_columns;
	kpmc_table_add(table, "p50", 8);
	kpmc_table_add(table, "p99", 8);
	kpmc_table_add(table, "max", 8);
	kpmc_table_add(table, "dropped", 8);

	snprintf(title, sizeof(title), "%s per call", kpmc_event_heading(&t->events->event[0]));
	kpmc_table_banner(table, per_op, t->events->nr, "per op");
	kpmc_table_banner(table, per_call, 3, title);
	kpmc_table_end_line(table);
	kpmc_table_headings(table);
}

/* Write the tally's cells. The caller has written the first cell, and ends the line. */
static void kpmc_tally_table_cells(struct tally_table *t)
{
	const struct kpmc_tally *tally = t->tally;
	const struct kpmc_distribution *d = tally->event;
	bool known = tally->calls && kpmc_tally_has(tally, 0);
	struct kpmc_table *table = &t->table;
	unsigned int i;

	kpmc_table_count(table, true, tally->calls);
	kpmc_table_count(table, true, tally->ops);
	for (i = 0; i < t->events->nr; i++)
		kpmc_table_ratio(table, kpmc_tally_has(tally, i), kpmc_distribution_sum(&d[i]),
				 tally->ops, 1, 1);

	if (t->lacks_ipc)
		kpmc_table_word(table, "n/a");
	for (i = 0; i < t->ratios.nr; i++) {
		const struct kpmc_ratio *r = &t->ratios.ratio[i];
		bool both = kpmc_tally_has(tally, r->num) && kpmc_tally_has(tally, r->den);

		kpmc_table_ratio(table, both, kpmc_distribution_sum(&d[r->num]),
				 kpmc_distribution_sum(&d[r->den]), r->scale, 2);
	}

	kpmc_table_count(table, known, kpmc_distribution_percentile(d, 50));
	kpmc_table_count(table, known, kpmc_distribution_percentile(d, 99));
	kpmc_table_count(table, known, d->max);
	kpmc_table_count(table, true, tally->all_dropped);
}

/* Say how long calls waited, if any did, after the separator @before. */
static void kpmc_off_cpu_show(struct kpmc_text *text, const char *before,
			      const struct kpmc_off_cpu *off_cpu)
{
	if (off_cpu->calls)
		kpmc_text_printf(text, "%soff_cpu %llu calls (mean %llu ns, max %llu ns)", before,
				 off_cpu->calls, __kpmc_ratio(off_cpu->sum, off_cpu->calls, 1),
				 off_cpu->max);
}

static void kpmc_regions_show_line(struct tally_table *t, const struct kpmc_row *row)
{
	const struct kpmc_region *region = row->region;
	struct kpmc_text *text = t->table.text;

	kpmc_table_word(&t->table, row->name);
	kpmc_tally_table_cells(t);
	if (t->tally->bytes && kpmc_tally_has(t->tally, 0)) {
		u64 thousandths = __kpmc_ratio(kpmc_distribution_sum(t->tally->event),
					       t->tally->bytes, 1000);
		u32 fraction = do_div(thousandths, 1000);

		kpmc_text_printf(text, "  %llu.%03u %s/byte", thousandths, fraction,
				 kpmc_event_heading(t->events->event));
	}
	kpmc_off_cpu_show(text, "  ", &t->tally->off_cpu);
	if (kpmc_row_is_by_type(row))
		kpmc_text_printf(text, "  on %s", t->tally->type->name);
	if (!region->enabled)
		kpmc_text_puts(text, "  disabled");
	if (region->options.sample > 1)
		kpmc_text_printf(text, "  1 in %u", region->options.sample);
	if (region->options.clean)
		kpmc_text_puts(text, "  clean");
	if (!region->options.follow && !kpmc_region_is_latency(region))
		kpmc_text_puts(text, "  follow off");
	kpmc_features_call(row_note, text, row);
	kpmc_table_end_line(&t->table);
}

/* A line for each core type that the row has run on. Only an instance may get none. */
static void kpmc_regions_show_row(struct tally_table *t, const struct kpmc_row *row)
{
	const struct kpmc_core_type *type;
	bool shown = false;

	kpmc_for_each_core_type(type) {
		kpmc_tally_type(t->tally, row, type);
		if (t->tally->calls || t->tally->all_dropped) {
			kpmc_regions_show_line(t, row);
			shown = true;
		}
		if (!kpmc_row_is_by_type(row))
			break;
	}
	if (!shown && row->instance < 0) {
		kpmc_tally_type(t->tally, row, kpmc_cores_type(0));
		kpmc_regions_show_line(t, row);
	}
}

/* One table, of the regions that count @events. */
static int kpmc_regions_show_table(struct kpmc_text *text, const struct kpmc_events *events,
				   const char *heading)
{
	struct tally_table *t = kpmc_tally_table_alloc(text, events);
	const struct kpmc_region *region;
	size_t width = strlen(heading);
	const struct kpmc_row *row;

	if (!t)
		return -ENOMEM;

	kpmc_for_each_region(region)
		kpmc_for_each_row(row, region)
			width = max(width, strlen(row->name));

	kpmc_tally_table_start(t, heading, width);
	kpmc_for_each_region(region)
		if (kpmc_region_events(region) == events)
			kpmc_for_each_row(row, region)
				kpmc_regions_show_row(t, row);
	kpmc_tally_table_free(t);
	return 0;
}

/* Latency regions get a second table, so that their time is never under a heading of cycles. */
static int kpmc_regions_show(struct kpmc_text *text)
{
	int ret = kpmc_regions_show_table(text, kpmc_counters_events(), "region");
	const struct kpmc_region *region;

	if (ret)
		return ret;
	kpmc_for_each_region(region) {
		if (kpmc_region_is_latency(region)) {
			kpmc_text_puts(text, "\n");
			return kpmc_regions_show_table(text, kpmc_region_events(region), "latency");
		}
	}
	return 0;
}

/* The calls in @nr neighbouring buckets, which make one bar. */
static u64 kpmc_bar_count(const struct kpmc_distribution *d, unsigned int first, unsigned int nr)
{
	u64 count = 0;

	while (nr--)
		count += d->histogram.count[first + nr];
	return count;
}

/* The number of bars that are not empty, with @group buckets to a bar. */
static unsigned int kpmc_bars_measure(const struct kpmc_distribution *d, unsigned int group,
				      u64 *tallest)
{
	unsigned int bucket, bars = 0;

	*tallest = 0;
	for (bucket = 0; bucket < KPMC_HISTOGRAM_BUCKETS; bucket += group) {
		u64 count = kpmc_bar_count(d, bucket, group);

		*tallest = max(*tallest, count);
		bars += !!count;
	}
	return bars;
}

static void kpmc_bars_show(struct kpmc_text *text, const struct kpmc_distribution *d)
{
	unsigned int bucket, next = 0, group = 1, i;
	u64 tallest;

	/* Join buckets until the bars fit on a screen, or each covers a power of two. */
	while (kpmc_bars_measure(d, group, &tallest) > MAX_BARS && group < KPMC_HISTOGRAM_STEPS)
		group *= 2;

	for (bucket = 0; bucket < KPMC_HISTOGRAM_BUCKETS; bucket += group) {
		u64 count = kpmc_bar_count(d, bucket, group);
		u64 length = max_t(u64, __kpmc_ratio(count, tallest, BAR_WIDTH), 1);

		if (!count)
			continue;
		if (next && next != bucket)
			kpmc_text_printf(text, "%15s\n", ":");
		next = bucket + group;

		kpmc_text_printf(text, "%12llu .. %-12llu %10llu |", kpmc_histogram_low(bucket),
				 kpmc_histogram_high(next - 1), count);
		for (i = 0; i < BAR_WIDTH; i++)
			kpmc_text_puts(text, i < length ? "#" : " ");
		kpmc_text_puts(text, "|\n");
	}
}

static void kpmc_histograms_show_tally(const struct tally_table *t, const struct kpmc_row *row)
{
	const struct kpmc_tally *tally = t->tally;
	struct kpmc_text *text = t->table.text;
	unsigned int i;

	kpmc_text_puts(text, row->name);
	if (kpmc_row_is_by_type(row))
		kpmc_text_printf(text, " on %s", tally->type->name);
	kpmc_text_printf(text, ": %llu calls, %llu ops, %llu dropped", tally->calls, tally->ops,
			 tally->all_dropped);
	kpmc_for_each_drop(i)
		if (tally->dropped[i])
			kpmc_text_printf(text, " (%llu %s)", tally->dropped[i], kpmc_drop_names[i]);
	if (tally->bytes)
		kpmc_text_printf(text, ", %llu bytes", tally->bytes);
	kpmc_off_cpu_show(text, ", ", &tally->off_cpu);
	kpmc_text_puts(text, "\n");

	for (i = 0; i < t->events->nr; i++) {
		const struct kpmc_distribution *d = &tally->event[i];

		kpmc_text_printf(text, "\n%s per call:", kpmc_event_heading(&t->events->event[i]));
		if (!d->calls || !kpmc_tally_has(tally, i)) {
			kpmc_text_puts(text, " n/a\n");
			continue;
		}
		kpmc_text_printf(text, " min %llu, p50 %llu, p99 %llu, max %llu\n", d->min,
				 kpmc_distribution_percentile(d, 50),
				 kpmc_distribution_percentile(d, 99), d->max);
		kpmc_bars_show(text, d);
	}
	kpmc_text_puts(text, "\n");
}

int kpmc_histograms_show(struct kpmc_text *text, const struct kpmc_row *row)
{
	struct tally_table *t = kpmc_tally_table_alloc(text, kpmc_region_events(row->region));
	const struct kpmc_core_type *type;
	unsigned int cpu;

	if (!t)
		return -ENOMEM;

	kpmc_for_each_core_type(type) {
		kpmc_tally_type(t->tally, row, type);
		kpmc_histograms_show_tally(t, row);
		if (!kpmc_row_is_by_type(row))
			break;
	}

	kpmc_tally_table_start(t, "cpu", 5);
	for_each_possible_cpu(cpu) {
		kpmc_tally_cpu(t->tally, row, cpu);
		if (!cpu_online(cpu) && !t->tally->calls && !t->tally->all_dropped)
			continue;
		kpmc_table_count(&t->table, true, cpu);
		kpmc_tally_table_cells(t);
		kpmc_table_end_line(&t->table);
	}
	kpmc_tally_table_free(t);
	return 0;
}

static void kpmc_row_json_event(struct kpmc_json *json, const struct kpmc_row *row,
				const struct kpmc_tally *tally, unsigned int event)
{
	const char *name = tally->events->event[event].name;
	const struct kpmc_distribution *d = &tally->event[event];
	const struct kpmc_costs *c = NULL;
	unsigned int bucket;
	u32 floor = 0;

	/* If every span was lost for want of a counter, the sum is unknown rather than 0. */
	if (!kpmc_tally_has(tally, event) ||
	    (!tally->calls && tally->dropped[KPMC_DROP_COUNTER_LOST]))
		return kpmc_json_null(json, name);

	if (tally->type && !kpmc_region_is_latency(row->region))
		c = kpmc_calibrate_peek(&row->region->options, tally->type);
	if (c)
		floor = c->of[row->stage ? KPMC_FLOOR_LAP : KPMC_FLOOR_END][event];

	kpmc_json_open(json, name, '{');
	kpmc_json_maybe(json, "floor", c, floor);
	kpmc_json_u64(json, "sum", kpmc_distribution_sum(d));
	if (d->peak > kpmc_distribution_sum(d))
		kpmc_json_u64(json, "peak", d->peak);
	kpmc_features_call(row_event, json, row, tally, event);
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

static void kpmc_row_json_figures(struct kpmc_json *json, const struct kpmc_row *row,
				  const struct kpmc_tally *tally)
{
	unsigned int i;

	kpmc_json_u64(json, "calls", tally->calls);
	kpmc_json_u64(json, "ops", tally->ops);
	kpmc_json_u64(json, "bytes", tally->bytes);

	kpmc_json_open(json, "dropped", '{');
	kpmc_for_each_drop(i)
		kpmc_json_u64(json, kpmc_drop_names[i], tally->dropped[i]);
	kpmc_json_close(json, '}');

	kpmc_json_open(json, "off_cpu", '{');
	kpmc_json_u64(json, "calls", tally->off_cpu.calls);
	kpmc_json_u64(json, "sum", tally->off_cpu.sum);
	kpmc_json_u64(json, "max", tally->off_cpu.max);
	kpmc_json_close(json, '}');

	kpmc_json_open(json, "events", '{');
	for (i = 0; i < tally->events->nr; i++)
		kpmc_row_json_event(json, row, tally, i);
	kpmc_json_close(json, '}');

	kpmc_features_call(row_figures, json, row, tally);
}

static void kpmc_row_json_core_types(struct kpmc_json *json, const struct kpmc_row *row,
				     struct kpmc_tally *tally)
{
	const struct kpmc_core_type *type;

	kpmc_json_open(json, "core_types", '[');
	kpmc_for_each_core_type(type) {
		kpmc_tally_type(tally, row, type);
		kpmc_json_open(json, NULL, '{');
		kpmc_json_string(json, "name", type->name);
		kpmc_row_json_figures(json, row, tally);
		kpmc_json_close(json, '}');
	}
	kpmc_json_close(json, ']');
}

static void kpmc_row_json(struct kpmc_json *json, const char *key, const struct kpmc_row *row,
			  struct kpmc_tally *tally)
{
	const struct kpmc_region *region = row->region;

	kpmc_json_open(json, key, '{');
	kpmc_json_string(json, "name", row->name);
	kpmc_json_string(json, "parent", row->stage ? row->whole->name :
					 kpmc_row_is_region(row) ? NULL : region->name);
	kpmc_json_string(json, "instance", row->instance < 0 ? NULL :
					   row->whole->name + strlen(region->name) + 1);
	kpmc_json_string(json, "stage", row->stage ? row->stage->name : NULL);
	kpmc_json_bool(json, "total", kpmc_row_is_total(row));
	kpmc_json_bool(json, "latency", kpmc_region_is_latency(region));
	kpmc_json_bool(json, "enabled", region->enabled);
	kpmc_json_u64(json, "epoch", row->epoch);
	kpmc_json_u64(json, "sample", region->options.sample);
	kpmc_json_bool(json, "clean", region->options.clean);
	kpmc_json_bool(json, "follow", region->options.follow);
	kpmc_json_maybe(json, "tail", region->options.tail, region->options.tail);
	kpmc_features_call(row_settings, json, row);

	kpmc_tally_busiest(tally, row);
	kpmc_row_json_figures(json, row, tally);
	if (kpmc_row_is_by_type(row)) {
		kpmc_json_string(json, "core_type", tally->type->name);
		kpmc_row_json_core_types(json, row, tally);
	}
	kpmc_json_close(json, '}');
}

static int kpmc_regions_snapshot(struct kpmc_json *json)
{
	struct kpmc_tally *tally = kpmc_tally_alloc();
	const struct kpmc_region *region;
	const struct kpmc_row *row;

	if (!tally)
		return -ENOMEM;

	kpmc_json_open(json, "regions", '[');
	kpmc_for_each_region(region)
		kpmc_for_each_row(row, region)
			kpmc_row_json(json, NULL, row, tally);
	kpmc_json_close(json, ']');
	kvfree(tally);
	return 0;
}

/* Give each session the last figures of @row, which it would otherwise never see. */
static void kpmc_regions_row_ending(const struct kpmc_row *row)
{
	struct kpmc_text item;
	struct kpmc_json json = { .text = &item };
	struct kpmc_tally *tally;

	if (!kpmc_session_owners() || !kpmc_row_is_used(row))
		return;

	kpmc_text_init(&item);
	tally = kpmc_tally_alloc();
	if (tally) {
		tally->own_part = true;
		kpmc_json_open(&json, NULL, '{');
		kpmc_row_json(&json, "row", row, tally);
		kpmc_json_close(&json, '}');
	} else {
		item.error = -ENOMEM;
	}
	kpmc_session_tell(kpmc_session_owners(), &item);
	kpmc_text_clear(&item);
	kvfree(tally);
}

static struct kpmc_listener listener = { .row_ending = kpmc_regions_row_ending };

static int kpmc_regions_init(void)
{
	kpmc_listener_add(&listener);
	return 0;
}

static void kpmc_regions_exit(void)
{
	kpmc_listener_remove(&listener);
}

const struct kpmc_feature kpmc_regions_feature = {
	.init = kpmc_regions_init,
	.exit = kpmc_regions_exit,
	.files = (const struct kpmc_file[]) { { "regions", kpmc_regions_show }, {} },
	.snapshot = kpmc_regions_snapshot,
	.module_coming = kpmc_registry_add_module,
	.module_going = kpmc_registry_remove_module,
};
