// SPDX-License-Identifier: GPL-2.0
/*
 * Calibration runs the real entry points, from real call sites, on a scratch
 * record with floors of 0. It takes the median: on hardware the minimum is a
 * lucky run, and subtracting it would bias every sum upward.
 */
#include <kpmc/kpmc.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/sort.h>

#include "counters/counters.h"
#include "regions/floor.h"

#define WARM_UPS	4
#define SAMPLES		15
#define MAX_RUNS	(WARM_UPS + 2 * SAMPLES)

/* An IPI that lands in a kprobe's handler gets no sample from any other kprobe. */
#define MAX_VISITS	16

static struct kpmc_calibrations macro_calibrations;
static unsigned int generation;		/* older calibrations are void */

static struct kpmc_record *scratch;
static DEFINE_PER_CPU(struct __kpmc_slot, scratch_slot);
static struct __kpmc_region scratch_stage = { .slots = &scratch_slot };

static noinline void empty_span(struct __kpmc_slot __percpu *slot)
{
	KPMC_SPAN(span);

	__kpmc_begin(slot, &span);
	kpmc_end(&span);
}

static noinline void one_lap(struct __kpmc_slot __percpu *slot)
{
	KPMC_SPAN(span);

	__kpmc_begin(slot, &span);
	__kpmc_split(&span, &scratch_stage, 1);
}

static noinline void two_laps(struct __kpmc_slot __percpu *slot)
{
	KPMC_SPAN(span);

	__kpmc_begin(slot, &span);
	__kpmc_split(&span, &scratch_stage, 1);
	__kpmc_split(&span, &scratch_stage, 1);
}

static noinline void lap_and_end(struct __kpmc_slot __percpu *slot)
{
	KPMC_SPAN(span);

	__kpmc_begin(slot, &span);
	__kpmc_split(&span, &scratch_stage, 1);
	kpmc_end(&span);
}

static noinline void dropped_lap_and_lap(struct __kpmc_slot __percpu *slot)
{
	KPMC_SPAN(span);

	__kpmc_begin(slot, &span);
	span.task = NULL;
	__kpmc_split(&span, &scratch_stage, 1);
	__kpmc_split(&span, &scratch_stage, 1);
}

static noinline void nested_spans(struct __kpmc_slot __percpu *slot)
{
	KPMC_SPAN(outer);
	struct kpmc_span inner __kpmc_uninitialized;

	__kpmc_begin(slot, &outer);
	__kpmc_clear(&inner);
	__kpmc_begin(scratch_stage.slots, &inner);
	kpmc_end(&inner);
	kpmc_end(&outer);
}

static void empty_site(struct __kpmc_slot __percpu *slot)
{
	scratch->options.site->run_empty(scratch->options.site, slot);
}

struct experiment {
	void (*run)(struct __kpmc_slot __percpu *slot);
	unsigned int calls;		/* that one run records */
	unsigned int nr_samples;
	s64 samples[KPMC_MAX_EVENTS][SAMPLES];
};

static void take_samples(void *data)
{
	struct experiment *e = data;
	unsigned int run, i;

	for (run = 0; run < MAX_RUNS && e->nr_samples < SAMPLES; run++) {
		scratch->ops = 0;
		for (i = 0; i < scratch->nr_events; i++)
			scratch->stat[i].sum = 0;

		e->run(&scratch_slot);
		if (run < WARM_UPS || scratch->ops != e->calls)
			continue;
		for (i = 0; i < scratch->nr_events; i++)
			e->samples[i][e->nr_samples] = scratch->stat[i].sum;
		e->nr_samples++;
	}
}

static int compare(const void *a, const void *b)
{
	return (*(const s64 *)a > *(const s64 *)b) - (*(const s64 *)a < *(const s64 *)b);
}

/* The median of all that one @run records. Fails if its spans keep being dropped. */
static bool measure(unsigned int cpu, void (*run)(struct __kpmc_slot __percpu *),
		    unsigned int calls, s64 *median)
{
	static struct experiment e;
	unsigned int i;

	e.run = run;
	e.calls = calls;
	e.nr_samples = 0;
	for (i = 0; i < MAX_VISITS && e.nr_samples < SAMPLES; i++)
		smp_call_function_single(cpu, take_samples, &e, true);
	if (e.nr_samples < SAMPLES)
		return false;

	for (i = 0; i < scratch->nr_events; i++) {
		sort(e.samples[i], SAMPLES, sizeof(s64), compare, NULL);
		median[i] = e.samples[i][SAMPLES / 2];
	}
	return true;
}

static bool calibrate_macros(struct kpmc_calibration *c, unsigned int cpu)
{
	s64 (*lap)[KPMC_MAX_EVENTS] = c->floors.lap;
	unsigned int i;

	if (!measure(cpu, empty_span, 1, c->floors.span) ||
	    !measure(cpu, one_lap, 1, lap[KPMC_BEGIN_TO_LAP]) ||
	    !measure(cpu, two_laps, 2, lap[KPMC_LAP_TO_LAP]) ||
	    !measure(cpu, lap_and_end, 2, lap[KPMC_LAP_TO_END]) ||
	    !measure(cpu, dropped_lap_and_lap, 1, lap[KPMC_REOPEN_TO_LAP]) ||
	    !measure(cpu, nested_spans, 2, c->cost))
		return false;

	for (i = 0; i < scratch->nr_events; i++) {
		lap[KPMC_LAP_TO_LAP][i] -= lap[KPMC_BEGIN_TO_LAP][i];
		/* The first stretch is in the stage, and again in the span's total. */
		lap[KPMC_LAP_TO_END][i] -= 2 * lap[KPMC_BEGIN_TO_LAP][i];
		/* Besides the inner pair's cost, that was one floor for each span. */
		c->cost[i] -= 2 * c->floors.span[i];
	}
	return true;
}

static void calibrate(struct kpmc_calibration *c, const struct kpmc_options *wanted,
		      unsigned int cpu)
{
	const struct kpmc_set *set = &kpmc_counters_cpu(cpu)->set;
	struct kpmc_options options = *wanted;

	options.sample = 1;
	if (options.tail)
		options.tail = S64_MAX;

	memset(c, 0, sizeof(*c));
	scratch->nr_events = set->nr;
	kpmc_record_clear(scratch, &options);
	kpmc_record_start(scratch, set, &c->floors);

	if (options.site)
		c->valid = measure(cpu, empty_site, 1, c->floors.span);
	else
		c->valid = calibrate_macros(c, cpu);
}

static struct kpmc_calibration *find(const struct kpmc_options *options,
				     const struct kpmc_core_type *type)
{
	unsigned int way = options->source ? 3 : options->clean ? 2 : !!options->tail;
	struct kpmc_calibrations *all = options->site ? options->site->calibrations :
							&macro_calibrations;

	lockdep_assert_held(&kpmc_mutex);
	if (all->generation != generation) {
		memset(all, 0, sizeof(*all));
		all->generation = generation;
	}
	return &all->by_way[way][type->index];
}

const struct kpmc_calibration *kpmc_floor_peek(const struct kpmc_options *options,
					       const struct kpmc_core_type *type)
{
	const struct kpmc_calibration *c = find(options, type);

	return c->valid ? c : NULL;
}

const struct kpmc_calibration *kpmc_floor_get(const struct kpmc_options *options, unsigned int cpu)
{
	struct kpmc_calibration *c = find(options, kpmc_cores_type_of(cpu));

	if (!c->valid)
		calibrate(c, options, cpu);
	return c->valid ? c : NULL;
}

void kpmc_floor_forget(void)
{
	generation++;
}

/* Allocated now, so that a CPU coming up never finds calibration out of memory. */
int kpmc_floor_init(void)
{
	unsigned int cpu;

	scratch = kpmc_record_alloc(KPMC_MAX_EVENTS, raw_smp_processor_id(), "floor");
	if (!scratch)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu(scratch_slot, cpu).record = scratch;
	return 0;
}

void kpmc_floor_exit(void)
{
	kvfree(scratch);
}
