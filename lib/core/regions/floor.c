// SPDX-License-Identifier: GPL-2.0
/*
 * Calibration runs the real entry points from real call sites, on a scratch record
 * whose costs are all 0. Each experiment is a span around something.
 *
 * Counters and clocks can be coarse, so a batch of runs is added up. Batches of
 * all experiments take turns, so that a change in the machine's speed hits them
 * alike, and the middle half of each one's batches counts.
 */
#include <kpmc/kpmc.h>
#include <linux/ktime.h>
#include <linux/slab.h>
#include <linux/smp.h>

#include "core/counters/counters.h"
#include "core/regions/floor.h"
#include "core/regions/span.h"
#include "core/stats.h"

#define WARM_UPS	2
#define BATCH		16
#define MAX_BATCHES	128
/* This many are taken in any case, and are enough if they are all the same. */
#define MIN_BATCHES	4
#define MAX_NS		(20 * NSEC_PER_MSEC)

static struct kpmc_calibrations macro_calibrations;
static unsigned int generation;		/* older calibrations are void */

static struct kpmc_record *scratch;
static DEFINE_PER_CPU(struct __kpmc_slot, scratch_slot);
static struct __kpmc_region enabled = { .key = STATIC_KEY_FALSE_INIT, .slots = &scratch_slot };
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

#define LONG_UNITS 4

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
	__kpmc_split(&span, &enabled, 1);			\
	barrier();						\
	__kpmc_split(&span, &enabled, 1);			\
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
		__kpmc_split(&span, region, 1);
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

static noinline void no_steps(void)
{
	struct kpmc_span span __kpmc_uninitialized;

	barrier_data(&span);
}

static void site_enabled(void)
{
	scratch->options.site->run_empty(scratch->options.site, &scratch_slot);
}

static void site_disabled(void)
{
	scratch->options.site->run_empty(scratch->options.site, NULL);
}

/* The site keeps its span to itself, but the record has the values. */
static void empty_site(s64 *values)
{
	unsigned int i;

	for (i = 0; i < scratch->nr_events; i++)
		kpmc_stat(scratch, sum, i) = 0;
	site_enabled();
	for (i = 0; i < scratch->nr_events; i++)
		values[i] = kpmc_stat(scratch, sum, i);
}

static noinline void span_around(void (*inner)(void), s64 *values)
{
	KPMC_SPAN(span);

	__kpmc_open(&enabled, &span);
	inner();
	kpmc_end(&span);
	give_values(&span, values);
}

/* Each that ends in _ON is followed by the same on a disabled region. */
enum experiment {
	EMPTY, SHORT, LONG, STAGES, NOTHING,
	BEGIN_ON, BEGIN_OFF, PAIR_ON, PAIR_OFF, ONE_LAP_ON, ONE_LAP_OFF, TWO_LAPS_ON, TWO_LAPS_OFF,
	SITE_EMPTY, SITE_ON, SITE_OFF,
	NR_EXPERIMENTS
};

struct batches {
	unsigned int nr;
	bool all_same;
	u64 sums[KPMC_MAX_EVENTS][MAX_BATCHES];
};

static struct batches *results;		/* for each experiment */

static void empty_stages(s64 *values)
{
	static void (* const copies[])(s64 *values) = { stages_0, stages_5, stages_11, stages_22 };

	copies[results[STAGES].nr % ARRAY_SIZE(copies)](values);
}

static const struct {
	unsigned int calls;			/* that one run records */
	void (*inner)(void);			/* to make a span around */
	void (*run)(s64 *values);		/* or this, which makes its own */
} experiments[NR_EXPERIMENTS] = {
	[EMPTY]		= { 1, .run = empty_span },
	[SHORT]		= { 1, .run = short_span },
	[LONG]		= { 1, .run = long_span },
	[STAGES]	= { 3, .run = empty_stages },
	[NOTHING]	= { 1, no_steps },
	[BEGIN_ON]	= { 1, begin_enabled },
	[BEGIN_OFF]	= { 1, begin_disabled },
	[PAIR_ON]	= { 2, pair_enabled },
	[PAIR_OFF]	= { 1, pair_disabled },
	[ONE_LAP_ON]	= { 3, one_lap_enabled },
	[ONE_LAP_OFF]	= { 1, one_lap_disabled },
	[TWO_LAPS_ON]	= { 4, two_laps_enabled },
	[TWO_LAPS_OFF]	= { 1, two_laps_disabled },
	[SITE_EMPTY]	= { 1, .run = empty_site },
	[SITE_ON]	= { 2, site_enabled },
	[SITE_OFF]	= { 1, site_disabled },
};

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
	enum experiment e = b - results;
	u64 sum[KPMC_MAX_EVENTS] = {};
	s64 values[KPMC_MAX_EVENTS];
	unsigned int run, i;

	for (run = 0; run < WARM_UPS + BATCH; run++) {
		wait_at_random();
		scratch->ops = 0;
		if (experiments[e].run)
			experiments[e].run(values);
		else
			span_around(experiments[e].inner, values);
		if (scratch->ops != experiments[e].calls)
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
static bool run_experiments(unsigned int cpu, enum experiment first, enum experiment last)
{
	ktime_t deadline = ktime_add_ns(ktime_get(), MAX_NS);
	struct batches *b;
	unsigned int turn;

	for (b = results + first; b <= results + last; b++) {
		b->nr = 0;
		b->all_same = true;
	}
	for (turn = 0; turn < MAX_BATCHES; turn++) {
		bool late = ktime_after(ktime_get(), deadline);

		for (b = results + first; b <= results + last; b++)
			if (b->nr < MIN_BATCHES || !(late || b->all_same))
				smp_call_function_single(cpu, run_batch, b, true);
	}
	for (b = results + first; b <= results + last; b++)
		if (b->nr < MIN_BATCHES)
			return false;
	return true;
}

/* What one run of an experiment reads, in units of 1 / BATCH. */
static s64 reading(enum experiment e, unsigned int event)
{
	struct batches *b = &results[e];

	return kpmc_middle_mean(b->sums[event], b->nr, b->nr / 4, 1);
}

static s64 cost_of(enum experiment on, unsigned int event)
{
	return reading(on, event) - reading(on + 1, event);
}

static u32 whole(s64 fraction)
{
	return DIV_ROUND_CLOSEST_ULL(max_t(s64, fraction, 0), BATCH);
}

static void work_out_macros(struct kpmc_calibration *c, unsigned int i)
{
	s64 unit = div_s64(reading(LONG, i) - reading(SHORT, i), LONG_UNITS - 1);
	s64 begin = cost_of(BEGIN_ON, i), pair = cost_of(PAIR_ON, i);
	s64 one_lap = cost_of(ONE_LAP_ON, i), lap = cost_of(TWO_LAPS_ON, i) - one_lap;
	/*
	 * The test for an open span comes before the end's fence. It takes some cycles
	 * in an empty span, but beside real work it takes none, and must not be subtracted.
	 */
	s64 hidden = max_t(s64, reading(EMPTY, i) + unit - reading(SHORT, i), 0);

	c->costs.of[KPMC_FLOOR_END][i] = whole(reading(EMPTY, i) - hidden);
	c->costs.of[KPMC_FLOOR_LAP][i] = whole(reading(STAGES, i) / 2 - hidden);
	c->costs.of[KPMC_COST_START][i] = whole(begin);
	c->costs.of[KPMC_COST_END][i] = whole(pair - begin);
	c->costs.of[KPMC_COST_LAP][i] = whole(lap - begin);
	c->costs.of[KPMC_COST_LAPPED_END][i] = whole(one_lap - lap - begin);
	c->pair_cost[i] = whole(reading(PAIR_ON, i) - reading(NOTHING, i));
}

static void work_out_site(struct kpmc_calibration *c, unsigned int i)
{
	c->pair_cost[i] = whole(cost_of(SITE_ON, i));
	c->costs.of[KPMC_COST_END][i] = c->pair_cost[i];
	c->costs.of[KPMC_FLOOR_END][i] = whole(reading(SITE_EMPTY, i));
}

void kpmc_calibrate(struct kpmc_calibration *c, const struct kpmc_options *wanted,
		    const struct kpmc_set *set, unsigned int cpu)
{
	struct kpmc_options options = *wanted;
	unsigned int i;

	options.sample = 1;
	if (options.tail)
		options.tail = S64_MAX;

	*c = (struct kpmc_calibration) { .path = kpmc_record_path(set, &options) };
	scratch->nr_events = set->nr;
	scratch->cpu_overhead = per_cpu_ptr(&kpmc_overhead[0], cpu);
	kpmc_record_clear(scratch, &options);
	kpmc_record_start(scratch, set, &c->costs);

	c->valid = options.site ? run_experiments(cpu, SITE_EMPTY, SITE_OFF) :
				  run_experiments(cpu, EMPTY, TWO_LAPS_OFF);
	for (i = 0; c->valid && i < set->nr; i++)
		(options.site ? work_out_site : work_out_macros)(c, i);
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
	const struct kpmc_set *set = &kpmc_counters_cpu(cpu)->set;

	/* The path for time changes with the clocksource. */
	if (!c->valid || c->path != kpmc_record_path(set, options))
		kpmc_calibrate(c, options, set, cpu);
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
	results = kvmalloc_array(NR_EXPERIMENTS, sizeof(*results), GFP_KERNEL);
	if (!scratch || !results) {
		kpmc_floor_exit();
		return -ENOMEM;
	}
	for_each_possible_cpu(cpu)
		per_cpu(scratch_slot, cpu).record = scratch;
	static_branch_enable(&enabled.key);
	return 0;
}

void kpmc_floor_exit(void)
{
	kvfree(results);
	kvfree(scratch);
}
