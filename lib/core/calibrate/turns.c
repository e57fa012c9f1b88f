// SPDX-License-Identifier: GPL-2.0
/*
 * Counters and clocks can be coarse, so short experiments are run in batches that are added
 * up. The batches of all experiments take turns, so that a change in the machine's speed
 * hits them alike. Of each one's batches, the middle half counts.
 */
#include <linux/ktime.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "core/calibrate/turns.h"
#include "core/span/account.h"
#include "core/stats.h"

#define MIN_WARM_UPS	2U
#define MAX_BATCHES	128
/* This many are taken in any case, and are enough if they are all the same. */
#define MIN_BATCHES	4U
#define MIN_RUNS	32
#define MAX_NS		(20 * NSEC_PER_MSEC)

/* A coarse clock or a cold cache can add this many counts to a run. */
#define NOISE		1024

struct kpmc_batches {
	struct kpmc_turns *turns;
	unsigned int nr;
	bool all_same;
	u64 sums[KPMC_MAX_EVENTS][MAX_BATCHES];
};

static struct kpmc_batches *results;	/* for each experiment */

/* Without this, runs of equal length could stay in step with a coarse clock. */
static void kpmc_turns_wait_at_random(void)
{
	static u32 random;
	unsigned int n;

	random = random * 1664525 + 1013904223;
	for (n = reciprocal_scale(random, 64); n; n--)
		barrier();
}

/*
 * Interrupts are off during a batch, but an NMI, the firmware or a hypervisor can still take
 * the CPU. That stands out in the run that it hits, but may not in the sum of a batch. So
 * a run that reads far more than the @last one counts as that one did.
 */
static u64 kpmc_turns_undisturbed(u64 value, u64 last)
{
	return value > last + last / 2 + NOISE ? last : value;
}

/* Adds nothing if a run is spoiled, as when this interrupts a kprobe's handler. */
static void kpmc_turns_run_batch(void *data)
{
	struct kpmc_account *account = kpmc_account_here(), saved = *account;
	struct kpmc_batches *b = data;
	struct kpmc_turns *turns = b->turns;
	/* The experiments share their code, so its branches must be learned anew in each turn. */
	unsigned int warm_ups = max(turns->batch, MIN_WARM_UPS);
	u64 sum[KPMC_MAX_EVENTS] = {}, last[KPMC_MAX_EVENTS] = {};
	s64 values[KPMC_MAX_EVENTS];
	unsigned int run, i;

	/* The experiments may leave spans open, and may count other events than the user's. */
	account->set = turns->set;
	account->parts = NULL;
	memset(account->part_cost, 0, sizeof(account->part_cost));
	account->nr_events = turns->set->nr;
	for (run = 0; run < warm_ups + turns->batch; run++) {
		account->open = 0;
		account->nr_parts = 0;
		kpmc_turns_wait_at_random();
		if (!turns->run(turns, b - results, b->nr, values))
			goto restore;
		for (i = 0; i < turns->nr_values; i++) {
			u64 value = max_t(s64, values[i], 0);

			last[i] = run ? kpmc_turns_undisturbed(value, last[i]) : value;
			if (run >= warm_ups)
				sum[i] += last[i];
		}
	}

	for (i = 0; i < turns->nr_values; i++) {
		b->sums[i][b->nr] = sum[i];
		b->all_same &= sum[i] == b->sums[i][0];
	}
	b->nr++;
restore:
	*account = saved;
}

bool kpmc_turns_run(struct kpmc_turns *turns)
{
	struct kpmc_batches *b, *end = results + turns->nr_experiments;
	ktime_t deadline = ktime_add_ns(ktime_get(), MAX_NS);
	unsigned int turn, least = max(MIN_BATCHES, MIN_RUNS / turns->batch);

	for (b = results; b < end; b++) {
		b->turns = turns;
		b->nr = 0;
		b->all_same = true;
	}
	for (turn = 0; turn < MAX_BATCHES; turn++) {
		bool late = ktime_after(ktime_get(), deadline);

		for (b = results; b < end; b++)
			if (b->nr < least || !(late || b->all_same))
				smp_call_function_single(turns->cpu, kpmc_turns_run_batch, b, true);
	}
	for (b = results; b < end; b++)
		if (b->nr < least)
			return false;
	return true;
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_turns_run);

s64 kpmc_turns_mean(unsigned int experiment, unsigned int value)
{
	struct kpmc_batches *b = &results[experiment];

	return kpmc_middle_mean(b->sums[value], b->nr, b->nr / 4,
				KPMC_MEAN_SCALE / b->turns->batch);
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_turns_mean);

/* Allocated now, so that a CPU coming up never finds calibration out of memory. */
int kpmc_turns_init(void)
{
	results = kvmalloc_array(KPMC_MAX_TURNS, sizeof(*results), GFP_KERNEL);
	return results ? 0 : -ENOMEM;
}

void kpmc_turns_exit(void)
{
	kvfree(results);
}
