// SPDX-License-Identifier: GPL-2.0
/*
 * The trials that calibrate a type of probe, and the costs that follow from them.
 *
 * Each cost is a difference between trials that run the same instructions but for
 * the thing in question. Reference probes charge nothing, but take as long to do so.
 */
#include "attach/attach.h"

DEFINE_PER_CPU(struct kpmc_site_costs, kpmc_no_costs);

/* Those named OWN read what the probe records. The others read a span around the call. */
enum {
	OWN, PROBED, TWIN, TWICE, AND_JUMP, DISABLED, PASSED, WITH_HOPS, NEAR, FAR,
	OWN_CHAIN_1, OWN_CHAIN_2, OWN_LAST_OF_2, OWN_LAST_OF_3,
	CHAIN_1, CHAIN_2, CHAIN_3, TWIN_CHAIN_1, TWIN_CHAIN_2,
	NOTHING, IRQ_ENABLE,
	NR_TRIALS
};

static_assert(NR_TRIALS <= KPMC_MAX_TRIALS);
static_assert(KPMC_NR_PROBE_COSTS <= KPMC_MAX_SITE_COSTS);

static const struct {
	enum kpmc_empty_call call;
	unsigned int calls;	/* that are recorded */
	unsigned int skip;	/* calls before those, which are passed over */
	bool own;
	void (*run)(void);	/* in place of @call */
} trials[NR_TRIALS] = {
	[OWN]		= { KPMC_CALL_EMPTY, 1, .own = true },
	[PROBED]	= { KPMC_CALL_EMPTY, 1 },
	[TWIN]		= { KPMC_CALL_TWIN },
	[TWICE]		= { KPMC_CALL_TWICE },
	[AND_JUMP]	= { KPMC_CALL_AND_JUMP },
	[DISABLED]	= { KPMC_CALL_EMPTY },
	[PASSED]	= { KPMC_CALL_EMPTY, .skip = 1 },
	[WITH_HOPS]	= { KPMC_CALL_EMPTY, 1 },
	[NEAR]		= { .run = kpmc_lookup_near },
	[FAR]		= { .run = kpmc_lookup_far },
	[OWN_CHAIN_1]	= { KPMC_CALL_CHAIN_1, 1, .own = true },
	[OWN_CHAIN_2]	= { KPMC_CALL_CHAIN_2, 2, .own = true },
	[OWN_LAST_OF_2]	= { KPMC_CALL_CHAIN_2, 1, .skip = 1, .own = true },
	[OWN_LAST_OF_3]	= { KPMC_CALL_CHAIN_3, 1, .skip = 2, .own = true },
	[CHAIN_1]	= { KPMC_CALL_CHAIN_1, 1 },
	[CHAIN_2]	= { KPMC_CALL_CHAIN_2, 2 },
	[CHAIN_3]	= { KPMC_CALL_CHAIN_3, 3 },
	[TWIN_CHAIN_1]	= { KPMC_CALL_TWIN_CHAIN_1 },
	[TWIN_CHAIN_2]	= { KPMC_CALL_TWIN_CHAIN_2 },
	[NOTHING]	= { .run = kpmc_do_nothing },
	[IRQ_ENABLE]	= { .run = kpmc_mimic_irq_enable },
};

static struct kpmc_reference *kpmc_reference_of(struct kpmc_calibrator *calibrator)
{
	return container_of(calibrator, struct kpmc_reference, calibrator);
}

static struct kpmc_setup kpmc_costs_prepare(struct kpmc_calibrator *calibrator, unsigned int trial,
					    struct __kpmc_slot __percpu *slot)
{
	struct kpmc_reference *reference = kpmc_reference_of(calibrator);

	if (trial >= OWN_CHAIN_1)
		reference = reference->chain;

	kpmc_reference_aim(reference, slot, trial != DISABLED);
	WRITE_ONCE(reference->probe.hops, trial == WITH_HOPS);
	this_cpu_write(slot->skip, trials[trial].skip);

	return (struct kpmc_setup) {
		.run = trials[trial].run ?: reference->type->call[trials[trial].call],
		.calls = trials[trial].calls,
		.around = !trials[trial].own,
	};
}

static void kpmc_costs_set(struct kpmc_calibration *c, enum kpmc_probe_cost cost,
			   unsigned int event, s64 reading)
{
	s64 value = kpmc_reading_round(reading);

	c->site_costs.of[cost][event / 2] += kpmc_overhead_place(value, event);
}

static void kpmc_costs_work_out_tail(struct kpmc_calibration *c, unsigned int event, const s64 *r)
{
	/* What a further pass would add, if it were an ordinary call. */
	s64 ordinary = r[TWIN_CHAIN_2] - r[TWIN_CHAIN_1] + r[CHAIN_1] - r[TWIN_CHAIN_1];
	/* What it does add: to a span around the chain, and to that of the first pass. */
	s64 second = r[CHAIN_2] - r[CHAIN_1];
	s64 in_first = r[OWN_CHAIN_2] - r[OWN_LAST_OF_2] - r[OWN_CHAIN_1];

	kpmc_costs_set(c, KPMC_PROBE_TAIL, event, second - ordinary);
	kpmc_costs_set(c, KPMC_PROBE_TAIL_STEP, event, r[CHAIN_3] - r[CHAIN_2] - second);
	kpmc_costs_set(c, KPMC_PROBE_TAIL_LATE, event, second - in_first);
	kpmc_costs_set(c, KPMC_PROBE_TAIL_FLOOR, event, r[OWN_LAST_OF_2] - r[OWN_CHAIN_1]);
	kpmc_costs_set(c, KPMC_PROBE_TAIL_FLOOR_STEP, event, r[OWN_LAST_OF_3] - r[OWN_LAST_OF_2]);
}

static void kpmc_costs_work_out(struct kpmc_calibrator *calibrator, struct kpmc_calibration *c,
				unsigned int event, const s64 *r)
{
	s64 hop = max_t(s64, r[FAR] - r[NEAR], 0) >> ilog2(KPMC_LOOKUP_FAR);
	/* The costs are those of a probe that the kernel finds at once. */
	s64 bare = r[TWIN] + hop * kpmc_lookup_hops(&kpmc_reference_of(calibrator)->probe);
	/* The empty function's own instructions are no part of the floor. */
	s64 body = max_t(s64, r[TWICE] - r[AND_JUMP], 0);

	c->costs.of[KPMC_FLOOR_END][event] = kpmc_reading_cost(r[OWN] - body);
	c->pair_cost[event] = kpmc_reading_cost(r[PROBED] - bare);
	c->costs.of[KPMC_COST_END][event] = c->pair_cost[event];

	kpmc_costs_set(c, KPMC_PROBE_DISABLED, event, max_t(s64, r[DISABLED] - bare, 0));
	kpmc_costs_set(c, KPMC_PROBE_PASSED, event, max_t(s64, r[PASSED] - bare, 0));
	kpmc_costs_set(c, KPMC_PROBE_HOP, event, hop);
	kpmc_costs_set(c, KPMC_PROBE_LOOKUP, event, max_t(s64, r[WITH_HOPS] - r[PROBED], 0));
	if (KPMC_HAS_CHAIN)
		kpmc_costs_work_out_tail(c, event, r);
	if (KPMC_IRQS_COST_MORE)
		kpmc_costs_set(c, KPMC_PROBE_IRQ_ENABLE, event,
			       max_t(s64, r[IRQ_ENABLE] - r[NOTHING], 0));
}

void kpmc_costs_set_trials(struct kpmc_calibrator *calibrator)
{
	calibrator->nr_trials = KPMC_IRQS_COST_MORE ? NR_TRIALS :
				KPMC_HAS_CHAIN ? NOTHING : OWN_CHAIN_1;
	calibrator->prepare = kpmc_costs_prepare;
	calibrator->work_out = kpmc_costs_work_out;
}
