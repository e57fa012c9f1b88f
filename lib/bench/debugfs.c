// SPDX-License-Identifier: GPL-2.0
/*
 * The command for benchmarks.
 */
#include <linux/string.h>

#include "bench/bench.h"
#include "bench/debugfs.h"
#include "bench/run.h"
#include "feature.h"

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
