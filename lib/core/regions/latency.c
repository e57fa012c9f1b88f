// SPDX-License-Identifier: GPL-2.0
/*
 * Latency regions. A stamp is the time of its begin, scrambled with a random
 * number of its region's. So memory that was never stamped, or was stamped for
 * another region, unscrambles to a time that is almost surely in the future.
 *
 * The end records on whichever CPU it runs. Neither step uses a counter.
 */
#include <linux/kprobes.h>
#include <linux/timekeeping.h>

#include "core/regions/span.h"

#include <kpmc/trace/tail.h>

/* While timekeeping is updated, this clock may go back a little between two CPUs. */
#define SKEW_NS NSEC_PER_USEC

u64 __kprobes __kpmc_stamp(const struct __kpmc_region *region)
{
	struct __kpmc_slot __percpu *slot = READ_ONCE(region->slots);
	struct kpmc_record *record;
	unsigned int skip;
	u64 stamp;

	preempt_disable_notrace();
	skip = raw_cpu_read(slot->skip);
	record = kpmc_record_here(&slot->record);
	stamp = READ_ONCE(record->stamp);
	if (skip) {
		raw_cpu_write(slot->skip, skip - 1);
	} else if (unlikely(stamp & KPMC_STAMP_DIVERTED)) {
		if (stamp & KPMC_STAMP_GATED)
			skip = !(kpmc_record_ask_gate(record, NULL) & KPMC_GATE_MEASURE);
		else
			raw_cpu_write(slot->skip, kpmc_record_next_skip(record));
	}
	preempt_enable_notrace();

	return skip ? 0 : ktime_get_mono_fast_ns() ^ region->secret;
}

static __always_inline enum kpmc_drop record_latency(struct kpmc_record *record, u64 then, u64 now)
{
	s64 elapsed = max_t(s64, now - then, 0);

	if (then > now + SKEW_NS)
		return KPMC_DROP_MISUSED;
	if (kpmc_record_is_stopped(record) || then < record->since_ns)
		return KPMC_DROP_RESTARTED;
	if (!kpmc_slow_add_call(record, &elapsed, 1, KPMC_FLOOR_END))
		return KPMC_DROP_NESTED;

	if (record->options.tail && elapsed > record->options.tail)
		trace_kpmc_tail(record->name, 1, (u64 *)&elapsed, 1);
	return KPMC_DROP_NONE;
}

void __kprobes __kpmc_elapsed(const struct __kpmc_region *region, unsigned long index, u64 stamp)
{
	u64 now = ktime_get_mono_fast_ns();
	struct __kpmc_slot __percpu *slot = __kpmc_slot_at(region, index);
	enum kpmc_drop reason = KPMC_DROP_MISUSED;

	preempt_disable_notrace();
	if (region->latency)
		reason = record_latency(kpmc_record_here(&slot->record), stamp ^ region->secret,
					now);
	if (reason)
		kpmc_slot_drop(slot, reason);
	preempt_enable_notrace();
}
