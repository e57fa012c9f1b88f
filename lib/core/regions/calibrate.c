// SPDX-License-Identifier: GPL-2.0
/*
 * Calibration runs the real entry points from real call sites, on a scratch record
 * whose costs are all 0. Each experiment is a span around something.
 *
 * Counters and clocks can be coarse, so a batch of runs is added up. Batches of
 * all experiments take turns, so that a change in the machine's speed hits them
 * alike, and the middle half of each one's batches counts.
 */
#include <linux/ktime.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "core/counters/counters.h"
#include "core/regions/calibrate.h"
#include "core/regions/experiments.h"
#include "core/stats.h"

#define WARM_UPS	2
#define BATCH		KPMC_READING_SCALE
#define MAX_BATCHES	128
/* This many are taken in any case, and are enough if they are all the same. */
#define MIN_BATCHES	4
#define MAX_NS		(20 * NSEC_PER_MSEC)

static struct kpmc_calibrations macro_calibrations;
static LIST_HEAD(calibrators);
static unsigned int generation;		/* older calibrations are void */

static struct kpmc_record *scratch;

struct batches {
	unsigned int nr;
	bool all_same;
	u64 sums[KPMC_MAX_EVENTS][MAX_BATCHES];
};

static struct batches *results;		/* for each experiment, or each trial of a site */

/* Without this, runs of equal length could stay in step with a coarse clock. */
static void wait_at_random(void)
{
	unsigned int n;

	for (n = kpmc_record_random(scratch, 64); n; n--)
		barrier();
}

/* Adds nothing if a span is dropped, as when this interrupts a kprobe's handler. */
static void run_batch(void *data)
{
	struct batches *b = data;
	unsigned int e = b - results;
	u64 sum[KPMC_MAX_EVENTS] = {};
	s64 values[KPMC_MAX_EVENTS];
	unsigned int run, i;

	for (run = 0; run < WARM_UPS + BATCH; run++) {
		wait_at_random();
		if (!kpmc_experiment_run(e, b->nr, values))
			return;
		for (i = 0; run >= WARM_UPS && i < scratch->nr_events; i++)
			sum[i] += max_t(s64, values[i], 0);
	}

	for (i = 0; i < scratch->nr_events; i++) {
		b->sums[i][b->nr] = sum[i];
		b->all_same &= sum[i] == b->sums[i][0];
	}
	b->nr++;
}

/* Returns false if some experiment's spans keep being dropped. */
static bool run_experiments(unsigned int cpu, unsigned int nr)
{
	ktime_t deadline = ktime_add_ns(ktime_get(), MAX_NS);
	struct batches *b;
	unsigned int turn;

	for (b = results; b < results + nr; b++) {
		b->nr = 0;
		b->all_same = true;
	}
	for (turn = 0; turn < MAX_BATCHES; turn++) {
		bool late = ktime_after(ktime_get(), deadline);

		for (b = results; b < results + nr; b++)
			if (b->nr < MIN_BATCHES || !(late || b->all_same))
				smp_call_function_single(cpu, run_batch, b, true);
	}
	for (b = results; b < results + nr; b++)
		if (b->nr < MIN_BATCHES)
			return false;
	return true;
}

/* What one run of an experiment reads, in units of 1 / BATCH. */
static s64 mean_reading(unsigned int e, unsigned int event)
{
	struct batches *b = &results[e];

	return kpmc_middle_mean(b->sums[event], b->nr, b->nr / 4, 1);
}

static s64 cost_of(enum kpmc_experiment on, unsigned int event)
{
	return mean_reading(on, event) - mean_reading(on + 1, event);
}

static void work_out_macros(struct kpmc_calibration *c, unsigned int i)
{
	s64 unit = div_s64(mean_reading(LONG, i) - mean_reading(SHORT, i), LONG_UNITS - 1);
	s64 begin = cost_of(BEGIN_ON, i), pair = cost_of(PAIR_ON, i);
	s64 one_lap = cost_of(ONE_LAP_ON, i), lap = cost_of(TWO_LAPS_ON, i) - one_lap;
	/*
	 * The test for an open span comes before the end's fence. It takes some cycles
	 * in an empty span, but beside real work it takes none, and must not be subtracted.
	 */
	s64 hidden = max_t(s64, mean_reading(EMPTY, i) + unit - mean_reading(SHORT, i), 0);

	c->costs.of[KPMC_FLOOR_END][i] = kpmc_reading_cost(mean_reading(EMPTY, i) - hidden);
	c->costs.of[KPMC_FLOOR_LAP][i] = kpmc_reading_cost(mean_reading(STAGES, i) / 2 - hidden);
	c->costs.of[KPMC_COST_START][i] = kpmc_reading_cost(begin);
	c->costs.of[KPMC_COST_END][i] = kpmc_reading_cost(pair - begin);
	c->costs.of[KPMC_COST_LAP][i] = kpmc_reading_cost(lap - begin);
	c->costs.of[KPMC_COST_LAPPED_END][i] = kpmc_reading_cost(one_lap - lap - begin);
	c->costs.of[KPMC_COST_CHOICE][i] =
		kpmc_reading_cost(mean_reading(WITH_CHOICE, i) - mean_reading(PAIR_ON, i));
	c->costs.of[KPMC_COST_BYTES][i] =
		kpmc_reading_cost(mean_reading(WITH_BYTES, i) - mean_reading(PAIR_ON, i));
	c->pair_cost[i] = kpmc_reading_cost(mean_reading(PAIR_ON, i) - mean_reading(NOTHING, i));
}

static void work_out_site(struct kpmc_calibration *c, unsigned int i)
{
	struct kpmc_calibrator *calibrator = kpmc_calibrator_of(scratch->options.site);
	s64 readings[KPMC_MAX_TRIALS] = {};
	unsigned int trial;

	for (trial = 0; trial < calibrator->nr_trials; trial++)
		readings[trial] = mean_reading(trial, i);
	calibrator->work_out(calibrator, c, i, readings);
}

/* Choosing the next sample is a part of what a site's call costs. */
static bool is_sampled_site(const struct kpmc_options *options)
{
	return options->site && options->sample > 1;
}

void kpmc_calibrate(struct kpmc_calibration *c, const struct kpmc_options *wanted,
		    const struct kpmc_set *set, unsigned int cpu)
{
	struct kpmc_options options = *wanted;
	unsigned int i;

	if (!is_sampled_site(wanted))
		options.sample = 1;
	if (options.tail)
		options.tail = S64_MAX;

	*c = (struct kpmc_calibration) { .path = kpmc_record_path(set, &options) };
	scratch->nr_events = set->nr;
	scratch->cpu_overhead = per_cpu_ptr(&kpmc_overhead[0], cpu);
	kpmc_record_clear(scratch, &options);
	kpmc_record_start(scratch, set, &c->costs);
	/* The record stays on the path for sampling, but passes over no call. */
	scratch->options.sample = 1;

	c->valid = run_experiments(cpu, options.site ? kpmc_calibrator_of(options.site)->nr_trials :
						       NR_EXPERIMENTS);
	for (i = 0; c->valid && i < set->nr; i++)
		(options.site ? work_out_site : work_out_macros)(c, i);
}

static struct kpmc_calibration *find_calibration(const struct kpmc_options *options,
						 const struct kpmc_core_type *type)
{
	unsigned int option = options->source ? 3 : options->clean ? 2 : !!options->tail;
	struct kpmc_calibrations *all = options->site ? options->site->calibrations :
							&macro_calibrations;

	lockdep_assert_held(&kpmc_mutex);
	if (all->generation != generation) {
		memset(all, 0, sizeof(*all));
		all->generation = generation;
	}
	return &all->by_option[is_sampled_site(options)][option][type->index];
}

const struct kpmc_calibration *kpmc_calibration_peek(const struct kpmc_options *options,
						     const struct kpmc_core_type *type)
{
	const struct kpmc_calibration *c = find_calibration(options, type);

	return c->valid ? c : NULL;
}

static const struct kpmc_calibration *find_or_calibrate(const struct kpmc_options *options,
							unsigned int cpu)
{
	struct kpmc_calibration *c = find_calibration(options, kpmc_cores_type_of(cpu));
	const struct kpmc_set *set = &kpmc_counters_cpu(cpu)->set;

	/* The path for time changes with the clocksource. */
	if (!c->valid || c->path != kpmc_record_path(set, options))
		kpmc_calibrate(c, options, set, cpu);
	return c->valid ? c : NULL;
}

static void update_site_costs(struct kpmc_calibrator *calibrator, unsigned int cpu)
{
	struct kpmc_site site = { .calibrations = &calibrator->calibrations };
	struct kpmc_options options = { .sample = 1, .site = &site };
	const struct kpmc_calibration *c = find_or_calibrate(&options, cpu);

	*per_cpu_ptr(calibrator->costs, cpu) = c ? c->site_costs : (struct kpmc_site_costs) {};
}

const struct kpmc_calibration *kpmc_calibration_get(const struct kpmc_options *options,
						    unsigned int cpu)
{
	struct kpmc_calibrator *calibrator;

	/* Any site may come to run inside the spans that the caller is about to allow. */
	list_for_each_entry(calibrator, &calibrators, node)
		update_site_costs(calibrator, cpu);
	return find_or_calibrate(options, cpu);
}

void kpmc_calibrator_add(struct kpmc_calibrator *calibrator)
{
	lockdep_assert_held(&kpmc_mutex);
	list_add(&calibrator->node, &calibrators);
}

void kpmc_calibrator_remove(struct kpmc_calibrator *calibrator)
{
	lockdep_assert_held(&kpmc_mutex);
	list_del(&calibrator->node);
}

void kpmc_calibration_forget(void)
{
	generation++;
}

/* Allocated now, so that a CPU coming up never finds calibration out of memory. */
int kpmc_calibration_init(void)
{
	BUILD_BUG_ON(NR_EXPERIMENTS > KPMC_MAX_TRIALS);
	scratch = kpmc_record_alloc(KPMC_MAX_EVENTS, raw_smp_processor_id(), "floor");
	results = kvmalloc_array(KPMC_MAX_TRIALS, sizeof(*results), GFP_KERNEL);
	if (!scratch || !results) {
		kpmc_calibration_exit();
		return -ENOMEM;
	}
	kpmc_experiments_init(scratch);
	return 0;
}

void kpmc_calibration_exit(void)
{
	kvfree(results);
	kvfree(scratch);
}
