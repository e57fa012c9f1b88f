// SPDX-License-Identifier: GPL-2.0
/*
 * The "selftest" command and the file "selftest.json". A run has a trial of each
 * read method, one of time, and one for each of the manual's claims, on one CPU of
 * each core type. The kernel only measures: "kpmc selftest" judges the figures.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "core/arch/arch.h"
#include "core/pmu/cores.h"
#include "debugfs/feature.h"
#include "selftest/chains.h"
#include "selftest/probes.h"
#include "selftest/sleep.h"

#define NR_TRIALS (KPMC_NR_METHODS + 1)

/* A read that takes this long is trapped. Less is enough where a hypervisor is known to be. */
#define TRAP_NS		500
#define GUEST_TRAP_NS	100

static const struct {
	const char *name;
	int (*run)(struct kpmc_claim *claim);
} claim_kinds[] = {
	{ "chains", kpmc_chains_run },
	{ "sleep", kpmc_sleep_run },
	{ "probes", kpmc_probes_run },
};

struct kpmc_selftest {
	unsigned int nr_types;
	struct kpmc_selftest_type {
		const struct kpmc_core_type *type;
		struct kpmc_trial trials[NR_TRIALS];
		struct kpmc_claim claims[ARRAY_SIZE(claim_kinds)];
	} types[KPMC_MAX_CORE_TYPES];
};

/* The last run that was finished, or NULL. Under kpmc_mutex. */
static struct kpmc_selftest *latest;

static int kpmc_selftest_run_type(struct kpmc_selftest_type *result, unsigned int cpu,
				  struct kpmc_error *error)
{
	unsigned int i;

	for (i = 0; i < NR_TRIALS; i++) {
		struct kpmc_trial *trial = &result->trials[i];

		if (signal_pending(current))
			return kpmc_fail(error, -EINTR, "interrupted by a signal");

		trial->cpu = cpu;
		trial->is_clock = i == KPMC_NR_METHODS;
		trial->method = trial->is_clock ? KPMC_METHOD_SERIALIZED : i;
		if (kpmc_trial_run(trial, kpmc_trial_measure_works))
			return kpmc_fail(error, -ENOMEM, "no memory for a trial (-ENOMEM)");
	}
	return 0;
}

/* The claims are about the default read method, and cannot be checked where that could not. */
static int kpmc_selftest_run_claims(struct kpmc_selftest_type *result, struct kpmc_error *error)
{
	const struct kpmc_trial *serialized = &result->trials[KPMC_METHOD_SERIALIZED];
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(claim_kinds); i++) {
		struct kpmc_claim *claim = &result->claims[i];

		if (signal_pending(current))
			return kpmc_fail(error, -EINTR, "interrupted by a signal");

		claim->trial = *serialized;
		if (serialized->state == KPMC_TRIAL_MEASURED && claim_kinds[i].run(claim))
			return kpmc_fail(error, -ENOMEM, "no memory for a trial (-ENOMEM)");
	}
	return 0;
}

static int kpmc_run_selftest(char **argv, struct kpmc_error *error)
{
	struct kpmc_selftest *run = kvzalloc(sizeof(*run), GFP_KERNEL);
	const struct kpmc_core_type *type;
	int ret;

	if (!run)
		return kpmc_fail(error, -ENOMEM, "no memory for the results (-ENOMEM)");

	ret = kpmc_cores_identify_online(error);
	for (type = kpmc_cores_type(0); type && !ret; type = kpmc_cores_type(type->index + 1)) {
		unsigned int cpu = cpumask_first_and(&type->cpus, cpu_online_mask);
		struct kpmc_selftest_type *result = &run->types[run->nr_types++];

		/* If all its CPUs are offline, the trials say so. */
		if (cpu >= nr_cpu_ids)
			cpu = cpumask_first(&type->cpus);
		result->type = type;
		ret = kpmc_selftest_run_type(result, cpu, error);
		if (!ret)
			ret = kpmc_selftest_run_claims(result, error);
	}

	if (!ret) {
		mutex_lock(&kpmc_mutex);
		swap(latest, run);
		mutex_unlock(&kpmc_mutex);
	}
	kvfree(run);
	return ret;
}

static void kpmc_selftest_json_event(struct kpmc_json *json, const char *name,
				     const struct kpmc_trial_figures *figures)
{
	unsigned int w;

	kpmc_json_open(json, name, '{');
	kpmc_json_u64(json, "floor", figures->floor);
	kpmc_json_u64(json, "cost", figures->pair_cost);
	kpmc_json_u64(json, "step_back", min_t(u64, figures->step_back, S64_MAX));
	kpmc_json_open(json, "work", '[');
	for (w = 0; w < KPMC_NR_WORKS && kpmc_works[w].run; w++) {
		kpmc_json_open(json, NULL, '{');
		kpmc_json_string(json, "name", kpmc_works[w].name);
		kpmc_json_bool(json, "chain", kpmc_works[w].is_chain);
		kpmc_json_u64(json, "size", kpmc_works[w].size);
		kpmc_json_u64(json, "reading", figures->reading[w]);
		kpmc_json_u64(json, "driver", figures->driver[w]);
		kpmc_json_close(json, '}');
	}
	kpmc_json_close(json, ']');
	kpmc_json_close(json, '}');
}

static void kpmc_selftest_json_state(struct kpmc_json *json, const struct kpmc_trial *trial)
{
	static const char * const states[] = {
		[KPMC_TRIAL_MEASURED] = "measured",
		[KPMC_TRIAL_NO_PMU] = "no_pmu",
		[KPMC_TRIAL_UNSUPPORTED] = "unsupported",
		[KPMC_TRIAL_SKIPPED] = "skipped",
		[KPMC_TRIAL_FAILED] = "failed",
	};
	bool measured = trial->state == KPMC_TRIAL_MEASURED;

	kpmc_json_string(json, "state", states[trial->state]);
	kpmc_json_string(json, "cause", measured ? NULL : trial->cause.text);
}

static void kpmc_selftest_json_trial(struct kpmc_json *json, const struct kpmc_trial *trial)
{
	bool measured = trial->state == KPMC_TRIAL_MEASURED;
	unsigned int i;

	kpmc_json_open(json, NULL, '{');
	kpmc_json_string(json, "read",
			 trial->is_clock ? "clock" : kpmc_method_names[trial->method]);
	kpmc_selftest_json_state(json, trial);
	kpmc_json_bool(json, "relaxed", trial->relaxed);
	kpmc_json_open(json, "events", '{');
	for (i = 0; measured && kpmc_trial_event(trial, i); i++)
		kpmc_selftest_json_event(json, kpmc_trial_event(trial, i), &trial->event[i]);
	kpmc_json_close(json, '}');
	kpmc_json_close(json, '}');
}

/* Why the cycles of @trial can neither confirm a claim nor refute it, or NULL. */
static const char *kpmc_selftest_caveat(const struct kpmc_trial *trial)
{
	if (IS_ENABLED(CONFIG_KASAN) || IS_ENABLED(CONFIG_KCSAN) || IS_ENABLED(CONFIG_KMSAN) ||
	    IS_ENABLED(CONFIG_LOCKDEP))
		return "this is a debug kernel, whose checks are counted with the work";
	if (trial->read_ns >= (kpmc_arch_is_guest() ? GUEST_TRAP_NS : TRAP_NS))
		return "counter reads are so slow that a hypervisor probably traps them";
	return NULL;
}

static void kpmc_selftest_json_claim(struct kpmc_json *json, const char *name,
				     const struct kpmc_claim *claim)
{
	unsigned int i;

	kpmc_json_open(json, name, '{');
	kpmc_selftest_json_state(json, &claim->trial);
	kpmc_json_string(json, "caveat", kpmc_selftest_caveat(&claim->trial));
	kpmc_json_open(json, "figures", '{');
	for (i = 0; i < claim->nr_figures; i++)
		kpmc_json_u64(json, claim->figures[i].name, claim->figures[i].value);
	kpmc_json_close(json, '}');
	kpmc_json_close(json, '}');
}

static void kpmc_selftest_json_type(struct kpmc_json *json, const struct kpmc_selftest_type *result)
{
	char model[64];
	unsigned int i;

	kpmc_arch_model(result->type->id, model, sizeof(model));
	kpmc_json_open(json, NULL, '{');
	kpmc_json_string(json, "name", result->type->name);
	kpmc_json_string(json, "model", model);
	kpmc_json_u64(json, "cpu", result->trials[0].cpu);
	kpmc_json_open(json, "trials", '[');
	for (i = 0; i < NR_TRIALS; i++)
		kpmc_selftest_json_trial(json, &result->trials[i]);
	kpmc_json_close(json, ']');
	kpmc_json_open(json, "claims", '{');
	for (i = 0; i < ARRAY_SIZE(claim_kinds); i++)
		kpmc_selftest_json_claim(json, claim_kinds[i].name, &result->claims[i]);
	kpmc_json_close(json, '}');
	kpmc_json_close(json, '}');
}

static int kpmc_selftest_show(struct kpmc_text *text)
{
	struct kpmc_json json = { .text = text };
	unsigned int i;

	kpmc_json_open(&json, NULL, '{');
	kpmc_json_open(&json, "core_types", '[');
	for (i = 0; latest && i < latest->nr_types; i++)
		kpmc_selftest_json_type(&json, &latest->types[i]);
	kpmc_json_close(&json, ']');
	kpmc_json_close(&json, '}');
	return 0;
}

static void kpmc_selftest_exit(void)
{
	kvfree(latest);
}

const struct kpmc_feature kpmc_selftest_feature = {
	.name = "selftest",
	.init = kpmc_work_init,
	.exit = kpmc_selftest_exit,
	.commands = (const struct kpmc_command[]) {
		{ "selftest", "", 0, 0, .run = kpmc_run_selftest },
		{}
	},
	.files = (const struct kpmc_file[]) { { "selftest.json", kpmc_selftest_show }, {} },
};
