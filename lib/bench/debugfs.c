// SPDX-License-Identifier: GPL-2.0
/*
 * The command for benchmarks.
 */
#include <linux/string.h>

#include "bench/bench.h"
#include "bench/result.h"
#include "bench/run.h"
#include "debugfs/writers.h"
#include "feature.h"

#define CPUS_WIDTH	4
#define MEDIAN_WIDTH	11
#define SPREAD_WIDTH	7
#define IPC_WIDTH	5
#define RATE_WIDTH	9

#define MILLION		1000000

static const char *label(const struct kpmc_result *result, unsigned int i)
{
	return i == result->nr_series - 1 ? "time(ns)" : result->series[i].name;
}

/* Each run may have had other events. */
static bool same_columns(const struct kpmc_result *a, const struct kpmc_result *b)
{
	unsigned int i;

	if (!a || a->nr_series != b->nr_series)
		return false;
	for (i = 0; i < a->nr_series; i++)
		if (strcmp(label(a, i), label(b, i)))
			return false;
	return true;
}

static void show_heading(struct seq_file *m, int width, const struct kpmc_result *result)
{
	unsigned int i;

	seq_printf(m, "%-*s", width, "per operation");
	kpmc_text_word(m, CPUS_WIDTH, "cpus");
	for (i = 0; i < result->nr_series; i++) {
		const char *heading = label(result, i);

		kpmc_text_word(m, kpmc_text_width(heading, MEDIAN_WIDTH), heading);
		kpmc_text_word(m, SPREAD_WIDTH, "+-");
	}
	kpmc_text_word(m, IPC_WIDTH, "ipc");
	kpmc_text_word(m, RATE_WIDTH, "Mops/s");
	kpmc_text_word(m, RATE_WIDTH, "MB/s");
	kpmc_text_word(m, RATE_WIDTH, "Mitems/s");
	seq_putc(m, '\n');
}

static void show_ipc(struct seq_file *m, const struct kpmc_result *result)
{
	if (result->instructions < 0)
		return kpmc_text_word(m, IPC_WIDTH, "n/a");
	kpmc_text_ratio(m, IPC_WIDTH, !result->series[result->instructions].absent,
			result->series[result->instructions].median,
			result->series[result->cycles].median, 1, 2);
}

static void show_rate(struct seq_file *m, const struct kpmc_result *result, u64 per_op,
		      unsigned int decimals)
{
	u64 rate;

	if (check_mul_overflow(result->ops_per_sec, per_op, &rate))
		rate = 0;
	kpmc_text_ratio(m, RATE_WIDTH, rate, rate, MILLION, 1, decimals);
}

static void show_shares(struct seq_file *m, const struct kpmc_result *result)
{
	unsigned int i;

	seq_puts(m, "  shares:");
	for (i = 0; i < result->nr_cpus; i++) {
		unsigned int share = result->shares[i].share;

		seq_printf(m, " cpu%u %u.%u%%", result->shares[i].cpu, share / 10, share % 10);
	}
	seq_putc(m, '\n');
}

static void show_result(struct seq_file *m, int width, const struct kpmc_benchmark *b,
			const struct kpmc_result *result)
{
	unsigned int i;

	seq_printf(m, "%-*s", width, b->name);
	kpmc_text_count(m, CPUS_WIDTH, true, result->nr_cpus);
	for (i = 0; i < result->nr_series; i++) {
		const struct kpmc_series *series = &result->series[i];

		kpmc_text_ratio(m, kpmc_text_width(label(result, i), MEDIAN_WIDTH), !series->absent,
				series->median, KPMC_BENCH_SCALE, 1, 2);
		kpmc_text_ratio(m, SPREAD_WIDTH, !series->absent, series->spread, KPMC_BENCH_SCALE,
				1, 2);
	}
	show_ipc(m, result);
	show_rate(m, result, 1, 3);
	show_rate(m, result, b->bytes, 1);
	show_rate(m, result, b->items, 3);
	seq_putc(m, '\n');
	if (result->nr_cpus > 1)
		show_shares(m, result);
}

static void show_state(struct seq_file *m, int width, const struct kpmc_benchmark *b)
{
	seq_printf(m, "%-*s ", width, b->name);
	if (b->state == KPMC_BENCH_RUNNING)
		seq_printf(m, "running: %u of %u rounds\n", READ_ONCE(b->rounds_done),
			   b->rounds_total);
	else if (b->state == KPMC_BENCH_FAILED)
		seq_printf(m, "failed: %s\n", b->cause.text);
	else
		seq_puts(m, "not run\n");
}

static int kpmc_show_benchmarks(struct seq_file *m)
{
	const struct kpmc_result *result, *above = NULL;
	const struct kpmc_benchmark *b;
	int width = kpmc_text_width("per operation", 0);

	mutex_lock(&kpmc_benchmarks_mutex);
	kpmc_for_each_benchmark(b)
		width = kpmc_text_width(b->name, width);

	kpmc_for_each_benchmark(b) {
		list_for_each_entry(result, &b->results, node) {
			if (!same_columns(above, result))
				show_heading(m, width, result);
			show_result(m, width, b, result);
			above = result;
		}
	}
	kpmc_for_each_benchmark(b)
		if (b->state != KPMC_BENCH_DONE)
			show_state(m, width, b);
	if (list_empty(&kpmc_benchmarks))
		seq_puts(m, "No module with benchmarks is loaded.\n");
	mutex_unlock(&kpmc_benchmarks_mutex);
	return 0;
}

static const char * const state_names[] = {
	[KPMC_BENCH_IDLE] = "idle",
	[KPMC_BENCH_RUNNING] = "running",
	[KPMC_BENCH_DONE] = "done",
	[KPMC_BENCH_FAILED] = "failed",
};

static void add_scaled(struct kpmc_json *json, const char *key, u64 value)
{
	u32 fraction;
	u64 whole = div_u64_rem(value, KPMC_BENCH_SCALE, &fraction);

	kpmc_json_raw(json, key, "%llu.%03u", whole, fraction);
}

static void add_series(struct kpmc_json *json, const struct kpmc_series *series,
		       unsigned int nr_rounds)
{
	unsigned int i;

	if (series->absent)
		return kpmc_json_null(json, series->name);

	kpmc_json_open(json, series->name, '{');
	add_scaled(json, "median", series->median);
	add_scaled(json, "spread", series->spread);
	kpmc_json_u64(json, "overhead", series->overhead);
	kpmc_json_open(json, "rounds", '[');
	for (i = 0; i < nr_rounds; i++)
		kpmc_json_u64(json, NULL, series->rounds[i]);
	kpmc_json_close(json, ']');
	kpmc_json_close(json, '}');
}

static void add_result(struct kpmc_json *json, const struct kpmc_result *result)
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
		add_scaled(json, "share", result->shares[i].share);
		kpmc_json_close(json, '}');
	}
	kpmc_json_close(json, ']');

	kpmc_json_open(json, "events", '{');
	for (i = 0; i < result->nr_series; i++)
		add_series(json, &result->series[i], result->nr_rounds);
	kpmc_json_close(json, '}');
	kpmc_json_close(json, '}');
}

static void add_benchmark(struct kpmc_json *json, const struct kpmc_benchmark *b)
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
	list_for_each_entry(result, &b->results, node) {
		add_result(json, result);
		cond_resched();
	}
	kpmc_json_close(json, ']');
	kpmc_json_close(json, '}');
}

static int kpmc_snapshot_benchmarks(struct kpmc_json *json)
{
	const struct kpmc_benchmark *b;

	kpmc_json_open(json, "benchmarks", '[');
	mutex_lock(&kpmc_benchmarks_mutex);
	kpmc_for_each_benchmark(b)
		add_benchmark(json, b);
	mutex_unlock(&kpmc_benchmarks_mutex);
	kpmc_json_close(json, ']');
	return 0;
}

#define OPTIONS "[cpu=N] [cpus=N] [rounds=N] [irqs=off] [preempt=off] [events=LIST]"

static int parse_off(const char *text, bool *off, struct kpmc_error *error)
{
	bool on;
	int ret = kpmc_parse_switch(text, &on, error);

	*off = !on;
	return ret;
}

static int parse_option(struct kpmc_run_options *options, char *value, struct kpmc_error *error)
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
	} else if (value && !strcasecmp(key, "irqs")) {
		ret = parse_off(value, &options->irqs_off, error);
	} else if (value && !strcasecmp(key, "preempt")) {
		ret = parse_off(value, &options->preempt_off, error);
	} else if (value && !strcasecmp(key, "events")) {
		options->events = value;
	} else {
		ret = kpmc_fail(error, -EINVAL, "unknown option '%.32s'; there are " OPTIONS, key);
	}
	return ret;
}

static int run_bench(char **argv, struct kpmc_error *error)
{
	struct kpmc_run_options options = KPMC_RUN_DEFAULTS;
	const char *glob = *argv++;
	int ret = 0;

	while (!ret && *argv)
		ret = parse_option(&options, *argv++, error);
	return ret ?: kpmc_benchmarks_run(glob, &options, error);
}

const struct kpmc_feature kpmc_bench_feature = {
	.name = "bench",
	.layout = __KPMC_BENCH_LAYOUT,
	.module_coming = kpmc_benchmarks_add_module,
	.module_going = kpmc_benchmarks_remove_module,
	.commands = (const struct kpmc_command[]) {
		{ "bench", "GLOB " OPTIONS, 1, 7, .slow = true, .run = run_bench },
		{}
	},
	.files = (const struct kpmc_file[]) { { "benchmarks", kpmc_show_benchmarks }, {} },
	.snapshot = kpmc_snapshot_benchmarks,
};
