// SPDX-License-Identifier: GPL-2.0
/*
 * Calibration runs a site's experiments on a scratch record. That has the options in
 * question, and costs that are all 0. So whatever changes the cost of a span, such as
 * sampling or a filter, is calibrated along with the span.
 *
 * The results are kept for each core type and kind of options, until the list changes.
 */
#include <kpmc/kpmc.h>
#include <linux/slab.h>

#include "core/calibrate/calibrate.h"
#include "core/pmu/counters.h"
#include "core/span/parts.h"

struct kpmc_calibration {
	struct kpmc_costs costs;
	struct list_head node;
	const struct kpmc_core_type *type;
	enum kpmc_shape shape;		/* that of time changes with the clocksource */
	struct kpmc_options options;
};

/* The latest is first. */
static LIST_HEAD(calibrations);

static DEFINE_PER_CPU(struct __kpmc_slot, scratch_slot);
static DEFINE_PER_CPU(struct __kpmc_slot, around_slot);
static struct kpmc_record *scratch, *around;
static struct kpmc_parts *scratch_parts;

struct __kpmc_region kpmc_scratch = { .key = STATIC_KEY_FALSE_INIT, .slots = &scratch_slot };

/* Options that cost what @options do, but have no effect on anything. */
static struct kpmc_options kpmc_calibrate_kind(const struct kpmc_options *options)
{
	return (struct kpmc_options) {
		.sample = options->sample > 1 ? 2 : 1,
		.clean = options->clean,
		.filter = options->filter ? options->filter->stand_in : NULL,
		.site = options->site,
	};
}

static noinline void kpmc_calibrate_span_around(kpmc_experiment_fn *run)
{
	KPMC_SPAN(span);

	__kpmc_open_slot(&around_slot, &span);
	run();
	kpmc_end(&span);
}

/* Zero a record's sums. Only a call above the threshold @tail will take the rare path. */
static void kpmc_calibrate_reset(struct kpmc_record *record, s64 tail)
{
	unsigned int i;

	record->ops = 0;
	record->threshold = tail;
	record->limit = tail;
	for (i = 0; i < record->nr_events; i++)
		record->event[i] = (struct kpmc_record_event) { .min = S64_MIN, .max = S64_MAX };
}

struct kpmc_calibrate_turns {
	struct kpmc_turns turns;
	struct kpmc_options options;
};

static bool kpmc_calibrate_run(struct kpmc_turns *turns, unsigned int number, unsigned int batch,
			       s64 *values)
{
	const struct kpmc_options *options =
		&container_of(turns, struct kpmc_calibrate_turns, turns)->options;
	const struct kpmc_site *site = options->site;
	const struct kpmc_experiment *experiment = &site->experiments[number];
	struct kpmc_record *result = experiment->own ? scratch : around;
	kpmc_experiment_fn *run = site->prepare ? site->prepare(site, number, batch) : NULL;
	unsigned int i;

	/* A sampled record draws its next gap as usual, and that is always 0. */
	scratch->options.sample = 1;
	scratch->selective = options->filter || options->sample > 1 || experiment->skip;
	scratch->skip = experiment->skip;
	if (scratch->shape == KPMC_SHAPE_DEFAULT && !scratch->selective && !options->clean)
		scratch->plain = scratch->live;
	else
		scratch->plain = 0;
	kpmc_calibrate_reset(scratch, experiment->rare ? S64_MIN : S64_MAX);
	kpmc_calibrate_reset(around, S64_MAX);
	kpmc_account_here()->parts = experiment->parts ? scratch_parts : NULL;

	if (!run)
		run = experiment->run;
	if (experiment->own)
		run();
	else
		kpmc_calibrate_span_around(run);

	for (i = 0; i < turns->nr_values; i++)
		values[i] = result->event[i].sum;
	return scratch->ops == experiment->calls && around->ops == !experiment->own;
}

bool kpmc_calibrate(struct kpmc_costs *costs, const struct kpmc_options *options,
		    const struct kpmc_set *set, unsigned int cpu)
{
	static const struct kpmc_options plain = { .sample = 1 };
	const struct kpmc_site *site = options->site;
	struct kpmc_calibrate_turns t = {
		.turns = {
			.cpu = cpu,
			.set = set,
			.batch = KPMC_MEAN_SCALE,
			.nr_experiments = site->nr_experiments,
			.nr_values = set->nr,
			.run = kpmc_calibrate_run,
		},
		.options = kpmc_calibrate_kind(options),
	};
	s64 means[KPMC_MAX_TURNS] = {};
	unsigned int event, n;

	kpmc_scratch.latency = site->latency;
	scratch->nr_events = site->latency ? 1 : set->nr;
	around->nr_events = set->nr;
	kpmc_record_clear(scratch);
	kpmc_record_clear(around);
	kpmc_record_stop(around, 0);
	kpmc_record_start(scratch, 1, &t.options, site->latency ? NULL : set, &kpmc_no_costs);
	kpmc_record_start(around, 1, &plain, set, &kpmc_no_costs);
	if (!kpmc_turns_run(&t.turns))
		return false;

	memset(costs, 0, sizeof(*costs));
	for (event = 0; event < set->nr; event++) {
		for (n = 0; n < site->nr_experiments; n++)
			means[n] = kpmc_turns_mean(n, event);
		site->work_out(site, means, costs, event);
	}
	return true;
}

static struct kpmc_calibration *kpmc_calibrate_find(const struct kpmc_options *options,
						    const struct kpmc_core_type *type,
						    const struct kpmc_set *set)
{
	struct kpmc_options kind = kpmc_calibrate_kind(options);
	struct kpmc_calibration *c;

	lockdep_assert_held(&kpmc_mutex);
	list_for_each_entry(c, &calibrations, node)
		if (c->type == type && c->options.site == kind.site &&
		    c->options.sample == kind.sample && c->options.clean == kind.clean &&
		    c->options.filter == kind.filter &&
		    (!set || c->shape == kpmc_record_shape(set)))
			return c;
	return NULL;
}

const struct kpmc_costs *kpmc_calibrate_peek(const struct kpmc_options *options,
					     const struct kpmc_core_type *type)
{
	const struct kpmc_calibration *c = kpmc_calibrate_find(options, type, NULL);

	return c ? &c->costs : NULL;
}

const struct kpmc_costs *kpmc_calibrate_get(const struct kpmc_options *options, unsigned int cpu)
{
	const struct kpmc_core_type *type = kpmc_cores_type_of(cpu);
	const struct kpmc_set *set = &kpmc_counters_cpu(cpu)->set;
	struct kpmc_calibration *c = kpmc_calibrate_find(options, type, set);

	if (c) {
		list_move(&c->node, &calibrations);
		return &c->costs;
	}

	/* It is small, and the caller is past the point where a change can be refused. */
	c = kmalloc(sizeof(*c), GFP_KERNEL | __GFP_NOFAIL);
	if (!kpmc_calibrate(&c->costs, options, set, cpu)) {
		kfree(c);
		return NULL;
	}
	c->type = type;
	c->shape = kpmc_record_shape(set);
	c->options = kpmc_calibrate_kind(options);
	list_add(&c->node, &calibrations);
	return &c->costs;
}

void kpmc_calibrate_forget(const struct kpmc_site *site)
{
	struct kpmc_calibration *c, *next;

	list_for_each_entry_safe(c, next, &calibrations, node) {
		if (site && c->options.site != site)
			continue;
		list_del(&c->node);
		kfree(c);
	}
}

int kpmc_calibrate_init(void)
{
	unsigned int cpu = raw_smp_processor_id();

	scratch = kpmc_record_alloc(KPMC_MAX_EVENTS, cpu);
	around = kpmc_record_alloc(KPMC_MAX_EVENTS, cpu);
	scratch_parts = kvmalloc(sizeof(*scratch_parts), GFP_KERNEL);
	if (!scratch || !around || !scratch_parts) {
		kpmc_calibrate_exit();
		return -ENOMEM;
	}

	scratch->descriptor = &kpmc_scratch;
	for_each_possible_cpu(cpu) {
		per_cpu(scratch_slot, cpu).record = scratch;
		per_cpu(around_slot, cpu).record = around;
	}
	static_branch_enable(&kpmc_scratch.key);
	return 0;
}

void kpmc_calibrate_exit(void)
{
	kpmc_calibrate_forget(NULL);
	kvfree(scratch_parts);
	kvfree(around);
	kvfree(scratch);
}
