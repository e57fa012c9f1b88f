// SPDX-License-Identifier: GPL-2.0
/*
 * The 64-bit totals of a set.
 */
#include <linux/irqflags.h>
#include <linux/kprobes.h>
#include <linux/timekeeping.h>

#include "compat.h"
#include "counters/read.h"
#include "counters/set.h"

DEFINE_STATIC_KEY_FALSE(kpmc_read_relaxed);

static __always_inline bool read_direct(const struct kpmc_set *set, u64 *totals, unsigned int nr)
{
	struct __kpmc_marks marks[KPMC_MAX_EVENTS / 2] __kpmc_uninitialized;
	u64 raw[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	unsigned int i;

	if (!kpmc_marks_start(marks, raw, set->counter, nr))
		return false;
	kpmc_for_each(i, nr)
		totals[set->position[i]] = kpmc_marks_total(marks, set->counter, i, raw[i]);
	return true;
}

static __always_inline void read_others(const struct kpmc_set *set, u64 *totals)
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

	read_others(set, totals);
	return i == set->nr_counters;
}

static noinline bool __kprobes read_two(const struct kpmc_set *set, u64 *totals)
{
	return read_direct(set, totals, 2);
}

static noinline bool __kprobes read_many(const struct kpmc_set *set, u64 *totals)
{
	return read_direct(set, totals, min_t(unsigned int, set->nr_counters, KPMC_MAX_EVENTS));
}

bool __kprobes kpmc_set_read(const struct kpmc_set *set, u64 *totals)
{
	bool counting = true;

	if (set->nr_counters && !set->direct)
		return kpmc_set_read_driver(set, totals);

	if (set->nr_counters == 2)
		counting = read_two(set, totals);
	else if (set->nr_counters)
		counting = read_many(set, totals);
	read_others(set, totals);
	return counting;
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_set_read);
