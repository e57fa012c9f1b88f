// SPDX-License-Identifier: GPL-2.0
/*
 * A timed set gives each event's count together with the time for which it should
 * have counted, and the time for which it did. perf does not always keep the first
 * of those, so a software clock event runs beside the set: it needs no counter,
 * and so cannot lose one. Closing saves the totals, and reopening carries on.
 */
#include <linux/kprobes.h>

#include "core/pmu/check.h"
#include "core/pmu/cores.h"
#include "core/pmu/read.h"
#include "counter/timed_set.h"

/* If direct reads fail the self-check, reads through the driver may still pass it. */
static int kpmc_timed_set_check(struct kpmc_set *set, const struct kpmc_events *events,
				unsigned int cpu, struct kpmc_error *error)
{
	unsigned int read_ns;

	if (!kpmc_set_check(set, events, cpu, &read_ns, error))
		return 0;
	set->direct = false;
	return kpmc_set_check(set, events, cpu, &read_ns, error);
}

static struct perf_event *kpmc_timed_set_create_clock(const struct kpmc_target *target)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = target->task ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_CPU_CLOCK,
		.pinned = true,
		.exclude_guest = true,
	};

	return kpmc_perf_create(&attr, target, false);
}

int kpmc_timed_set_open(struct kpmc_timed_set *timed, const struct kpmc_events *events,
			const struct kpmc_target *target, struct kpmc_error *error)
{
	struct perf_event *clock;
	int ret = 0;

	/* On a CPU that has never been identified, a task gets the clock and no counters. */
	if (!target->task || kpmc_cores_type_of(target->cpu))
		ret = kpmc_set_open_for(&timed->set, events, target, error);
	if (!ret && target->direct)
		ret = kpmc_timed_set_check(&timed->set, events, target->cpu, error);
	if (ret)
		goto close;

	/* The clock starts last and is read first, so it never exceeds a complete event's time. */
	clock = kpmc_timed_set_create_clock(target);
	if (!IS_ERR(clock)) {
		timed->clock = clock;
		return 0;
	}
	ret = kpmc_fail(error, PTR_ERR(clock), "cannot time the counters on CPU %u (%pe)",
			target->cpu, clock);
close:
	kpmc_set_close(&timed->set);
	return ret;
}

/*
 * perf stops the enabled time of a pinned event that loses its counter, and
 * lets that of a task's event for one CPU run on all the others.
 */
static bool kpmc_perf_knows_time_enabled(const struct perf_event *event)
{
	return READ_ONCE(event->state) >= PERF_EVENT_STATE_INACTIVE &&
	       !((event->attach_state & PERF_ATTACH_TASK) && event->cpu >= 0);
}

static void kpmc_reading_add(struct kpmc_reading *sum, const struct kpmc_reading *reading)
{
	sum->count += reading->count;
	sum->enabled_ns += reading->enabled_ns;
	sum->running_ns += reading->running_ns;
}

/* Add what has been counted since the set was last opened. */
static void kpmc_timed_set_add_open(const struct kpmc_timed_set *timed, struct kpmc_reading *sum,
				    unsigned int nr)
{
	const struct kpmc_set *set = &timed->set;
	unsigned int i, n = 0;
	u64 elapsed, unused;

	perf_event_read_value(timed->clock, &unused, &elapsed);
	for (i = 0; i < nr; i++) {
		struct kpmc_reading r = { .enabled_ns = elapsed };

		if (n < set->nr_counters && set->position[n] == i) {
			struct perf_event *event = set->counter[n++];

			r.count = perf_event_read_value(event, &r.enabled_ns, &r.running_ns);
			if (!kpmc_perf_knows_time_enabled(event))
				r.enabled_ns = max(elapsed, r.running_ns);
		}
		kpmc_reading_add(&sum[i], &r);
	}
}

void kpmc_timed_set_add(const struct kpmc_timed_set *timed, struct kpmc_reading *sum,
			unsigned int nr)
{
	unsigned int i;

	for (i = 0; i < nr; i++)
		kpmc_reading_add(&sum[i], &timed->past[i]);
	if (timed->clock)
		kpmc_timed_set_add_open(timed, sum, nr);
}

void kpmc_timed_set_close(struct kpmc_timed_set *timed)
{
	if (!timed->clock)
		return;

	kpmc_timed_set_add_open(timed, timed->past, timed->set.nr);
	kpmc_set_close(&timed->set);
	perf_event_release_kernel(timed->clock);
	timed->clock = NULL;
}

bool __kprobes kpmc_timed_set_add_atomic(const struct kpmc_timed_set *timed, bool here, u64 *sum)
{
	u64 totals[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	const struct kpmc_set *set = &timed->set;
	unsigned int n;

	if (here ? !kpmc_set_read(set, totals) : kpmc_set_find_lost(set) >= 0)
		return false;

	for (n = 0; n < set->nr_counters; n++) {
		unsigned int i = set->position[n];

		sum[i] += timed->past[i].count +
			  (here ? totals[i] : local64_read(&set->counter[n]->count));
	}
	return true;
}

u64 kpmc_timed_set_last_count(const struct kpmc_timed_set *timed)
{
	const struct kpmc_set *set = &timed->set;

	return set->nr_counters ? timed->past[0].count + local64_read(&set->counter[0]->count) : 0;
}
