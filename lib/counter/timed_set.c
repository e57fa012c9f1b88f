// SPDX-License-Identifier: GPL-2.0
#include <linux/kprobes.h>

#include "core/counters/check.h"
#include "core/counters/cores.h"
#include "counter/timed_set.h"

/* The driver may still be right where direct reads are not. */
static int check(struct kpmc_set *set, const struct kpmc_events *events, unsigned int cpu,
		 struct kpmc_error *error)
{
	unsigned int read_ns;

	if (!kpmc_check_set(set, events, cpu, &read_ns, error))
		return 0;
	set->direct = false;
	return kpmc_check_set(set, events, cpu, &read_ns, error);
}

int kpmc_timed_set_open(struct kpmc_timed_set *gauge, const struct kpmc_events *events,
		    const struct kpmc_target *target, struct kpmc_error *error)
{
	struct perf_event *clock;
	int ret = 0;

	if (!target->task || kpmc_cores_type_of(target->cpu))
		ret = kpmc_set_open_for(&gauge->set, events, target, error);
	if (!ret && target->direct)
		ret = check(&gauge->set, events, target->cpu, error);
	if (ret)
		goto close;

	/* Started last and read first, it stays behind every event that misses nothing. */
	clock = kpmc_clock_open(target);
	if (!IS_ERR(clock)) {
		gauge->clock = clock;
		return 0;
	}
	ret = kpmc_fail(error, PTR_ERR(clock), "cannot time the counters on CPU %u (%pe)",
			target->cpu, clock);
close:
	kpmc_set_close(&gauge->set);
	return ret;
}

/*
 * perf stops the enabled time of a pinned event that loses its counter, and
 * lets that of a task's event for one CPU run on all the others.
 */
static bool knows_time_enabled(const struct perf_event *event)
{
	return READ_ONCE(event->state) >= PERF_EVENT_STATE_INACTIVE &&
	       !((event->attach_state & PERF_ATTACH_TASK) && event->cpu >= 0);
}

static void add_reading(struct kpmc_reading *sum, const struct kpmc_reading *reading)
{
	sum->count += reading->count;
	sum->enabled_ns += reading->enabled_ns;
	sum->running_ns += reading->running_ns;
}

static void add_present(const struct kpmc_timed_set *gauge, struct kpmc_reading *sum, unsigned int nr)
{
	const struct kpmc_set *set = &gauge->set;
	unsigned int i, n = 0;
	u64 elapsed, unused;

	perf_event_read_value(gauge->clock, &unused, &elapsed);
	for (i = 0; i < nr; i++) {
		struct kpmc_reading r = { .enabled_ns = elapsed };

		if (n < set->nr_counters && set->position[n] == i) {
			struct perf_event *event = set->counter[n++];

			r.count = perf_event_read_value(event, &r.enabled_ns, &r.running_ns);
			if (!knows_time_enabled(event))
				r.enabled_ns = max(elapsed, r.running_ns);
		}
		add_reading(&sum[i], &r);
	}
}

void kpmc_timed_set_add(const struct kpmc_timed_set *gauge, struct kpmc_reading *sum, unsigned int nr)
{
	unsigned int i;

	for (i = 0; i < nr; i++)
		add_reading(&sum[i], &gauge->past[i]);
	if (gauge->clock)
		add_present(gauge, sum, nr);
}

void kpmc_timed_set_close(struct kpmc_timed_set *gauge)
{
	if (!gauge->clock)
		return;

	add_present(gauge, gauge->past, gauge->set.nr);
	kpmc_set_close(&gauge->set);
	perf_event_release_kernel(gauge->clock);
	gauge->clock = NULL;
}

bool __kprobes kpmc_timed_set_add_atomic(const struct kpmc_timed_set *gauge, bool here, u64 *sum)
{
	u64 totals[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	const struct kpmc_set *set = &gauge->set;
	unsigned int n;

	if (here ? !kpmc_set_read(set, totals) : kpmc_set_find_lost(set) >= 0)
		return false;

	for (n = 0; n < set->nr_counters; n++) {
		unsigned int i = set->position[n];

		sum[i] += gauge->past[i].count +
			  (here ? totals[i] : local64_read(&set->counter[n]->count));
	}
	return true;
}

u64 kpmc_timed_set_last_count(const struct kpmc_timed_set *gauge)
{
	const struct kpmc_set *set = &gauge->set;

	return set->nr_counters ? gauge->past[0].count + local64_read(&set->counter[0]->count) : 0;
}

void *kpmc_overflow_context(const struct perf_event *event)
{
	return event->overflow_handler_context;
}

/* MAX_INTERRUPTS, which perf's core keeps to itself. */
bool kpmc_overflow_is_throttled(const struct perf_event *event)
{
	return event->hw.interrupts == U64_MAX;
}
