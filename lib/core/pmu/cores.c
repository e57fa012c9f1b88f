// SPDX-License-Identifier: GPL-2.0
/*
 * Sorts CPUs into core types, by their PMU driver and the processor's own ID. A
 * CPU is identified when it is first counted on. The table only grows, so readers
 * take no lock; writers hold kpmc_mutex.
 */
#include <linux/percpu.h>
#include <linux/smp.h>

#include "core/arch/arch.h"
#include "core/lock.h"
#include "core/pmu/cores.h"
#include "core/pmu/perf.h"

static struct kpmc_core_type types[KPMC_MAX_CORE_TYPES];
static unsigned int nr_types;
static DEFINE_PER_CPU(const struct kpmc_core_type *, cpu_type);

const struct kpmc_core_type *kpmc_cores_type(unsigned int index)
{
	/* Pairs with the release in kpmc_cores_add_type(). */
	return index < smp_load_acquire(&nr_types) ? &types[index] : NULL;
}

const struct kpmc_core_type *kpmc_cores_type_of(unsigned int cpu)
{
	return READ_ONCE(per_cpu(cpu_type, cpu));
}

bool kpmc_cores_have_event(const struct kpmc_core_type *type, const struct kpmc_event *event)
{
	return !event->pmu[0] || !strcmp(event->pmu, type->pmu_name);
}

int kpmc_cores_check_event(const struct kpmc_event *event, struct kpmc_error *error)
{
	const struct kpmc_core_type *type;

	if (!event->pmu[0])
		return 0;
	kpmc_for_each_core_type(type)
		if (kpmc_cores_have_event(type, event))
			return 0;
	return kpmc_fail(error, -ENOENT, "%s: no CPU has a PMU called '%s'", event->name,
			 event->pmu);
}

/*
 * Both the PMU and the ID are needed. Firmware may give different cores one PMU,
 * and a CPU may have no PMU or no ID.
 */
struct kpmc_core_identity {
	char pmu_name[KPMC_PMU_NAME_SIZE];
	int pmu_type;
	u32 id;
};

static void kpmc_cores_read_id(void *identity)
{
	((struct kpmc_core_identity *)identity)->id = kpmc_arch_core_id();
}

/* See which driver takes a cycles event. A disabled event holds no counter. */
static int kpmc_cores_read_pmu(unsigned int cpu, struct kpmc_core_identity *identity)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.disabled = true,
		.exclude_guest = true,
	};
	struct kpmc_target target = { .cpu = cpu };
	struct perf_event *event = kpmc_perf_create(&attr, &target, false);

	if (event == ERR_PTR(-ENOMEM) || event == ERR_PTR(-EBUSY))
		return PTR_ERR(event);
	if (IS_ERR(event))
		return 0;

	strscpy(identity->pmu_name, event->pmu->name ?: "cpu", sizeof(identity->pmu_name));
	identity->pmu_type = event->pmu->type;
	perf_event_release_kernel(event);
	return 0;
}

static struct kpmc_core_type *kpmc_cores_add_type(const struct kpmc_core_identity *identity)
{
	const char *name = identity->pmu_name[0] ? identity->pmu_name : "no-pmu";
	struct kpmc_core_type *type;
	bool name_taken = false;

	for (type = types; type < types + nr_types; type++) {
		if (strcmp(type->pmu_name, identity->pmu_name))
			continue;
		if (type->id == identity->id)
			return type;
		name_taken = true;
	}
	if (nr_types == ARRAY_SIZE(types))
		return NULL;

	type->index = nr_types;
	type->id = identity->id;
	type->pmu_type = identity->pmu_type;
	strscpy(type->pmu_name, identity->pmu_name, sizeof(type->pmu_name));
	if (name_taken)
		snprintf(type->name, sizeof(type->name), "%s-%x", name, type->id);
	else
		strscpy(type->name, name, sizeof(type->name));

	/* Readers take no lock. */
	smp_store_release(&nr_types, nr_types + 1);
	return type;
}

const struct kpmc_core_type *kpmc_cores_identify(unsigned int cpu, struct kpmc_error *error)
{
	struct kpmc_core_identity identity = {};
	struct kpmc_core_type *type;
	int ret;

	if (kpmc_cores_type_of(cpu))
		return kpmc_cores_type_of(cpu);

	lockdep_assert_held(&kpmc_mutex);
	ret = smp_call_function_single(cpu, kpmc_cores_read_id, &identity, true);
	if (!ret)
		ret = kpmc_cores_read_pmu(cpu, &identity);
	if (ret)
		return ERR_PTR(kpmc_fail(error, ret, "cycles on CPU %u: cannot find its PMU: %pe",
					 cpu, ERR_PTR(ret)));

	type = kpmc_cores_add_type(&identity);
	if (!type)
		return ERR_PTR(kpmc_fail(error, -E2BIG, "CPU %u: more than %d core types", cpu,
					 KPMC_MAX_CORE_TYPES));

	cpumask_set_cpu(cpu, &type->cpus);
	/* kpmc_cores_type_of() takes no lock. */
	smp_store_release(&per_cpu(cpu_type, cpu), type);
	return type;
}

int kpmc_cores_identify_online(struct kpmc_error *error)
{
	unsigned int cpu;
	int ret = 0;

	kpmc_lock();
	for_each_online_cpu(cpu) {
		ret = PTR_ERR_OR_ZERO(kpmc_cores_identify(cpu, error));
		if (ret)
			break;
	}
	kpmc_unlock();
	return ret;
}
