// SPDX-License-Identifier: GPL-2.0
/*
 * Latency regions. A stamp is the time of its begin, scrambled with a random
 * number of its region's. So memory that was never stamped, or was stamped for
 * another region, unscrambles to a time that is almost surely in the future.
 *
 * The end records on whichever CPU it runs. Neither step needs a counter, but both
 * keep their cost out of the spans around them.
 */
#include <linux/kprobes.h>
#include <linux/timekeeping.h>

#include "core/span/account.h"
#include "core/span/slow.h"

/* While timekeeping is updated, this clock may go back a little between two CPUs. */
#define SKEW_NS NSEC_PER_USEC

static __always_inline void kpmc_latency_charge(const struct kpmc_record *record,
						enum kpmc_cost cost)
{
	struct kpmc_account *account = kpmc_account_here();

	/* The costs change while the record is started, as the CPU's counters come and go. */
	if (account->open && kpmc_record_live(record))
		kpmc_account_charge(account, READ_ONCE(record->costs)->of[cost],
				    account->nr_events);
}

u64 __kprobes __kpmc_stamp(const struct __kpmc_region *region)
{
	const struct kpmc_filter *filter;
	struct kpmc_record *record;
	bool measured = true;

	preempt_disable_notrace();
	record = kpmc_record_here(READ_ONCE(region->slots));
	if (unlikely(READ_ONCE(record->selective))) {
		filter = READ_ONCE(record->options.filter);
		measured = !filter || filter->passes(filter, NULL);
		if (kpmc_record_live(record))
			measured = kpmc_record_samples(record, measured);
	}
	kpmc_latency_charge(record, measured ? KPMC_COST_BEGIN : KPMC_COST_PASS);
	preempt_enable_notrace();

	return measured ? ktime_get_mono_fast_ns() ^ region->secret : 0;
}

/* Nobody knows what the tracers and the unwinder will take, so this measures it. */
static noinline void __kprobes kpmc_latency_check_slow(struct kpmc_record *record, s64 elapsed)
{
	struct kpmc_account *account = kpmc_account_here();
	u64 own[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	bool enclosed = account->open && kpmc_account_read(account, own);

	kpmc_slow_check(record, &(struct kpmc_finished) { .net = &elapsed, .ops = 1 });
	if (enclosed)
		kpmc_account_rewind(account, own);
}

void __kprobes __kpmc_elapsed(const struct __kpmc_region *region, unsigned long index, u64 stamp)
{
	u64 now = ktime_get_mono_fast_ns(), then = stamp ^ region->secret;
	struct __kpmc_slot __percpu *slot = __kpmc_slot_at(region, index);
	s64 elapsed = max_t(s64, now - then, 0);
	enum kpmc_cost cost = KPMC_COST_END;
	struct kpmc_record *record;

	preempt_disable_notrace();
	record = kpmc_record_here(slot);
	if (unlikely(!region->latency || then > now + SKEW_NS)) {
		kpmc_record_drop(slot, KPMC_DROP_MISUSED);
	} else if (unlikely(!kpmc_record_live(record) || then < record->since_ns)) {
		kpmc_record_drop(slot, KPMC_DROP_RESTARTED);
	} else if (unlikely(!kpmc_record_enter(record))) {
		kpmc_record_drop(slot, KPMC_DROP_NESTED);
	} else {
		kpmc_record_widen(record, &elapsed, 1);
		kpmc_record_add(record, &elapsed, 1, 1);
		kpmc_record_leave(record);
		if (unlikely(elapsed > READ_ONCE(record->threshold))) {
			kpmc_latency_check_slow(record, elapsed);
			cost = KPMC_COST_RARE_END;
		}
	}
	kpmc_latency_charge(record, cost);
	preempt_enable_notrace();
}
