// SPDX-License-Identifier: GPL-2.0
/*
 * A benchmark's results: the total of each round, and the figures for one operation
 * that follow from those. The arithmetic is in integers. It works with twice the
 * median, which is a whole number even for an even number of rounds.
 */
#include <linux/slab.h>
#include <linux/time64.h>

#include "bench/result.h"
#include "core/compat.h"
#include "core/events/ratios.h"
#include "core/stats.h"

struct kpmc_result *kpmc_result_add(struct list_head *list, const struct kpmc_events *events,
				    unsigned int nr_cpus, unsigned int nr_rounds)
{
	/* @values has a scratch row for sorting, the wall times, and a row for each series. */
	unsigned int i, nr_series = events->nr + 1, nr_values = (2 + nr_series) * nr_rounds;
	struct kpmc_result *result;

	/* The shares come after it. */
	result = kvzalloc(size_add(struct_size(result, values, nr_values),
				   array_size(nr_cpus, sizeof(*result->shares))), GFP_KERNEL);
	if (!result)
		return NULL;

	result->nr_cpus = nr_cpus;
	result->nr_rounds = nr_rounds;
	result->nr_series = nr_series;
	result->wall_ns = result->values + nr_rounds;
	result->shares = (void *)(result->values + nr_values);
	for (i = 0; i < nr_series; i++) {
		struct kpmc_series *series = &result->series[i];

		strscpy(series->name, i < events->nr ? events->event[i].name : "time",
			sizeof(series->name));
		series->rounds = result->values + (2 + i) * nr_rounds;
	}
	if (!kpmc_ratios_find_ipc(events, &result->instructions, &result->cycles))
		result->instructions = -1;

	list_add_tail(&result->node, list);
	return result;
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_result_add);

void kpmc_results_free(struct list_head *list)
{
	struct kpmc_result *result, *next;

	list_for_each_entry_safe(result, next, list, node)
		kvfree(result);
	INIT_LIST_HEAD(list);
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_results_free);

bool kpmc_costs_differ(u64 cost, u64 base, unsigned int percent)
{
	u64 difference = max(cost, base) - min(cost, base);

	return difference > KPMC_BENCH_SCALE / 20 && difference * 100 > base * percent;
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_costs_differ);

static void kpmc_result_finish_series(struct kpmc_series *series, struct kpmc_result *result)
{
	u64 twice, ops = result->iterations, *sorted = result->values;
	unsigned int i, nr = result->nr_rounds;

	memcpy(sorted, series->rounds, nr * sizeof(*sorted));
	twice = kpmc_twice_median(sorted, nr);
	series->median = __kpmc_ratio(twice - min(twice, 2 * series->overhead), 2 * ops,
				      KPMC_BENCH_SCALE);

	for (i = 0; i < nr; i++)
		sorted[i] = abs((s64)(2 * sorted[i] - twice));
	series->spread = __kpmc_ratio(kpmc_twice_median(sorted, nr), 4 * ops, KPMC_BENCH_SCALE);
}

void kpmc_result_finish(struct kpmc_result *result)
{
	unsigned int i;
	u64 speed = 0;

	for (i = 0; i < result->nr_series; i++)
		kpmc_result_finish_series(&result->series[i], result);

	result->ops_per_sec = __kpmc_ratio(2ULL * result->nr_cpus * result->iterations,
					   kpmc_twice_median(result->wall_ns, result->nr_rounds),
					   NSEC_PER_SEC);

	for (i = 0; i < result->nr_cpus; i++)
		speed += result->shares[i].speed;
	for (i = 0; i < result->nr_cpus; i++)
		result->shares[i].share = __kpmc_ratio(result->shares[i].speed, speed,
						       KPMC_BENCH_SCALE);
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_result_finish);
