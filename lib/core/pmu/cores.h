/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Core types. Counts of different types are never added up.
 */
#ifndef _KPMC_PMU_CORES_H
#define _KPMC_PMU_CORES_H

#include <linux/cpumask.h>

#include "core/events/events.h"

#define KPMC_MAX_CORE_TYPES 8

/* A type lasts until kpmc is unloaded, and only ever gains CPUs. */
struct kpmc_core_type {
	unsigned int index;
	char name[KPMC_PMU_NAME_SIZE + 12];
	char pmu_name[KPMC_PMU_NAME_SIZE];	/* empty without a PMU driver */
	int pmu_type;
	u32 id;
	struct cpumask cpus;
};

/* The type of @cpu. The first call for a CPU sleeps, and needs it online and kpmc_lock() held. */
const struct kpmc_core_type *kpmc_cores_identify(unsigned int cpu, struct kpmc_error *error);

/* Identify every online CPU. Takes kpmc_lock(). */
int kpmc_cores_identify_online(struct kpmc_error *error);

/* The type of a CPU that has been identified, or NULL. Any context. */
const struct kpmc_core_type *kpmc_cores_type_of(unsigned int cpu);

/* The @index-th type seen so far, or NULL. Any context. */
const struct kpmc_core_type *kpmc_cores_type(unsigned int index);

#define kpmc_for_each_core_type(type) \
	for ((type) = kpmc_cores_type(0); (type); (type) = kpmc_cores_type((type)->index + 1))

static inline bool kpmc_cores_are_mixed(void)
{
	return kpmc_cores_type(1);
}

/* False for an event that names the PMU of another core type. */
bool kpmc_cores_have_event(const struct kpmc_core_type *type, const struct kpmc_event *event);

/* Fails if @event names a PMU that no core type seen so far has. */
int kpmc_cores_check_event(const struct kpmc_event *event, struct kpmc_error *error);

#endif
