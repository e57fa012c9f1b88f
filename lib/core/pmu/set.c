// SPDX-License-Identifier: GPL-2.0
/*
 * A set is an event list with a perf event for each of its entries. This file
 * creates those events, and explains to the user why perf has refused one. check.c
 * checks that they really count, and read.c reads them.
 */
#include "core/arch/arch.h"
#include "core/pmu/clock.h"
#include "core/pmu/cores.h"
#include "core/pmu/set.h"
#include "core/events/names.h"

static struct perf_event *kpmc_set_create_event(const struct kpmc_event *event,
						const struct kpmc_target *target,
						const struct kpmc_core_type *type)
{
	struct perf_event_attr attr;

	kpmc_event_attr(event, &attr);
	attr.sample_period = target->period;
	if (attr.type == KPMC_TYPE_TIME) {
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = target->task ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_CPU_CLOCK;
	}
	/* On a hybrid x86, PERF_TYPE_RAW means the P-cores' PMU alone. */
	if (attr.type == PERF_TYPE_RAW && type->pmu_name[0])
		attr.type = type->pmu_type;
	return kpmc_perf_create(&attr, target, event->modifiers & KPMC_MOD_WORLDS);
}

/* Whether perf accepts @event for the whole of @cpu, with no period and without @modifiers. */
static bool kpmc_set_opens_without(const struct kpmc_event *event, u32 modifiers, unsigned int cpu,
				   const struct kpmc_core_type *type)
{
	struct kpmc_target target = { .cpu = cpu };
	struct kpmc_event simpler = *event;
	struct perf_event *counter;

	if (modifiers && !(event->modifiers & modifiers))
		return false;

	simpler.modifiers &= ~modifiers;
	counter = kpmc_set_create_event(&simpler, &target, type);
	if (IS_ERR(counter))
		return false;
	perf_event_release_kernel(counter);
	return true;
}

/* perf has the same few codes for many causes, so simpler requests are tried to find which. */
static const char *kpmc_set_explain(int code, const struct kpmc_event *event,
				    const struct kpmc_target *target,
				    const struct kpmc_core_type *type)
{
	unsigned int cpu = target->cpu;

	if (code == -EPERM)
		return "the kernel is locked down against perf";
	if (code == -EACCES)
		return "a security module forbids counters";
	if (code == -EBUSY)
		return "the PMU is reserved by another user";
	if (code == -ENXIO)
		return "it needs an extra register of the PMU, which hypervisors hide from guests";
	if (code != -ENOENT && code != -ENODEV && !kpmc_perf_refused_attr(code))
		return "cannot create its counter";
	if (!type->pmu_name[0])
		return "this kernel has no PMU driver for this CPU";
	if (target->period && kpmc_set_opens_without(event, 0, cpu, type))
		return "this PMU cannot interrupt at that period";
	if (kpmc_set_opens_without(event, KPMC_MOD_LEVELS, cpu, type))
		return "this PMU cannot filter user from kernel";
	if (kpmc_set_opens_without(event, KPMC_MOD_WORLDS, cpu, type))
		return "this PMU cannot count guest and host as asked";
	return "not on this CPU";
}

/* If @cpu lacks @event in any form, the name of a similar event that it has. Otherwise NULL. */
static const char *kpmc_set_find_substitute(const struct kpmc_event *event, unsigned int cpu,
					    const struct kpmc_core_type *type)
{
	struct kpmc_event other = *event;
	const char *name = NULL;

	other.modifiers = 0;
	while (!kpmc_set_opens_without(&other, 0, cpu, type)) {
		name = kpmc_names_substitute(&other);
		if (!name)
			break;
	}
	return name;
}

/* Intel's driver silently clears the bits that the CPU lacks, and so counts another event. */
static bool kpmc_set_lost_bits(const struct kpmc_event *event, const struct perf_event *counter)
{
	return kpmc_arch_vendor() == KPMC_VENDOR_INTEL && event->type == PERF_TYPE_RAW &&
	       (event->config & ~counter->hw.config & (KPMC_INTEL_EQ | KPMC_INTEL_UMASK2));
}

int kpmc_set_find_lost(const struct kpmc_set *set)
{
	unsigned int i;

	/* An inactive event is not lost: perf takes events out for a moment to reschedule them. */
	for (i = 0; i < set->nr_counters; i++)
		if (READ_ONCE(set->counter[i]->state) < PERF_EVENT_STATE_INACTIVE)
			return set->position[i];
	return -1;
}

int kpmc_set_fail_busy(const struct kpmc_event *event, unsigned int cpu, struct kpmc_error *error)
{
	return kpmc_fail(error, -EBUSY, "%s on CPU %u: no free counter; %s", event->name, cpu,
			 "perf's other users, kpmc.ko and drivers' private copies share the counters");
}

static int kpmc_set_add_counter(struct kpmc_set *set, const struct kpmc_event *event,
				const struct kpmc_target *target, const struct kpmc_core_type *type,
				struct kpmc_error *error)
{
	struct perf_event *counter = kpmc_set_create_event(event, target, type);
	int ret = PTR_ERR_OR_ZERO(counter);

	if (ret) {
		const char *other = kpmc_set_find_substitute(event, target->cpu, type);

		return kpmc_fail(error, ret, "%s on CPU %u: %s (%pe)%s%s", event->name, target->cpu,
				 kpmc_set_explain(ret, event, target, type), counter,
				 other ? "; this CPU has " : "", other ?: "");
	}

	set->position[set->nr_counters] = set->nr;
	set->counter[set->nr_counters++] = counter;
	set->pausable = !is_software_event(counter) && kpmc_arch_can_read(counter);
	set->direct &= set->pausable;
	if (kpmc_event_always_counts(event))
		set->steady |= BIT(set->nr);

	if (kpmc_set_lost_bits(event, counter))
		return kpmc_fail(error, -EINVAL, "%s on CPU %u: %s", event->name, target->cpu,
				 "this PMU has no 'eq', and no 'umask' over 0xff");

	/* Creation succeeds on a full PMU, and leaves a pinned event in the error state. */
	return kpmc_set_find_lost(set) < 0 ? 0 : kpmc_set_fail_busy(event, target->cpu, error);
}

int kpmc_set_open_for(struct kpmc_set *set, const struct kpmc_events *events,
		      const struct kpmc_target *target, struct kpmc_error *error)
{
	const struct kpmc_core_type *type = kpmc_cores_identify(target->cpu, error);
	int ret = 0;

	*set = (struct kpmc_set) { .direct = target->direct };
	if (IS_ERR(type))
		return PTR_ERR(type);

	for (; !ret && set->nr < events->nr; set->nr++) {
		const struct kpmc_event *event = &events->event[set->nr];

		if (event->type == KPMC_TYPE_TIME && !target->perf_clock)
			set->clocks |= BIT(set->nr);
		else if (!kpmc_cores_have_event(type, event))
			set->absent |= BIT(set->nr);
		else
			ret = kpmc_set_add_counter(set, event, target, type, error);
	}
	if (ret)
		kpmc_set_close(set);
	else if (kpmc_set_is_clock(set))
		set->tick_scale = kpmc_clock_scale(target->cpu);
	return ret;
}

int kpmc_set_open(struct kpmc_set *set, const struct kpmc_events *events, unsigned int cpu,
		  bool direct, struct kpmc_error *error)
{
	struct kpmc_target target = { .cpu = cpu, .direct = direct };

	return kpmc_set_open_for(set, events, &target, error);
}

void kpmc_set_close(struct kpmc_set *set)
{
	while (set->nr_counters)
		perf_event_release_kernel(set->counter[--set->nr_counters]);
}
