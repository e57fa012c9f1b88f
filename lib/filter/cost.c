// SPDX-License-Identifier: GPL-2.0
/*
 * What a gate costs, so that outer spans can leave that out. The core charges a call
 * as it would without a gate. This finds the difference: it runs begins and ends on a
 * scratch record, without a gate and with one of the same kind as the region's.
 */
#include <kpmc/kpmc.h>
#include <linux/kprobes.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/xarray.h>

#include "core/counters/cores.h"
#include "core/counters/counters.h"
#include "core/stats.h"
#include "core/regions/calibrate.h"
#include "filter/filter.h"

#define WARM_UPS	2
#define RUNS		32
#define BATCHES		8

/* What becomes of a call. The first three have no gate. */
enum call_fate { DISABLED, SKIPPED, UNGATED, LEFT_OUT, MEASURED, NR_FATES };

struct trial {
	const struct kpmc_set *set;
	struct kpmc_options options;
	struct kpmc_filter_gate gate;
	/* The batch that is running: */
	enum call_fate fate;
	bool ends;
	unsigned int batch;
	bool failed;
	u64 counts[NR_FATES][2][KPMC_MAX_EVENTS][BATCHES];	/* without an end, and with one */
};

/* The costs that are known, by kpmc_cost_key(). Under kpmc_lock(), as is all below. */
static DEFINE_XARRAY(known);

static struct kpmc_record *scratch;
static DEFINE_PER_CPU(struct __kpmc_slot, scratch_slot);
static DEFINE_PER_CPU(struct kpmc_gate_cpu, scratch_gate_cpu);
static DEFINE_PER_CPU(struct kpmc_watch_cpu, outer_cpu);
static DEFINE_PER_CPU(struct kpmc_watch_cpu, own_cpu);
static struct kpmc_watch outer_watch = { .cpus = &outer_cpu }, own_watch = { .cpus = &own_cpu };

static struct __kpmc_region enabled = { .key = STATIC_KEY_FALSE_INIT, .slots = &scratch_slot };
static struct __kpmc_region disabled = { .key = STATIC_KEY_FALSE_INIT, .slots = &scratch_slot };

#define DEFINE_CALL(name, region, ends)		\
static noinline void name(void)			\
{						\
	KPMC_SPAN(span);			\
						\
	__kpmc_open(&(region), &span);		\
	barrier();				\
	if (ends)				\
		kpmc_end(&span);		\
}

DEFINE_CALL(kpmc_cost_begin_on, enabled, false)
DEFINE_CALL(kpmc_cost_pair_on, enabled, true)
DEFINE_CALL(kpmc_cost_begin_off, disabled, false)
DEFINE_CALL(kpmc_cost_pair_off, disabled, true)

static noinline void kpmc_cost_repeat(void (*call)(void), unsigned int level, unsigned int runs)
{
	while (runs--) {
		this_cpu_ptr(&own_cpu)->level[level] = (struct kpmc_open_span) {};
		call();
	}
}

/* Runs on the trial's CPU, with interrupts off. */
static void kpmc_cost_run_batch(void *data)
{
	static void (* const calls[2][2])(void) = {
		{ kpmc_cost_begin_on, kpmc_cost_pair_on },
		{ kpmc_cost_begin_off, kpmc_cost_pair_off },
	};
	u64 before[KPMC_MAX_EVENTS] = {}, after[KPMC_MAX_EVENTS] = {};
	unsigned int i, level = kpmc_context_level(0);
	struct trial *t = data;
	void (*call)(void) = calls[t->fate == DISABLED][t->ends];

	this_cpu_write(scratch_slot.skip, t->fate == SKIPPED ? UINT_MAX : 0);
	this_cpu_write(scratch_gate_cpu.wanted, t->fate == MEASURED);
	this_cpu_ptr(&outer_cpu)->level[level].address = LONG_MAX;
	this_cpu_ptr(&outer_cpu)->task = current;
	this_cpu_ptr(&own_cpu)->task = current;

	kpmc_cost_repeat(call, level, WARM_UPS);
	t->failed |= !kpmc_set_read(t->set, before);
	kpmc_cost_repeat(call, level, RUNS);
	t->failed |= !kpmc_set_read(t->set, after);
	for (i = 0; i < t->set->nr; i++)
		t->counts[t->fate][t->ends][i][t->batch] = after[i] - before[i];
}

/* Batches of all kinds take turns, so that a change in the machine's speed hits them alike. */
static void kpmc_cost_run(struct trial *t, unsigned int cpu)
{
	static const struct kpmc_costs free;

	scratch->nr_events = t->set->nr;
	scratch->cpu_overhead = per_cpu_ptr(&kpmc_overhead[0], cpu);
	for (t->batch = 0; t->batch < BATCHES; t->batch++) {
		for (t->fate = 0; t->fate < NR_FATES; t->fate++) {
			t->options.gate = t->fate >= LEFT_OUT ? &t->gate.gate : NULL;
			kpmc_record_clear(scratch, &t->options);
			kpmc_record_start(scratch, t->set, &free);
			t->ends = false;
			smp_call_function_single(cpu, kpmc_cost_run_batch, t, true);
			t->ends = true;
			smp_call_function_single(cpu, kpmc_cost_run_batch, t, true);
		}
	}
}

/* How much more a batch of @fate counts than one of @base. */
static s64 kpmc_cost_excess(struct trial *t, enum call_fate fate, enum call_fate base,
			    bool ends, unsigned int event)
{
	return kpmc_middle_mean(t->counts[fate][ends][event], BATCHES, BATCHES / 4, 1) -
	       kpmc_middle_mean(t->counts[base][ends][event], BATCHES, BATCHES / 4, 1);
}

static void kpmc_cost_store(u64 *words, unsigned int event, s64 of_batch)
{
	words[event / 2] |= DIV_ROUND_CLOSEST_ULL(max_t(s64, of_batch, 0), RUNS) << event % 2 * 32;
}

static void kpmc_cost_work_out(struct trial *t, bool measured, struct kpmc_gate_costs *costs)
{
	/* A site's call gets as far as the sampling in any case, which is the site's own cost. */
	enum call_fate base = measured ? UNGATED : t->options.site ? SKIPPED : DISABLED;
	enum call_fate fate = measured ? MEASURED : LEFT_OUT;
	unsigned int i;

	for (i = 0; i < t->set->nr; i++) {
		s64 pair = kpmc_cost_excess(t, fate, base, true, i);
		/* Only a watched span's end comes to the gate. */
		s64 begin = t->gate.watch ? kpmc_cost_excess(t, fate, base, false, i) : pair;

		kpmc_cost_store(costs->begin[measured], i, begin);
		kpmc_cost_store(costs->end[measured], i, pair - begin);
	}
}

static struct kpmc_gate_costs *kpmc_cost_measure(const struct kpmc_filter_gate *like,
						 const struct kpmc_options *options,
						 unsigned int cpu)
{
	struct trial *t = kvzalloc(sizeof(*t), GFP_KERNEL);
	struct kpmc_gate_costs *costs;

	if (!t)
		return NULL;

	t->set = &kpmc_counters_cpu(cpu)->set;
	t->options = *options;
	t->options.sample = 1;
	t->options.tail = options->tail ? S64_MAX : 0;
	t->gate.gate = like->gate;
	t->gate.filter.inside = like->filter.inside ? &outer_watch : NULL;
	t->gate.watch = like->watch ? &own_watch : NULL;
	t->gate.cpus = &scratch_gate_cpu;
	kpmc_cost_run(t, cpu);

	costs = t->failed ? NULL : kzalloc(sizeof(*costs), GFP_KERNEL);
	if (costs) {
		kpmc_cost_work_out(t, false, costs);
		kpmc_cost_work_out(t, true, costs);
	}
	kvfree(t);
	return costs;
}

/* A number for all that the costs depend on, but for the event list. */
static unsigned long kpmc_cost_key(const struct kpmc_filter_gate *g,
				   const struct kpmc_options *options, unsigned int cpu)
{
	const bool traits[] = {
		g->filter.inside, g->watch, options->site, options->source, options->clean,
		options->tail,
	};
	unsigned long key = kpmc_cores_type_of(cpu)->index * KPMC_NR_PATHS +
			    kpmc_record_path(&kpmc_counters_cpu(cpu)->set, options);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(traits); i++)
		key = 2 * key + traits[i];
	return key;
}

void kpmc_gate_calibrate(struct kpmc_gate *gate, const struct kpmc_options *options,
			 unsigned int cpu)
{
	struct kpmc_filter_gate *g = kpmc_filter_gate_of(gate);
	unsigned long key = kpmc_cost_key(g, options, cpu);
	struct kpmc_gate_costs *costs = xa_load(&known, key);

	if (!costs) {
		costs = kpmc_cost_measure(g, options, cpu);
		if (costs && xa_insert(&known, key, costs, GFP_KERNEL)) {
			kfree(costs);
			costs = NULL;
		}
	}
	per_cpu_ptr(g->cpus, cpu)->costs = costs ? *costs : (struct kpmc_gate_costs) {};
	per_cpu_ptr(g->cpus, cpu)->uncalibrated = !costs;
}

static u32 count_in_begin;

static unsigned int __kprobes kpmc_gate_note_count(const struct kpmc_gate *gate,
						   const struct kpmc_span *span,
						   struct kpmc_record *record)
{
	count_in_begin = preempt_count();
	return 0;
}

/* x86 handles a breakpoint as an NMI. To find out, this makes one call from a task. */
u32 kpmc_gate_find_trap(const struct kpmc_site *site)
{
	static struct kpmc_gate gate = { .begin = kpmc_gate_note_count };
	struct kpmc_options options = { .sample = 1, .site = site, .gate = &gate };

	count_in_begin = 0;
	kpmc_record_clear(scratch, &options);

	local_irq_disable();
	this_cpu_write(scratch_slot.skip, 0);
	scratch->cpu_overhead = this_cpu_ptr(&kpmc_overhead[0]);
	kpmc_site_run_empty(site, &scratch_slot);
	local_irq_enable();
	return count_in_begin & (NMI_MASK | HARDIRQ_MASK);
}

static void kpmc_cost_forget(void)
{
	struct kpmc_gate_costs *costs;
	unsigned long key;

	xa_for_each(&known, key, costs)
		kfree(costs);
	xa_destroy(&known);
}

static int kpmc_cost_follow_counters(struct notifier_block *notifier, unsigned long action,
				     void *data)
{
	if (action == KPMC_COUNTERS_CHANGED)
		kpmc_cost_forget();
	return NOTIFY_OK;
}

static struct notifier_block counters_notifier = { .notifier_call = kpmc_cost_follow_counters };

int kpmc_gate_costs_init(void)
{
	unsigned int cpu;

	scratch = kpmc_record_alloc(KPMC_MAX_EVENTS, raw_smp_processor_id(), "filter");
	if (!scratch)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu(scratch_slot, cpu).record = scratch;
	static_branch_enable(&enabled.key);
	kpmc_counters_register(&counters_notifier);
	return 0;
}

void kpmc_gate_costs_exit(void)
{
	kpmc_counters_unregister(&counters_notifier);
	kpmc_cost_forget();
	kvfree(scratch);
}
