// SPDX-License-Identifier: GPL-2.0
/*
 * The experiments that calibrate the macros. They are written as a driver would write
 * them, and compiled as a driver is, so that they cost the same.
 */
#include <kpmc/kpmc.h>

#include "core/calibrate/experiments.h"
#include "core/span/account.h"

/* The units of work in the long span. The short one has one. */
#define LONG_UNITS 4

static struct __kpmc_stage stage = { .parent = &kpmc_scratch };
static struct __kpmc_region disabled = { .key = STATIC_KEY_FALSE_INIT };

/* For the floors: a span with nothing in it, or with some units of work. */
#define DEFINE_SPAN(name, units)				\
static noinline void kpmc_experiment_##name(void)		\
{								\
	unsigned long x = 1;					\
	unsigned int i;						\
	KPMC_SPAN(span);					\
								\
	asm volatile("" : "+r" (x));				\
	__kpmc_open(&kpmc_scratch, &span);			\
	asm volatile("" : "+r" (x) : : "memory");		\
	kpmc_for_each(i, units)					\
		x = kpmc_dependent_work(x);			\
	asm volatile("" : "+r" (x) : : "memory");		\
	kpmc_end(&span);					\
}

DEFINE_SPAN(empty, 0)
DEFINE_SPAN(short, 1)
DEFINE_SPAN(long, LONG_UNITS)

/*
 * One stage from a begin and one from a lap, which differ by a cycle or two. At a
 * few addresses a lap takes several more, so there are four copies that take turns.
 */
#define DEFINE_STAGES(padding)					\
static noinline void kpmc_experiment_stages_##padding(void)	\
{								\
	KPMC_SPAN(span);					\
								\
	asm volatile(".rept " #padding "; nop; .endr");		\
	__kpmc_open(&kpmc_scratch, &span);			\
	barrier();						\
	__kpmc_split(&span, &stage, 1);				\
	barrier();						\
	__kpmc_split(&span, &stage, 1);				\
	barrier();						\
	kpmc_cancel(&span);					\
}

DEFINE_STAGES(0)
DEFINE_STAGES(5)
DEFINE_STAGES(11)
DEFINE_STAGES(22)

/* For the costs: @steps on the enabled region, and the same on a disabled one. */
#define DEFINE_STEPS(name, steps)				\
static noinline void kpmc_experiment_##name##_on(void)		\
{								\
	KPMC_SPAN(span);					\
								\
	__kpmc_open(&kpmc_scratch, &span);			\
	barrier();						\
	steps;							\
}								\
								\
static noinline void kpmc_experiment_##name##_off(void)		\
{								\
	KPMC_SPAN(span);					\
								\
	__kpmc_open(&disabled, &span);				\
	barrier();						\
	steps;							\
}

DEFINE_STEPS(begin, barrier())
DEFINE_STEPS(pair, kpmc_end(&span))
DEFINE_STEPS(lap, __kpmc_split(&span, &stage, 1); barrier(); kpmc_end(&span))
DEFINE_STEPS(cancel, kpmc_cancel(&span))
DEFINE_STEPS(bytes, kpmc_end_bytes(&span, 1, 1))

static noinline void kpmc_experiment_nothing(void)
{
	struct kpmc_span span __kpmc_uninitialized;

	barrier_data(&span);
}

/* What switch.c does to an account before it has read it, and after it has rewound it. */
static noinline void kpmc_experiment_switch(void)
{
	u64 own[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	struct kpmc_account *account = kpmc_account_here();

	if (kpmc_account_read(account, own))
		kpmc_account_rewind(account, own);
}

enum {
	EMPTY, SHORT, LONG, STAGES, NOTHING, SWITCH,
	BEGIN, BEGIN_OFF, PASSED_BEGIN,
	PAIR, PAIR_OFF, PASSED_PAIR, RARE_PAIR, LOGGED_PAIR,
	LAP, LAP_OFF, RARE_LAP, LOGGED_LAP,
	CANCEL, CANCEL_OFF, BYTES, BYTES_OFF, KEPT_BYTES,
	NR_SPAN_EXPERIMENTS
};

static const struct kpmc_experiment span_experiments[NR_SPAN_EXPERIMENTS] = {
	[EMPTY]		= { kpmc_experiment_empty, 1, .own = true },
	[SHORT]		= { kpmc_experiment_short, 1, .own = true },
	[LONG]		= { kpmc_experiment_long, 1, .own = true },
	[STAGES]	= { NULL, 2, .own = true },
	[NOTHING]	= { kpmc_experiment_nothing },
	[SWITCH]	= { kpmc_experiment_switch },
	[BEGIN]		= { kpmc_experiment_begin_on },
	[BEGIN_OFF]	= { kpmc_experiment_begin_off },
	[PASSED_BEGIN]	= { kpmc_experiment_begin_on, .skip = 1 },
	[PAIR]		= { kpmc_experiment_pair_on, 1 },
	[PAIR_OFF]	= { kpmc_experiment_pair_off },
	[PASSED_PAIR]	= { kpmc_experiment_pair_on, .skip = 1 },
	[RARE_PAIR]	= { kpmc_experiment_pair_on, 1, .rare = true },
	[LOGGED_PAIR]	= { kpmc_experiment_pair_on, 1, .parts = true },
	[LAP]		= { kpmc_experiment_lap_on, 2 },
	[LAP_OFF]	= { kpmc_experiment_lap_off },
	[RARE_LAP]	= { kpmc_experiment_lap_on, 2, .rare = true },
	[LOGGED_LAP]	= { kpmc_experiment_lap_on, 2, .parts = true },
	[CANCEL]	= { kpmc_experiment_cancel_on },
	[CANCEL_OFF]	= { kpmc_experiment_cancel_off },
	[BYTES]		= { kpmc_experiment_bytes_on, 1 },
	[BYTES_OFF]	= { kpmc_experiment_bytes_off },
	[KEPT_BYTES]	= { kpmc_experiment_bytes_on, 1, .rare = true },
};

static kpmc_experiment_fn *kpmc_experiment_prepare(const struct kpmc_site *site,
						   unsigned int experiment, unsigned int batch)
{
	static kpmc_experiment_fn * const stages[] = {
		kpmc_experiment_stages_0, kpmc_experiment_stages_5,
		kpmc_experiment_stages_11, kpmc_experiment_stages_22,
	};

	return experiment == STAGES ? stages[batch % ARRAY_SIZE(stages)] : NULL;
}

static void kpmc_experiment_work_out_spans(const struct kpmc_site *site, const s64 *m,
					   struct kpmc_costs *costs, unsigned int event)
{
	s32 begin = kpmc_calibrate_cost(m[BEGIN] - m[BEGIN_OFF]);
	s32 pair = kpmc_calibrate_cost(m[PAIR] - m[PAIR_OFF]);
	s32 rare_pair = kpmc_calibrate_cost(m[RARE_PAIR] - m[PAIR_OFF]);
	s32 pass = kpmc_calibrate_cost(m[PASSED_BEGIN] - m[BEGIN_OFF]);
	s32 passed_pair = kpmc_calibrate_cost(m[PASSED_PAIR] - m[PAIR_OFF]);
	s64 unit = div_s64(m[LONG] - m[SHORT], LONG_UNITS - 1);
	/*
	 * The test for an open span comes before the end's fence. It takes some cycles
	 * in an empty span, but beside real work it takes none, and must not be subtracted.
	 */
	s64 hidden = max_t(s64, m[EMPTY] + unit - m[SHORT], 0);
	s32 (*of)[KPMC_MAX_EVENTS] = costs->of;

	of[KPMC_FLOOR_END][event] = kpmc_calibrate_cost(m[EMPTY] - hidden);
	of[KPMC_FLOOR_LAP][event] = kpmc_calibrate_cost(m[STAGES] / 2 - hidden);
	of[KPMC_COST_BEGIN][event] = begin;
	of[KPMC_COST_END][event] = pair - begin;
	of[KPMC_COST_RARE_END][event] = rare_pair - begin;
	of[KPMC_COST_LAP][event] = kpmc_calibrate_cost(m[LAP] - m[LAP_OFF]) - pair;
	of[KPMC_COST_RARE_LAP][event] = kpmc_calibrate_cost(m[RARE_LAP] - m[LAP_OFF]) - rare_pair;
	of[KPMC_COST_CANCEL][event] = kpmc_calibrate_cost(m[CANCEL] - m[CANCEL_OFF]) - begin;
	of[KPMC_COST_BYTES][event] = kpmc_calibrate_cost(m[BYTES] - m[BYTES_OFF]) - pair;
	of[KPMC_COST_KEPT_BYTES][event] = kpmc_calibrate_cost(m[KEPT_BYTES] - m[BYTES_OFF]) -
					  rare_pair - of[KPMC_COST_BYTES][event];
	of[KPMC_COST_PASS][event] = pass;
	of[KPMC_COST_PASSED_END][event] = passed_pair - pass;
	of[KPMC_COST_SWITCH][event] = kpmc_calibrate_cost(m[SWITCH] - m[NOTHING]);
	of[KPMC_COST_SPAN_PART][event] = kpmc_calibrate_cost(m[LOGGED_PAIR] - m[PAIR]);
	of[KPMC_COST_STAGE_PART][event] = kpmc_calibrate_cost(m[LOGGED_LAP] - m[LAP]) -
					  of[KPMC_COST_SPAN_PART][event];
	of[KPMC_COST_PAIR][event] = kpmc_calibrate_cost(m[PAIR] - m[NOTHING]);
}

const struct kpmc_site kpmc_span_site = {
	.experiments = span_experiments,
	.nr_experiments = NR_SPAN_EXPERIMENTS,
	.prepare = kpmc_experiment_prepare,
	.work_out = kpmc_experiment_work_out_spans,
};

const struct kpmc_options kpmc_default_options = {
	.sample = 1,
	.follow = IS_ENABLED(CONFIG_TRACEPOINTS),
	.site = &kpmc_span_site,
};

/* A stamp is in a request, which the compiler cannot keep in a register. */
static struct kpmc_stamp stamp;

#define DEFINE_LATENCY(name, region, ends)				\
static noinline void kpmc_experiment_##name(void)			\
{									\
	__kpmc_open_stamp(region, &stamp);				\
	barrier_data(&stamp);						\
	if (ends)							\
		__kpmc_close_stamp(region, ULONG_MAX, &stamp);		\
	barrier_data(&stamp);						\
}

DEFINE_LATENCY(stamp_on, &kpmc_scratch, false)
DEFINE_LATENCY(stamp_off, &disabled, false)
DEFINE_LATENCY(latency_on, &kpmc_scratch, true)
DEFINE_LATENCY(latency_off, &disabled, true)

enum { STAMP, STAMP_OFF, LATENCY, LATENCY_OFF, PASSED_LATENCY, TRACED_LATENCY, NR_LATENCIES };

static const struct kpmc_experiment latency_experiments[NR_LATENCIES] = {
	[STAMP]			= { kpmc_experiment_stamp_on },
	[STAMP_OFF]		= { kpmc_experiment_stamp_off },
	[LATENCY]		= { kpmc_experiment_latency_on, 1 },
	[LATENCY_OFF]		= { kpmc_experiment_latency_off },
	[PASSED_LATENCY]	= { kpmc_experiment_latency_on, .skip = 1 },
	[TRACED_LATENCY]	= { kpmc_experiment_latency_on, 1, .rare = true },
};

static void kpmc_experiment_work_out_latency(const struct kpmc_site *site, const s64 *m,
					     struct kpmc_costs *costs, unsigned int event)
{
	s32 begin = kpmc_calibrate_cost(m[STAMP] - m[STAMP_OFF]);
	s32 (*of)[KPMC_MAX_EVENTS] = costs->of;
	s64 off = m[LATENCY_OFF];

	of[KPMC_COST_BEGIN][event] = begin;
	of[KPMC_COST_END][event] = kpmc_calibrate_cost(m[LATENCY] - off) - begin;
	of[KPMC_COST_RARE_END][event] = kpmc_calibrate_cost(m[TRACED_LATENCY] - off) - begin;
	of[KPMC_COST_PASS][event] = kpmc_calibrate_cost(m[PASSED_LATENCY] - off);
}

const struct kpmc_site kpmc_latency_site = {
	.experiments = latency_experiments,
	.nr_experiments = NR_LATENCIES,
	.work_out = kpmc_experiment_work_out_latency,
	.latency = true,
};
