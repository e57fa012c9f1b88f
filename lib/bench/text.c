// SPDX-License-Identifier: GPL-2.0
/*
 * The file "benchmarks": the results as a table, and then those that have none.
 */
#include "bench/bench.h"
#include "bench/debugfs.h"
#include "bench/result.h"
#include "debugfs/text.h"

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

int kpmc_show_benchmarks(struct seq_file *m)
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
