// SPDX-License-Identifier: GPL-2.0
/*
 * The spans that calibration measures. They are written as a driver would write
 * them, and compiled as a driver is, so that they cost the same.
 */
#include <kpmc/kpmc.h>

#include "core/regions/calibrate.h"
#include "core/regions/experiments.h"
#include "core/regions/span.h"

static struct kpmc_record *scratch;
static DEFINE_PER_CPU(struct __kpmc_slot, scratch_slot);
static DEFINE_PER_CPU(struct __kpmc_slot, site_slot);
static struct __kpmc_slot __percpu *one_instance = &scratch_slot;
/* This is its own stage and its own instance. */
static struct __kpmc_region enabled = {
	.key = STATIC_KEY_FALSE_INIT,
	.slots = &scratch_slot,
	.by_index = &one_instance,
};

static struct __kpmc_stage stage = { .parent = &enabled };
static struct __kpmc_region disabled = { .key = STATIC_KEY_FALSE_INIT, .slots = &scratch_slot };

/* Each experiment has its span on the stack, as drivers do, and ends with this. */
static __always_inline void give_values(const struct kpmc_span *span, s64 *values)
{
	unsigned int i;

	/* A loop would have the compiler set up a pointer, perhaps between the readings. */
	kpmc_for_each(i, KPMC_MAX_EVENTS)
		values[i] = kpmc_mark(&span->marks, net, i);
}

/* For the floors: a span with nothing in it, or with some units of work. */
#define DEFINE_SPAN(name, units)				\
static noinline void name(s64 *values)				\
{								\
	unsigned long x = 1;					\
	unsigned int i;						\
	KPMC_SPAN(span);					\
								\
	asm volatile("" : "+r" (x));				\
	__kpmc_open(&enabled, &span);				\
	asm volatile("" : "+r" (x) : : "memory");		\
	kpmc_for_each(i, units)					\
		x = kpmc_dependent_work(x);			\
	asm volatile("" : "+r" (x) : : "memory");		\
	kpmc_end(&span);					\
	give_values(&span, values);				\
}

DEFINE_SPAN(empty_span, 0)
DEFINE_SPAN(short_span, 1)
DEFINE_SPAN(long_span, LONG_UNITS)

/*
 * One stage from a begin and one from a lap, which differ by a cycle or two. At a
 * few addresses a lap takes several more, so there are four copies that take turns.
 */
#define DEFINE_STAGES(padding)					\
static noinline void stages_##padding(s64 *values)		\
{								\
	KPMC_SPAN(span);					\
								\
	asm volatile(".rept " #padding "; nop; .endr");		\
	__kpmc_open(&enabled, &span);				\
	barrier();						\
	__kpmc_split(&span, &stage, 1);			\
	barrier();						\
	__kpmc_split(&span, &stage, 1);			\
	give_values(&span, values);				\
	kpmc_end(&span);					\
}

DEFINE_STAGES(0)
DEFINE_STAGES(5)
DEFINE_STAGES(11)
DEFINE_STAGES(22)

/* For the costs: some steps on an enabled region, and the same on a disabled one. */
static __always_inline void steps(struct __kpmc_region *region, unsigned int laps, bool ends)
{
	KPMC_SPAN(span);
	unsigned int i;

	__kpmc_open(region, &span);
	kpmc_for_each(i, laps) {
		barrier();
		__kpmc_split(&span, &stage, 1);
	}
	barrier();
	if (ends)
		kpmc_end(&span);
}

#define DEFINE_STEPS(name, laps, ends)							\
	static noinline void name##_enabled(void) { steps(&enabled, laps, ends); }	\
	static noinline void name##_disabled(void) { steps(&disabled, laps, ends); }

DEFINE_STEPS(begin, 0, false)
DEFINE_STEPS(pair, 0, true)
DEFINE_STEPS(one_lap, 1, true)
DEFINE_STEPS(two_laps, 2, true)

static noinline void pair_with_choice(void)
{
	KPMC_SPAN(span);

	__kpmc_open(&enabled, &span);
	kpmc_set_instance(&span, 0);
	kpmc_end(&span);
}

static noinline void pair_with_bytes(void)
{
	KPMC_SPAN(span);

	__kpmc_open(&enabled, &span);
	barrier();
	kpmc_end_bytes(&span, 1, 1);
}

static noinline void no_steps(void)
{
	struct kpmc_span span __kpmc_uninitialized;

	barrier_data(&span);
}

static noinline void span_around(void (*inner)(void), s64 *values)
{
	KPMC_SPAN(span);

	__kpmc_open(&enabled, &span);
	inner();
	kpmc_end(&span);
	give_values(&span, values);
}

static const struct {
	unsigned int calls;			/* that one run records */
	void (*inner)(void);			/* to make a span around */
	void (*run)(s64 *values);		/* or this, which makes its own */
} experiments[NR_EXPERIMENTS] = {
	[EMPTY]		= { 1, .run = empty_span },
	[SHORT]		= { 1, .run = short_span },
	[LONG]		= { 1, .run = long_span },
	[STAGES]	= { 3 },
	[NOTHING]	= { 1, no_steps },
	[BEGIN_ON]	= { 1, begin_enabled },
	[BEGIN_OFF]	= { 1, begin_disabled },
	[PAIR_ON]	= { 2, pair_enabled },
	[PAIR_OFF]	= { 1, pair_disabled },
	[ONE_LAP_ON]	= { 3, one_lap_enabled },
	[ONE_LAP_OFF]	= { 1, one_lap_disabled },
	[TWO_LAPS_ON]	= { 4, two_laps_enabled },
	[TWO_LAPS_OFF]	= { 1, two_laps_disabled },
	[WITH_CHOICE]	= { 2, pair_with_choice },
	[WITH_BYTES]	= { 2, pair_with_bytes },
};

static bool run_trial(struct kpmc_calibrator *calibrator, unsigned int number, s64 *values)
{
	struct kpmc_setup trial = calibrator->prepare(calibrator, number, &site_slot);
	unsigned int i;

	if (trial.around) {
		span_around(trial.run, values);
		return scratch->ops == trial.calls + 1;
	}

	/* The site keeps its spans to itself, but the record has the values. */
	for (i = 0; i < scratch->nr_events; i++)
		kpmc_stat(scratch, sum, i) = 0;
	trial.run();
	for (i = 0; i < scratch->nr_events; i++)
		values[i] = kpmc_stat(scratch, sum, i);
	return scratch->ops == trial.calls;
}

bool kpmc_experiment_run(unsigned int experiment, unsigned int batch, s64 *values)
{
	static void (* const stages[])(s64 *values) = { stages_0, stages_5, stages_11, stages_22 };

	scratch->ops = 0;
	if (scratch->options.site)
		return run_trial(kpmc_calibrator_of(scratch->options.site), experiment, values);

	if (experiment == STAGES)
		stages[batch % ARRAY_SIZE(stages)](values);
	else if (experiments[experiment].run)
		experiments[experiment].run(values);
	else
		span_around(experiments[experiment].inner, values);
	return scratch->ops == experiments[experiment].calls;
}

void kpmc_experiments_init(struct kpmc_record *record)
{
	unsigned int cpu;

	scratch = record;
	record->descriptor = &enabled;
	for_each_possible_cpu(cpu) {
		per_cpu(scratch_slot, cpu).record = record;
		per_cpu(site_slot, cpu).record = record;
	}
	static_branch_enable(&enabled.key);
}
