// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the 64-bit totals of a set: directly, as read.h explains, or through the
 * PMU's driver. All of this can run inside a measurement, and in an NMI.
 */
#include <linux/irqflags.h>
#include <linux/kprobes.h>

#include "core/compat.h"
#include "core/pmu/clock.h"
#include "core/pmu/read.h"

struct static_key_false __kpmc_read_relaxed = STATIC_KEY_FALSE_INIT;

bool __kprobes kpmc_set_mark(const struct kpmc_set *set, struct __kpmc_mark *mark)
{
	unsigned long flags = kpmc_arch_freeze();
	bool counting;

	/* The usual number of counters gets code of its own. */
	if (likely(set->nr_counters == 2))
		counting = kpmc_marks_take(mark, set->counter, 2, NULL);
	else
		counting = kpmc_marks_take(mark, set->counter,
					   min_t(unsigned int, set->nr_counters, KPMC_MAX_EVENTS),
					   NULL);
	kpmc_arch_thaw(flags);
	return counting;
}

/* Fill in the events that have no counter: "time", and those of another core type. */
static __always_inline void kpmc_set_read_others(const struct kpmc_set *set, u64 *totals)
{
	unsigned long others = set->clocks | set->absent;

	for (; others; others &= others - 1) {
		unsigned int i = __ffs(others);

		totals[i] = set->clocks & BIT(i) ? kpmc_clock_now(set->tick_scale) : 0;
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
	struct __kpmc_mark mark[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	unsigned int n;

	if (set->nr_counters && !set->direct)
		return kpmc_set_read_driver(set, totals);

	if (!kpmc_set_mark(set, mark))
		return false;
	kpmc_fence(false);
	for (n = 0; n < set->nr_counters; n++)
		totals[set->position[n]] = kpmc_mark_total(&mark[n], set->counter[n], mark[n].raw);
	kpmc_set_read_others(set, totals);
	return true;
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
