// SPDX-License-Identifier: GPL-2.0
/*
 * The self-check. A counter can look healthy to perf and count next to nothing,
 * above all in a guest.
 */
#include <linux/ktime.h>
#include <linux/smp.h>

#include "core/counters/check.h"

#define LOOPS	2000
#define TIMINGS	4

struct trial {
	const struct kpmc_set *set;
	bool counting;
	u64 read_ns;
	/* The driver's readings enclose those of the method in use. */
	u64 first[KPMC_MAX_EVENTS];
	u64 start[KPMC_MAX_EVENTS];
	u64 end[KPMC_MAX_EVENTS];
	u64 last[KPMC_MAX_EVENTS];
};

static void run_trial(void *data)
{
	struct trial *t = data;
	unsigned int i;

	for (i = 0; i < TIMINGS; i++) {
		u64 before = ktime_get_mono_fast_ns();
		u64 middle = ktime_get_mono_fast_ns();
		s64 ns;

		kpmc_set_read(t->set, t->start);
		/* The clock may be slow to read too. */
		ns = ktime_get_mono_fast_ns() - middle - (middle - before);
		t->read_ns = min_t(u64, t->read_ns, max_t(s64, ns, 0));
	}

	t->counting = kpmc_set_read_driver(t->set, t->first) && kpmc_set_read(t->set, t->start);
	for (i = 0; i < LOOPS; i++)
		OPTIMIZER_HIDE_VAR(i);
	t->counting &= kpmc_set_read(t->set, t->end) && kpmc_set_read_driver(t->set, t->last);
}

/* The least that the loop makes @event count, on any processor. */
static u64 least_count(const struct kpmc_event *event)
{
	if (!kpmc_event_always_counts(event))
		return 0;
	return kpmc_event_is(event, PERF_COUNT_HW_INSTRUCTIONS) ? LOOPS : LOOPS / 16;
}

int kpmc_check_set(const struct kpmc_set *set, const struct kpmc_events *events, unsigned int cpu,
		   unsigned int *read_ns, struct kpmc_error *error)
{
	struct trial t = { .set = set, .read_ns = UINT_MAX };
	unsigned int n;

	*read_ns = 0;
	if (!set->nr_counters)
		return 0;

	smp_call_function_single(cpu, run_trial, &t, true);
	if (!t.counting)
		return kpmc_fail(error, -EBUSY, "%s on CPU %u: no free counter",
				 events->event[max(kpmc_set_find_lost(set), 0)].name, cpu);

	for (n = 0; n < set->nr_counters; n++) {
		unsigned int i = set->position[n];
		const struct kpmc_event *event = &events->event[i];

		if (t.last[i] - t.first[i] < least_count(event))
			return kpmc_fail(error, -EIO,
					 "%s on CPU %u: self-check failed: counted %llu in %d loops",
					 event->name, cpu, t.last[i] - t.first[i], LOOPS);
		if (t.start[i] < t.first[i] || t.end[i] > t.last[i] ||
		    t.end[i] < t.start[i] + least_count(event))
			return kpmc_fail(error, -EIO,
					 "%s on CPU %u: self-check failed: %s; try 'read perf'",
					 event->name, cpu, "direct reads disagree with the driver");
	}
	*read_ns = div_u64(t.read_ns, set->nr_counters);
	return 0;
}
