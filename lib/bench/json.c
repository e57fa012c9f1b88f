// SPDX-License-Identifier: GPL-2.0
/*
 * The snapshot's "benchmarks".
 */
#include "bench/bench.h"
#include "bench/debugfs.h"
#include "bench/result.h"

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

int kpmc_snapshot_benchmarks(struct kpmc_json *json)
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
