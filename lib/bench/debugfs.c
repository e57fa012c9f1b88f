// SPDX-License-Identifier: GPL-2.0
/*
 * Benchmarks as the user sees them: the file "benchmarks", the same key of the
 * snapshot, and the command "bench". The file has a table of results, and then
 * a line for each benchmark that is not done.
 */
#include <linux/string.h>

#include "bench/bench.h"
#include "bench/result.h"
#include "bench/run.h"
#include "debugfs/writers.h"
#include "debugfs/feature.h"

#define MILLION 1000000

/* The last series is always the time. */
static const char *kpmc_bench_heading(const struct kpmc_result *result, unsigned int i)
{
	return i == result->nr_series - 1 ? "time(ns)" : result->series[i].name;
}

/* Each run can have its own events, and then needs its own headings. */
static bool kpmc_bench_same_columns(const struct kpmc_result *a, const struct kpmc_result *b)
{
	unsigned int i;

	if (!a || a->nr_series != b->nr_series)
		return false;
	for (i = 0; i < a->nr_series; i++)
		if (strcmp(kpmc_bench_heading(a, i), kpmc_bench_heading(b, i)))
			return false;
	return true;
}

static void kpmc_bench_start_table(struct kpmc_table *table, int width,
				   const struct kpmc_result *result)
{
	unsigned int i;

	table->nr_columns = 0;
	kpmc_table_add_left(table, "per operation", width);
	kpmc_table_add(table, "cpus", 4);
	for (i = 0; i < result->nr_series; i++) {
		kpmc_table_add_fitted(table, kpmc_bench_heading(result, i), 11);
		kpmc_table_add(table, "+-", 7);
	}
	kpmc_table_add(table, "ipc", 5);
	kpmc_table_add(table, "Mops/s", 9);
	kpmc_table_add(table, "MB/s", 9);
	kpmc_table_add(table, "Mitems/s", 9);
	kpmc_table_headings(table);
}

static void kpmc_bench_show_ipc(struct kpmc_table *table, const struct kpmc_result *result)
{
	if (result->instructions < 0)
		return kpmc_table_word(table, "n/a");
	kpmc_table_ratio(table, !result->series[result->instructions].absent,
			 result->series[result->instructions].median,
			 result->series[result->cycles].median, 1, 2);
}

/* Millions a second, of something that each operation has @per_op of. */
static void kpmc_bench_show_rate(struct kpmc_table *table, const struct kpmc_result *result,
				 u64 per_op, unsigned int decimals)
{
	u64 rate;

	if (check_mul_overflow(result->ops_per_sec, per_op, &rate))
		rate = 0;
	kpmc_table_ratio(table, rate, rate, MILLION, 1, decimals);
}

static void kpmc_bench_show_shares(struct kpmc_text *text, const struct kpmc_result *result)
{
	unsigned int i;

	kpmc_text_puts(text, "  shares:");
	for (i = 0; i < result->nr_cpus; i++) {
		unsigned int share = result->shares[i].share;

		kpmc_text_printf(text, " cpu%u %u.%u%%", result->shares[i].cpu,
				 share / 10, share % 10);
	}
	kpmc_text_puts(text, "\n");
}

/* Start a line with the medians, for one of the @parts of an operation. */
static void kpmc_bench_show_medians(struct kpmc_table *table, const char *name,
				    const struct kpmc_result *result, u64 parts)
{
	u64 scale = parts * KPMC_BENCH_SCALE;
	unsigned int i;

	kpmc_table_word(table, name);
	kpmc_table_count(table, true, result->nr_cpus);
	for (i = 0; i < result->nr_series; i++) {
		const struct kpmc_series *series = &result->series[i];

		kpmc_table_ratio(table, !series->absent, series->median, scale, 1, 2);
		kpmc_table_ratio(table, !series->absent, series->spread, scale, 1, 2);
	}
}

static void kpmc_bench_show_means(struct kpmc_table *table, const char *name,
				  const struct kpmc_result *result, u64 parts)
{
	u64 scale = parts * KPMC_BENCH_SCALE;
	unsigned int i;

	kpmc_table_word(table, name);
	kpmc_table_count(table, true, result->nr_cpus);
	for (i = 0; i < result->nr_series; i++) {
		const struct kpmc_series *series = &result->series[i];

		/* A mean has no spread. */
		if (i)
			kpmc_table_word(table, "");
		kpmc_table_ratio(table, series->has_mean, series->mean, scale, 1, 2);
	}
	kpmc_table_end_line(table);
}

static void kpmc_bench_show_rare_work(struct kpmc_text *text, const struct kpmc_result *result)
{
	const struct kpmc_series *s;

	for (s = result->series; s < result->series + result->nr_series; s++) {
		if (s->has_mean && kpmc_costs_differ(s->mean, s->median, KPMC_RARE_PERCENT)) {
			kpmc_text_puts(text, "  the mean and the median disagree: ");
			kpmc_text_puts(text, "some operations cost more than others\n");
			return;
		}
	}
}

static void kpmc_bench_show_result(struct kpmc_table *table, const struct kpmc_benchmark *b,
				   const struct kpmc_result *result)
{
	kpmc_bench_show_medians(table, b->name, result, 1);
	kpmc_bench_show_ipc(table, result);
	kpmc_bench_show_rate(table, result, 1, 3);
	kpmc_bench_show_rate(table, result, b->bytes, 1);
	kpmc_bench_show_rate(table, result, b->items, 3);
	kpmc_table_end_line(table);
	kpmc_bench_show_means(table, "  mean", result, 1);
	if (b->items) {
		kpmc_bench_show_medians(table, "  per item", result, b->items);
		kpmc_table_end_line(table);
		kpmc_bench_show_means(table, "    mean", result, b->items);
	}
	kpmc_bench_show_rare_work(table->text, result);
	if (result->nr_cpus > 1)
		kpmc_bench_show_shares(table->text, result);
}

static void kpmc_bench_show_state(struct kpmc_text *text, int width, const struct kpmc_benchmark *b)
{
	kpmc_text_printf(text, "%-*s ", width, b->name);
	if (b->state == KPMC_BENCH_RUNNING)
		kpmc_text_printf(text, "running: %u of %u rounds\n", READ_ONCE(b->rounds_done),
				 b->rounds_total);
	else if (b->state == KPMC_BENCH_FAILED)
		kpmc_text_printf(text, "failed: %s\n", b->cause.text);
	else
		kpmc_text_puts(text, "not run\n");
}

static int kpmc_benchmarks_show(struct kpmc_text *text)
{
	const struct kpmc_result *result, *above = NULL;
	const struct kpmc_benchmark *b;
	struct kpmc_table table = { .text = text };
	struct kpmc_column names = {};

	mutex_lock(&kpmc_benchmarks_mutex);
	kpmc_column_fit(&names, "per operation");
	kpmc_for_each_benchmark(b)
		kpmc_column_fit(&names, b->name);

	kpmc_for_each_benchmark(b) {
		list_for_each_entry(result, &b->results, node) {
			if (!kpmc_bench_same_columns(above, result))
				kpmc_bench_start_table(&table, names.width, result);
			kpmc_bench_show_result(&table, b, result);
			above = result;
		}
	}
	kpmc_for_each_benchmark(b)
		if (b->state != KPMC_BENCH_DONE)
			kpmc_bench_show_state(text, names.width, b);
	if (list_empty(&kpmc_benchmarks))
		kpmc_text_puts(text, "No module with benchmarks is loaded.\n");
	mutex_unlock(&kpmc_benchmarks_mutex);
	return 0;
}

static const char * const state_names[] = {
	[KPMC_BENCH_IDLE] = "idle",
	[KPMC_BENCH_RUNNING] = "running",
	[KPMC_BENCH_DONE] = "done",
	[KPMC_BENCH_FAILED] = "failed",
};

static void kpmc_bench_json_scaled(struct kpmc_json *json, const char *key, u64 value)
{
	u32 fraction;
	u64 whole = div_u64_rem(value, KPMC_BENCH_SCALE, &fraction);

	kpmc_json_raw(json, key, "%llu.%03u", whole, fraction);
}

static void kpmc_bench_json_series(struct kpmc_json *json, const struct kpmc_series *series,
				   unsigned int nr_rounds)
{
	unsigned int i;

	if (series->absent)
		return kpmc_json_null(json, series->name);

	kpmc_json_open(json, series->name, '{');
	kpmc_bench_json_scaled(json, "median", series->median);
	kpmc_bench_json_scaled(json, "spread", series->spread);
	if (series->has_mean)
		kpmc_bench_json_scaled(json, "mean", series->mean);
	else
		kpmc_json_null(json, "mean");
	kpmc_json_u64(json, "mean_ops", series->mean_ops);
	kpmc_json_u64(json, "overhead", series->overhead);
	kpmc_json_open(json, "rounds", '[');
	for (i = 0; i < nr_rounds; i++)
		kpmc_json_u64(json, NULL, series->rounds[i]);
	kpmc_json_close(json, ']');
	kpmc_json_close(json, '}');
}

static void kpmc_bench_json_result(struct kpmc_json *json, const struct kpmc_result *result)
{
	unsigned int i;

	kpmc_json_open(json, NULL, '{');
	kpmc_json_u64(json, "cpus", result->nr_cpus);
	kpmc_json_u64(json, "iterations", result->iterations);
	kpmc_json_u64(json, "ops_per_sec", result->ops_per_sec);

	kpmc_json_open(json, "shares", '[');
	for (i = 0; i < result->nr_cpus; i++) {
		kpmc_json_open(json, NULL, '{');
		kpmc_json_u64(json, "cpu", result->shares[i].cpu);
		kpmc_bench_json_scaled(json, "share", result->shares[i].share);
		kpmc_json_close(json, '}');
	}
	kpmc_json_close(json, ']');

	kpmc_json_open(json, "events", '{');
	for (i = 0; i < result->nr_series; i++)
		kpmc_bench_json_series(json, &result->series[i], result->nr_rounds);
	kpmc_json_close(json, '}');
	kpmc_json_close(json, '}');
}

static void kpmc_bench_json(struct kpmc_json *json, const struct kpmc_benchmark *b)
{
	const struct kpmc_result *result;

	kpmc_json_open(json, NULL, '{');
	kpmc_json_string(json, "name", b->name);
	kpmc_json_string(json, "group", b->group);
	kpmc_json_string(json, "variant", b->definition->variant);
	kpmc_json_maybe(json, "arg", b->definition->nr_args, b->arg);
	kpmc_json_u64(json, "bytes_per_op", b->bytes);
	kpmc_json_u64(json, "items_per_op", b->items);
	kpmc_json_string(json, "state", state_names[b->state]);
	kpmc_json_string(json, "error", b->state == KPMC_BENCH_FAILED ? b->cause.text : NULL);
	kpmc_json_u64(json, "run", b->run);
	kpmc_json_u64(json, "rounds_done", READ_ONCE(b->rounds_done));
	kpmc_json_u64(json, "rounds_total", b->rounds_total);

	kpmc_json_open(json, "results", '[');
	list_for_each_entry(result, &b->results, node)
		kpmc_bench_json_result(json, result);
	kpmc_json_close(json, ']');
	kpmc_json_close(json, '}');
}

static int kpmc_benchmarks_snapshot(struct kpmc_json *json)
{
	const struct kpmc_benchmark *b;

	kpmc_json_open(json, "benchmarks", '[');
	mutex_lock(&kpmc_benchmarks_mutex);
	kpmc_for_each_benchmark(b)
		kpmc_bench_json(json, b);
	mutex_unlock(&kpmc_benchmarks_mutex);
	kpmc_json_close(json, ']');
	return 0;
}

#define OPTIONS "[cpu=N] [cpus=N] [rounds=N] [mean=MS] [irqs=off] [preempt=off] [events=LIST]"

static int kpmc_bench_parse_off(const char *text, bool *off, struct kpmc_error *error)
{
	bool on;
	int ret = kpmc_parse_switch(text, &on, error);

	*off = !on;
	return ret;
}

static int kpmc_bench_parse_option(struct kpmc_run_options *options, char *value,
				   struct kpmc_error *error)
{
	const char *key = strsep(&value, "=");
	u64 number = 0;
	int ret = 0;

	if (value && !strcasecmp(key, "cpu")) {
		ret = kpmc_parse_number(value, "cpu", 0, INT_MAX, &number, error);
		options->cpu = number;
	} else if (value && !strcasecmp(key, "cpus")) {
		ret = kpmc_parse_number(value, "cpus", 1, num_online_cpus(), &number, error);
		options->nr_cpus = number;
	} else if (value && !strcasecmp(key, "rounds")) {
		ret = kpmc_parse_number(value, "rounds", 1, KPMC_MAX_ROUNDS, &number, error);
		options->nr_rounds = number;
	} else if (value && !strcasecmp(key, "mean")) {
		ret = kpmc_parse_number(value, "mean", 0, KPMC_MAX_MEAN_MS, &number, error);
		options->mean_ms = number;
	} else if (value && !strcasecmp(key, "irqs")) {
		ret = kpmc_bench_parse_off(value, &options->irqs_off, error);
	} else if (value && !strcasecmp(key, "preempt")) {
		ret = kpmc_bench_parse_off(value, &options->preempt_off, error);
	} else if (value && !strcasecmp(key, "events")) {
		options->events = value;
	} else {
		ret = kpmc_fail(error, -EINVAL, "unknown option '%.32s'; there are " OPTIONS, key);
	}
	return ret;
}

static int kpmc_bench_command(char **argv, struct kpmc_error *error)
{
	struct kpmc_run_options options = KPMC_RUN_DEFAULTS;
	const char *glob = *argv++;
	int ret;

	for (; *argv; argv++) {
		ret = kpmc_bench_parse_option(&options, *argv, error);
		if (ret)
			return ret;
	}
	return kpmc_benchmarks_run(glob, &options, error);
}

const struct kpmc_feature kpmc_bench_feature = {
	.name = "bench",
	.layout = __KPMC_BENCH_LAYOUT,
	.module_coming = kpmc_benchmarks_add_module,
	.module_going = kpmc_benchmarks_remove_module,
	.commands = (const struct kpmc_command[]) {
		{ "bench", "GLOB " OPTIONS, 1, 8, .slow = true, .run = kpmc_bench_command },
		{}
	},
	.files = (const struct kpmc_file[]) { { "benchmarks", kpmc_benchmarks_show }, {} },
	.snapshot = kpmc_benchmarks_snapshot,
};
