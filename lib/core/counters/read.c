// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the 64-bit totals of a set: directly, as read.h explains, or through the
 * PMU's driver. All of this can run inside a measurement, and in an NMI.
 */
#include <linux/irqflags.h>
#include <linux/kprobes.h>
#include <linux/timekeeping.h>

#include "core/compat.h"
#include "core/counters/read.h"
#include "core/counters/set.h"

struct static_key_false __kpmc_read_relaxed = STATIC_KEY_FALSE_INIT;

bool __kprobes kpmc_marks_start_any(struct __kpmc_marks *marks, struct perf_event * const *event,
				    unsigned int nr)
{
	return kpmc_marks_start(marks, event, min_t(unsigned int, nr, KPMC_MAX_EVENTS));
}

void __kprobes kpmc_marks_read_any(const struct __kpmc_marks *marks, u64 *raw, unsigned int nr)
{
	kpmc_marks_read(marks, raw, min_t(unsigned int, nr, KPMC_MAX_EVENTS));
}

/* The usual number of counters gets code of its own. */
static __always_inline bool kpmc_set_read_direct(const struct kpmc_set *set, u64 *totals, bool two)
{
	struct __kpmc_marks marks __kpmc_uninitialized;
	unsigned int i, nr = two ? 2 : set->nr_counters;

	if (!(two ? kpmc_marks_start(&marks, set->counter, 2) :
		    kpmc_marks_start_any(&marks, set->counter, nr)))
		return false;
	kpmc_fence();
	for (i = 0; i < nr; i++)
		totals[set->position[i]] = kpmc_marks_total(&marks, set->counter, i);
	return true;
}

static noinline bool __kprobes kpmc_set_read_two(const struct kpmc_set *set, u64 *totals)
{
	return kpmc_set_read_direct(set, totals, true);
}

static noinline bool __kprobes kpmc_set_read_many(const struct kpmc_set *set, u64 *totals)
{
	return kpmc_set_read_direct(set, totals, false);
}

/* Fill in the events that have no counter: "time", and those of another core type. */
static __always_inline void kpmc_set_read_others(const struct kpmc_set *set, u64 *totals)
{
	unsigned long others = set->clocks | set->absent;

	for (; others; others &= others - 1) {
		unsigned int i = __ffs(others);

		totals[i] = set->clocks & BIT(i) ? ktime_get_mono_fast_ns() : 0;
	}
}

/* What perf_event_read_local() does, which is not exported. */
bool __kprobes kpmc_set_read_driver(const struct kpmc_set *set, u64 *totals)
{
	unsigned long flags;
	unsigned int i;

	raw_local_irq_save(flags);
	for (i = 0; i < set->nr_counters; i++) {
		struct perf_event *event = set->counter[i];

		/* From an NMI in the middle of a move, ->read() would add another's counter. */
		if (event->state != PERF_EVENT_STATE_ACTIVE || (event->hw.state & PERF_HES_STOPPED))
			break;
		event->pmu->read(event);
		totals[set->position[i]] = local64_read(&event->count);
	}
	raw_local_irq_restore(flags);

	kpmc_set_read_others(set, totals);
	return i == set->nr_counters;
}

bool __kprobes kpmc_set_read(const struct kpmc_set *set, u64 *totals)
{
	bool counting = true;

	if (set->nr_counters && !set->direct)
		return kpmc_set_read_driver(set, totals);

	if (set->nr_counters == 2)
		counting = kpmc_set_read_two(set, totals);
	else if (set->nr_counters)
		counting = kpmc_set_read_many(set, totals);
	kpmc_set_read_others(set, totals);
	return counting;
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_set_read);

/*
 * perf does not know when a hypervisor has taken a counter away, nor that its
 * own driver has paused them all. Both show as a zero from an event that always
 * counts. In a list with no such event, only the pause can be detected.
 */
bool __kprobes kpmc_set_stood_still(const struct kpmc_set *set, const s64 *delta)
{
	unsigned int n, still = 0;

	for (n = 0; n < set->nr_counters; n++)
		if (!delta[set->position[n]])
			still |= BIT(set->position[n]);
	if (set->steady)
		return still & set->steady;
	return set->pausable && still && hweight8(still) == set->nr_counters &&
	       kpmc_arch_pmu_paused();
}
