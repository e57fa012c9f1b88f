// SPDX-License-Identifier: GPL-2.0
/*
 * The commands for regions.
 */
#include <linux/slab.h>

#include "core/counters/counters.h"
#include "core/events/ratios.h"
#include "core/regions/floor.h"
#include "core/regions/registry.h"
#include "core/regions/state.h"
#include "core/regions/tally.h"
#include "debugfs/debugfs.h"
#include "debugfs/writers.h"
#include "feature.h"

#define COUNT_WIDTH	10
#define PER_OP_WIDTH	10
#define RATIO_WIDTH	6
#define CALL_WIDTH	8

#define BAR_WIDTH	40
#define MAX_BARS	24

struct table {
	struct seq_file *m;
	const struct kpmc_events *events;
	struct kpmc_ratios ratios;
	struct kpmc_tally *tally;
	int name_width;
};

static struct table *open_table(struct seq_file *m)
{
	struct table *t = kzalloc(sizeof(*t), GFP_KERNEL);

	if (!t)
		return NULL;
	t->tally = kpmc_tally_alloc();
	if (!t->tally) {
		kfree(t);
		return NULL;
	}

	mutex_lock(&kpmc_mutex);
	t->m = m;
	t->events = kpmc_counters_events();
	kpmc_ratios_find(&t->ratios, t->events);
	return t;
}

static void close_table(struct table *t)
{
	mutex_unlock(&kpmc_mutex);
	kvfree(t->tally);
	kfree(t);
}

static int event_width(const struct table *t, unsigned int i)
{
	return kpmc_text_width(kpmc_text_label(&t->events->event[i]), PER_OP_WIDTH);
}

static int ratio_width(const struct table *t, unsigned int i)
{
	return kpmc_text_width(t->ratios.ratio[i].name, RATIO_WIDTH);
}

/* People look for the IPC, so its column is there even if it has to say n/a. */
static bool lacks_ipc(const struct table *t)
{
	int instructions, cycles;

	return !kpmc_ratios_find_ipc(t->events, &instructions, &cycles);
}

static void show_banner(struct seq_file *m, int width, const char *first, const char *second)
{
	int dashes = width - 3 - (int)(strlen(first) + strlen(second)), i;

	seq_putc(m, ' ');
	for (i = 0; i < dashes / 2; i++)
		seq_putc(m, '-');
	seq_printf(m, " %s%s ", first, second);
	for (; i < dashes; i++)
		seq_putc(m, '-');
}

static void show_heading(const struct table *t, const char *first)
{
	struct seq_file *m = t->m;
	int width = 0;
	unsigned int i;

	for (i = 0; i < t->events->nr; i++)
		width += event_width(t, i) + 1;
	seq_printf(m, "%*s", t->name_width + 2 * (COUNT_WIDTH + 1), "");
	show_banner(m, width, "per op", "");

	width = lacks_ipc(t) ? RATIO_WIDTH + 1 : 0;
	for (i = 0; i < t->ratios.nr; i++)
		width += ratio_width(t, i) + 1;
	seq_printf(m, "%*s", width, "");
	show_banner(m, 3 * (CALL_WIDTH + 1), kpmc_text_label(&t->events->event[0]), " per call");

	seq_printf(m, "\n%-*s", t->name_width, first);
	kpmc_text_word(m, COUNT_WIDTH, "calls");
	kpmc_text_word(m, COUNT_WIDTH, "ops");
	for (i = 0; i < t->events->nr; i++)
		kpmc_text_word(m, event_width(t, i), kpmc_text_label(&t->events->event[i]));
	if (lacks_ipc(t))
		kpmc_text_word(m, RATIO_WIDTH, "ipc");
	for (i = 0; i < t->ratios.nr; i++)
		kpmc_text_word(m, ratio_width(t, i), t->ratios.ratio[i].name);
	kpmc_text_word(m, CALL_WIDTH, "p50");
	kpmc_text_word(m, CALL_WIDTH, "p99");
	kpmc_text_word(m, CALL_WIDTH, "max");
	kpmc_text_word(m, CALL_WIDTH, "dropped");
	seq_putc(m, '\n');
}

/* The tally's cells, after a name that the caller has written. */
static void show_figures(const struct table *t)
{
	const struct kpmc_tally *tally = t->tally;
	const struct kpmc_distribution *d = tally->event;
	bool known = tally->calls && kpmc_tally_has(tally, 0);
	struct seq_file *m = t->m;
	unsigned int i;

	kpmc_text_count(m, COUNT_WIDTH, true, tally->calls);
	kpmc_text_count(m, COUNT_WIDTH, true, tally->ops);
	for (i = 0; i < t->events->nr; i++)
		kpmc_text_ratio(m, event_width(t, i), kpmc_tally_has(tally, i),
				kpmc_distribution_sum(&d[i]), tally->ops, 1, 1);

	if (lacks_ipc(t))
		kpmc_text_word(m, RATIO_WIDTH, "n/a");
	for (i = 0; i < t->ratios.nr; i++) {
		const struct kpmc_ratio *r = &t->ratios.ratio[i];

		kpmc_text_ratio(m, ratio_width(t, i),
				kpmc_tally_has(tally, r->num) && kpmc_tally_has(tally, r->den),
				kpmc_distribution_sum(&d[r->num]),
				kpmc_distribution_sum(&d[r->den]), r->scale, 2);
	}

	kpmc_text_count(m, CALL_WIDTH, known, kpmc_distribution_percentile(d, 50));
	kpmc_text_count(m, CALL_WIDTH, known, kpmc_distribution_percentile(d, 99));
	kpmc_text_count(m, CALL_WIDTH, known, d->max);
	kpmc_text_count(m, CALL_WIDTH, true, tally->all_dropped);
}

static void show_line(const struct table *t, const struct kpmc_row *row)
{
	const struct kpmc_region *region = row->region;
	struct seq_file *m = t->m;

	seq_printf(m, "%-*s", t->name_width, row->name);
	show_figures(t);
	if (kpmc_cores_are_mixed())
		seq_printf(m, "  on %s", t->tally->type->name);
	if (!region->enabled)
		seq_puts(m, "  disabled");
	if (region->options.sample > 1)
		seq_printf(m, "  1 in %u", region->options.sample);
	if (region->options.clean)
		seq_puts(m, "  clean");
	if (region->options.source)
		seq_puts(m, "  follows");
	seq_putc(m, '\n');
}

/* A line for each core type that the row has run on, and at least one. */
static void show_row(const struct table *t, const struct kpmc_row *row)
{
	const struct kpmc_core_type *type;
	bool shown = false;

	kpmc_for_each_core_type(type) {
		kpmc_tally_type(t->tally, row, type);
		if (t->tally->calls || t->tally->all_dropped) {
			show_line(t, row);
			shown = true;
		}
	}
	if (!shown) {
		kpmc_tally_type(t->tally, row, kpmc_cores_type(0));
		show_line(t, row);
	}
}

static int kpmc_show_table(struct seq_file *m)
{
	struct table *t = open_table(m);
	const struct kpmc_region *region;
	const struct kpmc_row *row;

	if (!t)
		return -ENOMEM;

	t->name_width = strlen("region");
	kpmc_for_each_region(region)
		kpmc_for_each_row(row, region)
			t->name_width = max_t(int, t->name_width, strlen(row->name));

	show_heading(t, "region");
	kpmc_for_each_region(region) {
		/* seq_file will come again with twice the room. */
		if (seq_has_overflowed(m))
			break;
		kpmc_for_each_row(row, region)
			show_row(t, row);
		cond_resched();
	}
	close_table(t);
	return 0;
}

static u64 count_in(const struct kpmc_distribution *d, unsigned int first, unsigned int nr)
{
	u64 count = 0;

	while (nr--)
		count += d->histogram.count[first + nr];
	return count;
}

static unsigned int count_bars(const struct kpmc_distribution *d, unsigned int group, u64 *tallest)
{
	unsigned int bucket, bars = 0;

	*tallest = 0;
	for (bucket = 0; bucket < KPMC_HISTOGRAM_BUCKETS; bucket += group) {
		u64 count = count_in(d, bucket, group);

		*tallest = max(*tallest, count);
		bars += !!count;
	}
	return bars;
}

static void show_bars(struct seq_file *m, const struct kpmc_distribution *d)
{
	unsigned int bucket, next = 0, group = 1, i;
	u64 tallest;

	/* Join neighbours, up to a whole power of two, until the picture fits on a screen. */
	while (count_bars(d, group, &tallest) > MAX_BARS && group < KPMC_HISTOGRAM_STEPS)
		group *= 2;

	for (bucket = 0; bucket < KPMC_HISTOGRAM_BUCKETS; bucket += group) {
		u64 count = count_in(d, bucket, group);
		u64 length = max_t(u64, __kpmc_ratio(count, tallest, BAR_WIDTH), 1);

		if (!count)
			continue;
		if (next && next != bucket)
			seq_printf(m, "%15s\n", ":");
		next = bucket + group;

		seq_printf(m, "%12llu .. %-12llu %10llu |", kpmc_histogram_low(bucket),
			   kpmc_histogram_high(next - 1), count);
		for (i = 0; i < BAR_WIDTH; i++)
			seq_putc(m, i < length ? '#' : ' ');
		seq_puts(m, "|\n");
	}
}

static void show_distributions(const struct table *t, const struct kpmc_row *row)
{
	const struct kpmc_tally *tally = t->tally;
	struct seq_file *m = t->m;
	unsigned int i;

	seq_puts(m, row->name);
	if (kpmc_cores_are_mixed())
		seq_printf(m, " on %s", tally->type->name);
	seq_printf(m, ": %llu calls, %llu ops, %llu dropped", tally->calls, tally->ops,
		   tally->all_dropped);
	kpmc_for_each_drop(i)
		if (tally->dropped[i])
			seq_printf(m, " (%llu %s)", tally->dropped[i], kpmc_drop_names[i]);
	seq_putc(m, '\n');

	for (i = 0; i < t->events->nr; i++) {
		const struct kpmc_distribution *d = &tally->event[i];

		seq_printf(m, "\n%s per call:", kpmc_text_label(&t->events->event[i]));
		if (!d->calls || !kpmc_tally_has(tally, i)) {
			seq_puts(m, " n/a\n");
			continue;
		}
		seq_printf(m, " min %llu, p50 %llu, p99 %llu, max %llu\n", d->min,
			   kpmc_distribution_percentile(d, 50), kpmc_distribution_percentile(d, 99),
			   d->max);
		show_bars(m, d);
	}
	seq_putc(m, '\n');
}

int kpmc_show_histograms(struct seq_file *m, const struct kpmc_row *row)
{
	struct table *t = open_table(m);
	const struct kpmc_core_type *type;
	unsigned int cpu;

	if (!t)
		return -ENOMEM;

	kpmc_for_each_core_type(type) {
		kpmc_tally_type(t->tally, row, type);
		show_distributions(t, row);
	}

	t->name_width = 5;
	show_heading(t, "cpu");
	for_each_possible_cpu(cpu) {
		kpmc_tally_cpu(t->tally, row, cpu);
		if (!cpu_online(cpu) && !t->tally->calls && !t->tally->all_dropped)
			continue;
		seq_printf(m, "%-*u", t->name_width, cpu);
		show_figures(t);
		seq_putc(m, '\n');
	}
	close_table(t);
	return 0;
}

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

static int kpmc_snapshot_regions(struct kpmc_json *json)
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

static int run_enable(char **argv, struct kpmc_error *error)
{
	return kpmc_regions_enable(argv[0], error);
}

static int run_disable(char **argv, struct kpmc_error *error)
{
	return kpmc_regions_disable(argv[0], error);
}

static int run_reset(char **argv, struct kpmc_error *error)
{
	return kpmc_regions_reset(argv[0], error);
}

static void set_sample(struct kpmc_options *options, const void *value)
{
	options->sample = *(const u64 *)value;
}

static int run_sample(char **argv, struct kpmc_error *error)
{
	u64 sample;

	return kpmc_parse_number(argv[1], "the sample period N", 1, KPMC_MAX_SAMPLE, &sample,
				 error) ?:
	       kpmc_regions_configure(argv[0], set_sample, &sample, error);
}

static void set_clean(struct kpmc_options *options, const void *value)
{
	options->clean = *(const bool *)value;
}

static int run_clean(char **argv, struct kpmc_error *error)
{
	bool on;

	return kpmc_parse_switch(argv[1], &on, error) ?:
	       kpmc_regions_configure(argv[0], set_clean, &on, error);
}

static void set_tail(struct kpmc_options *options, const void *value)
{
	options->tail = *(const u64 *)value;
}

static int run_tail(char **argv, struct kpmc_error *error)
{
	u64 threshold = 0;

	if (strcasecmp(argv[1], "off") &&
	    kpmc_parse_number(argv[1], "the threshold", 1, S64_MAX, &threshold, error))
		return -EINVAL;
	return kpmc_regions_configure(argv[0], set_tail, &threshold, error);
}

const struct kpmc_feature kpmc_regions_feature = {
	.commands = (const struct kpmc_command[]) {
		{ "enable", "GLOB", 1, 1, .run = run_enable },
		{ "disable", "GLOB", 1, 1, .run = run_disable },
		{ "reset", "GLOB", 1, 1, .run = run_reset },
		{ "sample", "GLOB N", 2, 2, .run = run_sample },
		{ "clean", "GLOB on|off", 2, 2, .run = run_clean },
		{ "tail", "GLOB THRESHOLD|off", 2, 2, .run = run_tail },
		{}
	},
	.files = (const struct kpmc_file[]) { { "regions", kpmc_show_table }, {} },
	.snapshot = kpmc_snapshot_regions,
	.module_coming = kpmc_registry_add_module,
	.module_going = kpmc_registry_remove_module,
};
