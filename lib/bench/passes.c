// SPDX-License-Identifier: GPL-2.0
/*
 * A run may ask for more events than there are free counters. It then repeats its
 * rounds, each time with a part of the events. Each repetition is a pass. So every
 * count is a real one, and none is scaled up as with perf's multiplexing.
 */
#include <linux/cpu.h>

#include "bench/passes.h"
#include "core/pmu/check.h"

static int kpmc_passes_open_worker(const struct kpmc_passes *passes, struct kpmc_worker *worker,
				   bool per_task, struct kpmc_error *error)
{
	const struct kpmc_target target = { .cpu = worker->cpu, .task = worker->task };
	unsigned int read_ns;
	int ret;

	if (per_task)
		return kpmc_set_open_for(&worker->set, &passes->part, &target, error);

	cpus_read_lock();
	ret = kpmc_set_open(&worker->set, &passes->part, worker->cpu, passes->direct, error);
	if (!ret)
		ret = kpmc_set_check(&worker->set, &passes->part, worker->cpu, &read_ns, error);
	cpus_read_unlock();
	return ret;
}

int kpmc_passes_open(struct kpmc_passes *passes, unsigned int pass, struct kpmc_pool *pool,
		     unsigned int nr_workers, bool per_task, struct kpmc_error *error)
{
	unsigned int i, first = passes->first[pass];
	int ret = 0;

	passes->part.nr = passes->first[pass + 1] - first;
	for (i = 0; i < passes->part.nr; i++)
		passes->part.event[i] = passes->events.event[first + i];
	pool->events = &passes->part;

	if (per_task)
		ret = kpmc_loop_cost_follow(error);
	for (i = 0; !ret && i < nr_workers; i++)
		ret = kpmc_passes_open_worker(passes, &pool->worker[i], per_task, error);
	if (ret)
		kpmc_passes_close(pool);
	return ret;
}

void kpmc_passes_close(struct kpmc_pool *pool)
{
	unsigned int i;

	kpmc_loop_cost_unfollow();
	cpus_read_lock();
	for (i = 0; i < pool->nr; i++) {
		kpmc_set_close(&pool->worker[i].set);
		pool->worker[i].set = (struct kpmc_set) {};
	}
	cpus_read_unlock();
}

static void kpmc_passes_remove_time(struct kpmc_events *events)
{
	unsigned int i, nr = 0;

	for (i = 0; i < events->nr; i++)
		if (events->event[i].type != KPMC_TYPE_TIME)
			events->event[nr++] = events->event[i];
	events->nr = nr;
}

/*
 * What fits can only be found by trying: some events need a particular counter, and
 * other users of perf hold some. So each pass starts with all the events that are
 * left, and drops the last until they can be opened.
 */
int kpmc_passes_plan(struct kpmc_passes *passes, struct kpmc_pool *pool, struct kpmc_error *error)
{
	unsigned int *first = passes->first;
	int ret;

	kpmc_passes_remove_time(&passes->events);
	passes->nr = 0;
	first[0] = 0;
	do {
		first[1] = passes->events.nr;
		while ((ret = kpmc_passes_open(passes, passes->nr, pool, pool->nr, false, error))) {
			if (ret != -EBUSY || --first[1] == first[0])
				return ret;
		}
		kpmc_passes_close(pool);
		passes->nr++;
	} while (*++first < passes->events.nr);
	return 0;
}
