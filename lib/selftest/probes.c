// SPDX-License-Identifier: GPL-2.0
/*
 * The claim that a function reads the same alone as with its callees attached.
 *
 * An outer function calls either an inner one or its twin, which has the same instructions.
 * The outer and the inner function get the probes, the handlers and the calibration of any
 * attached function. But they have no rows, so no file or recording of the user's sees them.
 */
#include <linux/security.h>

#include "attach/attach.h"
#include "attach/register.h"
#include "core/calibrate/calibrate.h"
#include "selftest/probes.h"

#define NR_CALLS	8
/* Each step is four multiplications, so a call takes about 770 cycles on most processors. */
#define NR_STEPS	64

enum { OUTER, INNER, NR_TARGETS };
enum { ALONE, WITH_CALLEES, NR_EXPERIMENTS };

/* A function with a probe on it. Under kpmc_attach_mutex. */
static struct kpmc_target_function {
	struct kpmc_function function;
	struct kpmc_probe probe;
	bool is_registered;
	struct kpmc_reference *reference;
	struct kpmc_costs costs;
} targets[NR_TARGETS];

static DEFINE_PER_CPU(struct __kpmc_slot, target_slots[NR_TARGETS]);
static DEFINE_PER_CPU(struct kpmc_probe_costs, target_costs[NR_TARGETS]);

typedef unsigned long (*kpmc_callee_t)(unsigned long x);

/* The comment in its body keeps the compiler from merging a function with its twin. */
#define DEFINE_CALLEE(name)						\
static noinline unsigned long kpmc_probes_##name(unsigned long x)	\
{									\
	unsigned int i;							\
									\
	asm volatile("/* " #name " */");				\
	for (i = 0; i < NR_STEPS; i++)					\
		x = kpmc_dependent_work(x);				\
	return x;							\
}

DEFINE_CALLEE(inner)
DEFINE_CALLEE(twin)

/* Each call needs the result of the last, so they cannot overlap, even without probes. */
static noinline void kpmc_probes_outer(kpmc_callee_t callee)
{
	unsigned long x = 3;
	unsigned int i;

	for (i = 0; i < NR_CALLS; i++)
		x = callee(x);
	asm volatile("" : : "r" (x));
}

static bool kpmc_probes_run_one(struct kpmc_turns *turns, unsigned int number, unsigned int batch,
				s64 *values)
{
	struct kpmc_trial_setup *setup = container_of(turns, struct kpmc_trial_setup, turns);
	kpmc_callee_t callee = number == ALONE ? kpmc_probes_twin : kpmc_probes_inner;
	void (*outer)(kpmc_callee_t callee) = kpmc_probes_outer;
	struct kpmc_record **records = setup->records;

	kpmc_trial_zero(records[OUTER]);
	kpmc_trial_zero(records[INNER]);
	/* The compiler must not call a copy of the function, which would have no probe. */
	OPTIMIZER_HIDE_VAR(outer);
	outer(callee);

	values[0] = records[OUTER]->event[KPMC_CLAIM_CYCLES].sum;
	return records[OUTER]->ops == 1 && records[INNER]->ops == (number == ALONE ? 0 : NR_CALLS);
}

/* Calibrate the probe of a target on the trial's set, and have its calls recorded. */
static bool kpmc_probes_start(struct kpmc_trial_setup *setup, unsigned int number)
{
	struct kpmc_target_function *target = &targets[number];
	struct kpmc_options options = {
		.sample = 1,
		.site = kpmc_reference_site(target->reference),
	};
	unsigned int cpu = setup->trial->cpu;

	if (!kpmc_calibrate(&target->costs, &options, &setup->set, cpu))
		return false;

	/* The reference's own costs are for the user's event list. */
	memcpy(per_cpu_ptr(&target_costs[number], cpu), target->costs.of + KPMC_COST_SITE,
	       sizeof(struct kpmc_probe_costs));
	target->probe.costs = &target_costs[number];

	kpmc_record_start(setup->records[number], 1, &options, &setup->set, &target->costs);
	per_cpu(target_slots[number], cpu).record = setup->records[number];
	target->function.descriptor.slots = &target_slots[number];
	/* No code is patched for this key: the entry handler only reads it. */
	atomic_set(&target->function.descriptor.key.key.enabled, 1);
	return true;
}

static int kpmc_probes_measure(struct kpmc_trial_setup *setup)
{
	if (!kpmc_probes_start(setup, OUTER) || !kpmc_probes_start(setup, INNER))
		return -EAGAIN;

	setup->turns.batch = KPMC_MEAN_SCALE;
	setup->turns.nr_experiments = NR_EXPERIMENTS;
	setup->turns.nr_values = 1;
	setup->turns.run = kpmc_probes_run_one;
	if (!kpmc_turns_run(&setup->turns))
		return -EAGAIN;

	kpmc_claim_add(setup, "calls", NR_CALLS);
	kpmc_claim_add(setup, "alone", kpmc_turns_round(kpmc_turns_mean(ALONE, 0)));
	kpmc_claim_add(setup, "reading", kpmc_turns_round(kpmc_turns_mean(WITH_CALLEES, 0)));
	return 0;
}

/* Set a probe on @address. On failure, what this has set up is left for kpmc_probes_remove(). */
static int kpmc_probes_set(struct kpmc_target_function *target, void *address,
			   struct kpmc_error *cause)
{
	struct kpmc_reference *reference;
	struct kpmc_paths *paths;
	int ret;

	/* Paths without a name are in no call tree. */
	mutex_lock(&kpmc_mutex);
	paths = kpmc_paths_create("", cause);
	mutex_unlock(&kpmc_mutex);
	if (IS_ERR(paths))
		return PTR_ERR(paths);
	target->function.paths = paths;
	target->function.context_mask = KPMC_CONTEXT_REFERENCE;

	target->probe.function = &target->function;
	target->probe.kprobe.addr = address;
	target->probe.kprobe.pre_handler = kpmc_probe_entered;
	ret = kpmc_probe_register(&target->probe);
	if (ret == -EBUSY)
		return kpmc_fail(cause, ret, "probes need ftrace, but kernel.ftrace_enabled is 0");
	if (ret)
		return kpmc_fail(cause, ret, "cannot set a probe (%pe)", ERR_PTR(ret));
	target->is_registered = true;
	if (!kpmc_probe_is_armed(&target->probe))
		return kpmc_fail(cause, -EBUSY, KPMC_DISARMED);

	reference = kpmc_reference_get_for(&target->probe);
	if (IS_ERR(reference))
		return kpmc_fail(cause, PTR_ERR(reference),
				 "cannot set a probe to calibrate with (%pe)", reference);
	target->reference = reference;
	return 0;
}

/* Only the trial calls the function, and that is over, so there is no call to wait for. */
static void kpmc_probes_remove(struct kpmc_target_function *target)
{
	if (target->is_registered)
		kpmc_probe_unregister(&target->probe);
	if (target->reference)
		kpmc_reference_put(target->reference);
	if (target->function.paths) {
		mutex_lock(&kpmc_mutex);
		kpmc_paths_close(target->function.paths);
		kpmc_paths_release(target->function.paths);
		mutex_unlock(&kpmc_mutex);
	}
	memset(target, 0, sizeof(*target));
}

static int kpmc_probes_set_all(struct kpmc_error *cause)
{
	int ret;

	if (security_locked_down(LOCKDOWN_KPROBES))
		return kpmc_fail(cause, -EPERM, "the kernel is locked down against kprobes");

	ret = kpmc_pool_start(kpmc_probe_returned, cause);
	if (ret)
		return ret;
	ret = kpmc_probes_set(&targets[OUTER], kpmc_probes_outer, cause);
	if (ret)
		return ret;
	return kpmc_probes_set(&targets[INNER], kpmc_probes_inner, cause);
}

int kpmc_probes_run(struct kpmc_claim *claim)
{
	struct kpmc_trial *trial = &claim->trial;
	int ret;

	/* Setting a probe interrupts every CPU, so this cannot wait for the trial's own check. */
	mutex_lock(&kpmc_mutex);
	ret = kpmc_trial_check_quiet(&trial->cause);
	mutex_unlock(&kpmc_mutex);
	if (ret) {
		trial->state = KPMC_TRIAL_SKIPPED;
		return 0;
	}

	mutex_lock(&kpmc_attach_mutex);
	ret = kpmc_probes_set_all(&trial->cause);
	if (ret) {
		kpmc_claim_give_up(claim, ret);
		ret = 0;
	} else {
		trial->needs_quiet = true;
		ret = kpmc_trial_run(trial, kpmc_probes_measure);
	}
	kpmc_probes_remove(&targets[INNER]);
	kpmc_probes_remove(&targets[OUTER]);
	kpmc_attach_tidy();
	mutex_unlock(&kpmc_attach_mutex);
	return ret;
}
