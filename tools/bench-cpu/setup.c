// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for perf and for the registration of regions. Everything else, from
 * the calibration to the recording, is kpmc's own code.
 */
#include <linux/slab.h>

#include "core/calibrate/experiments.h"
#include "core/span/parts.h"
#include "driver.h"

DEFINE_PER_CPU_ALIGNED(struct pcpu_hot, pcpu_hot);
DEFINE_PER_CPU_READ_MOSTLY(unsigned long, this_cpu_off);
unsigned long __per_cpu_offset[NR_CPUS];
unsigned int nr_cpu_ids = 1;

static struct task_struct task;
static struct perf_event events[KPMC_MAX_EVENTS];
static struct kpmc_set set;
static DEFINE_PER_CPU(struct __kpmc_slot, slots[NR_ROWS]);
static struct kpmc_record *records[NR_ROWS];

int setup_kernel(unsigned long per_cpu_offset)
{
	unsigned int row;

	__per_cpu_offset[0] = per_cpu_offset;
	raw_cpu_write(this_cpu_off, per_cpu_offset);
	raw_cpu_write(pcpu_hot.current_task, &task);
	raw_cpu_write(pcpu_hot.preempt_count, PREEMPT_ENABLED);

	for (row = 0; row < NR_ROWS; row++) {
		records[row] = kpmc_record_alloc(KPMC_MAX_EVENTS, 0);
		if (!records[row])
			return -ENOMEM;
		records[row]->descriptor = descriptors[row];
		per_cpu(slots[row], 0).record = records[row];
		/* A stage has the descriptor of its region, which comes first. */
		if (!descriptors[row]->slots)
			descriptors[row]->slots = &slots[row];
	}
	static_branch_enable(&descriptors[REGION]->key);
	return kpmc_turns_init() || kpmc_calibrate_init() ? -ENOMEM : 0;
}

static void describe_set(unsigned int nr_counters)
{
	unsigned int i;

	set = (struct kpmc_set) { .nr = nr_counters, .nr_counters = nr_counters, .direct = true };
	for (i = 0; i < nr_counters; i++) {
		events[i].hw.event_base_rdpmc = counter_index[i % 2];
		events[i].hw.sample_period = GENMASK_ULL(46, 0);
		set.counter[i] = &events[i];
		set.position[i] = i;
		set.steady |= BIT(i);
	}
	if (!nr_counters) {
		/* A tick of the TSC passes for a nanosecond. */
		set.nr = 1;
		set.clocks = BIT(0);
		set.tick_scale = BIT_ULL(32);
	}
}

int calibrate_and_start(const struct settings *settings)
{
	struct kpmc_options options = kpmc_default_options;
	static struct kpmc_costs costs;
	static struct kpmc_parts log;
	unsigned int row;

	if (settings->relaxed)
		static_branch_enable(&__kpmc_read_relaxed);
	else
		static_branch_disable(&__kpmc_read_relaxed);
	describe_set(settings->nr_counters);

	options.clean = settings->clean;
	if (!kpmc_calibrate(&costs, &options, &set, 0))
		return -EIO;
	kpmc_account_start(0, &set, &costs);
	per_cpu(kpmc_accounts, 0).parts = settings->slowest ? &log : NULL;
	for (row = 0; row < NR_ROWS; row++) {
		kpmc_record_stop(records[row], 0);
		records[row]->nr_events = set.nr;
		kpmc_record_clear(records[row]);
		kpmc_record_start(records[row], 1, &options, &set, &costs);
	}
	return 0;
}

void enable_inner(int enabled)
{
	if (enabled)
		static_branch_enable(&descriptors[INNER]->key);
	else
		static_branch_disable(&descriptors[INNER]->key);
}

long take_sum(enum row row)
{
	return xchg(&records[row]->event[0].sum, 0);
}

void evict_record(enum row row)
{
	evict(records[row], kpmc_record_size(set.nr));
}

void evict_counters(void)
{
	evict(events, set.nr * sizeof(*events));
	evict(&set, sizeof(set));
	evict(per_cpu(slots, 0), sizeof(slots));
	evict(records[REGION]->costs, sizeof(struct kpmc_costs));
	evict(per_cpu_ptr(&kpmc_accounts, 0), sizeof(struct kpmc_account));
}
