// SPDX-License-Identifier: GPL-2.0
/*
 * The self-check. A counter can look healthy to perf and count next to nothing,
 * above all in a guest. So each new set counts a loop of known length first.
 */
#include <linux/ktime.h>
#include <linux/smp.h>

#include "core/pmu/check.h"
#include "core/pmu/read.h"

#define CHECK_LOOPS	2000
#define CHECK_TIMINGS	4

struct kpmc_check {
	const struct kpmc_set *set;
	bool counting;
	u64 read_ns;
	/* In order of time. The driver reads @first and @last, kpmc_set_read() the others. */
	u64 first[KPMC_MAX_EVENTS];
	u64 start[KPMC_MAX_EVENTS];
	u64 end[KPMC_MAX_EVENTS];
	u64 last[KPMC_MAX_EVENTS];
};

static void kpmc_check_run(void *data)
{
	struct kpmc_check *t = data;
	unsigned int i;

	for (i = 0; i < CHECK_TIMINGS; i++) {
		u64 before = ktime_get_mono_fast_ns();
		u64 middle = ktime_get_mono_fast_ns();
		s64 ns;

		kpmc_set_read(t->set, t->start);
		/* Take off what reading the clock costs. */
		ns = ktime_get_mono_fast_ns() - middle - (middle - before);
		t->read_ns = min_t(u64, t->read_ns, max_t(s64, ns, 0));
	}

	t->counting = kpmc_set_read_driver(t->set, t->first) && kpmc_set_read(t->set, t->start);
	for (i = 0; i < CHECK_LOOPS; i++)
		OPTIMIZER_HIDE_VAR(i);
	t->counting &= kpmc_set_read(t->set, t->end) && kpmc_set_read_driver(t->set, t->last);
}

/* The least that the loop makes @event count, on any processor. */
static u64 kpmc_check_least_count(const struct kpmc_event *event)
{
	if (!kpmc_event_always_counts(event))
		return 0;
	return kpmc_event_is(event, PERF_COUNT_HW_INSTRUCTIONS) ? CHECK_LOOPS : CHECK_LOOPS / 16;
}

int kpmc_set_check(const struct kpmc_set *set, const struct kpmc_events *events, unsigned int cpu,
		   unsigned int *read_ns, struct kpmc_error *error)
{
	struct kpmc_check t = { .set = set, .read_ns = UINT_MAX };
	unsigned int n;

	*read_ns = 0;
	if (!set->nr_counters)
		return 0;

	smp_call_function_single(cpu, kpmc_check_run, &t, true);
	if (!t.counting)
		return kpmc_set_fail_busy(&events->event[max(kpmc_set_find_lost(set), 0)], cpu,
					  error);

	for (n = 0; n < set->nr_counters; n++) {
		unsigned int i = set->position[n];
		const struct kpmc_event *event = &events->event[i];

		if (t.last[i] - t.first[i] < kpmc_check_least_count(event))
			return kpmc_fail(error, -EIO,
					 "%s on CPU %u: self-check failed: counted %llu in %d loops",
					 event->name, cpu, t.last[i] - t.first[i], CHECK_LOOPS);
		if (t.start[i] < t.first[i] || t.end[i] > t.last[i] ||
		    t.end[i] < t.start[i] + kpmc_check_least_count(event))
			return kpmc_fail(error, -EIO,
					 "%s on CPU %u: self-check failed: %s; try 'read perf'",
					 event->name, cpu, "direct reads disagree with the driver");
	}
	*read_ns = div_u64(t.read_ns, set->nr_counters);
	return 0;
}
