// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>

#include "core/arch/arch.h"
#include "core/compat.h"
#include "core/counters/clock.h"
#include "core/counters/cores.h"
#include "core/counters/perf.h"
#include "core/counters/set.h"

static bool refuses_attr(const struct perf_event *counter)
{
	return counter == ERR_PTR(-EINVAL) || counter == ERR_PTR(-EOPNOTSUPP);
}

static void describe(struct perf_event_attr *attr, const struct kpmc_event *event,
		     const struct kpmc_target *target, const struct kpmc_core_type *type)
{
	kpmc_event_attr(event, attr);
	if (attr->type == KPMC_TYPE_TIME) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = target->task ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_CPU_CLOCK;
	}
	/* On a hybrid x86, PERF_TYPE_RAW means the P-cores' PMU alone. */
	if (attr->type == PERF_TYPE_RAW && type->pmu_name[0])
		attr->type = type->pmu_type;

	attr->sample_period = target->period;
	attr->inherit = target->later_threads;
	attr->inherit_thread = target->later_threads;
	/* Nothing would show that an inherited copy of a pinned event has lost its counter. */
	attr->pinned = !target->later_threads;
}

static struct perf_event *create(const struct kpmc_event *event, const struct kpmc_target *target,
				 const struct kpmc_core_type *type)
{
	int cpu = target->roams ? -1 : target->cpu;
	struct perf_event_attr attr;
	struct perf_event *counter;

	describe(&attr, event, target, type);
	counter = kpmc_perf_create(&attr, cpu, target->task, target->overflow, target->context);
	if (refuses_attr(counter) && !(event->modifiers & KPMC_MOD_WORLDS)) {
		/* Nobody asked for the guest filter, and some PMUs have none. */
		attr.exclude_guest = false;
		counter = kpmc_perf_create(&attr, cpu, target->task, target->overflow,
					   target->context);
	}
	return counter;
}

struct perf_event *kpmc_clock_open(const struct kpmc_target *target)
{
	static const struct kpmc_event time = { .type = KPMC_TYPE_TIME };
	struct kpmc_target counting = *target;

	counting.period = 0;
	return create(&time, &counting, NULL);
}

static bool opens_without(const struct kpmc_event *event, u32 modifiers, unsigned int cpu,
			  const struct kpmc_core_type *type)
{
	struct kpmc_target target = { .cpu = cpu };
	struct kpmc_event plain = *event;
	struct perf_event *counter;

	if (modifiers && !(event->modifiers & modifiers))
		return false;

	plain.modifiers &= ~modifiers;
	counter = create(&plain, &target, type);
	if (IS_ERR(counter))
		return false;
	perf_event_release_kernel(counter);
	return true;
}

static const char *explain(int code, const struct kpmc_event *event,
			   const struct kpmc_target *target, const struct kpmc_core_type *type)
{
	unsigned int cpu = target->cpu;

	if (code == -EPERM)
		return "the kernel is locked down against perf";
	if (code == -EACCES)
		return "a security module forbids counters";
	if (code == -EBUSY)
		return "the PMU is reserved by another user";
	if (code != -ENOENT && code != -ENODEV && !refuses_attr(ERR_PTR(code)))
		return "cannot create its counter";
	if (!type->pmu_name[0])
		return "this kernel has no PMU driver for this CPU";
	if (target->period && opens_without(event, 0, cpu, type))
		return "this PMU cannot interrupt at that period";
	if (opens_without(event, KPMC_MOD_LEVELS, cpu, type))
		return "this PMU cannot filter user from kernel";
	if (opens_without(event, KPMC_MOD_WORLDS, cpu, type))
		return "this PMU cannot count guest and host as asked";
	return "not on this CPU";
}

int kpmc_set_find_lost(const struct kpmc_set *set)
{
	unsigned int i;

	/* Not "other than active": perf takes events out for a moment to reschedule them. */
	for (i = 0; i < set->nr_counters; i++)
		if (READ_ONCE(set->counter[i]->state) < PERF_EVENT_STATE_INACTIVE)
			return set->position[i];
	return -1;
}

static int add_counter(struct kpmc_set *set, const struct kpmc_event *event,
		       const struct kpmc_target *target, const struct kpmc_core_type *type,
		       struct kpmc_error *error)
{
	struct perf_event *counter = create(event, target, type);
	unsigned int cpu = target->cpu;

	if (IS_ERR(counter))
		return kpmc_fail(error, PTR_ERR(counter), "%s on CPU %u: %s (%pe)", event->name,
				 cpu, explain(PTR_ERR(counter), event, target, type), counter);

	set->position[set->nr_counters] = set->nr;
	set->counter[set->nr_counters++] = counter;
	set->pausable = !is_software_event(counter) && kpmc_arch_can_read(counter);
	set->direct &= set->pausable;
	if (kpmc_event_always_counts(event))
		set->steady |= BIT(set->nr);

	/* Creation succeeds on a full PMU, and leaves a pinned event in the error state. */
	if (kpmc_set_find_lost(set) >= 0)
		return kpmc_fail(error, -EBUSY, "%s on CPU %u: no free counter", event->name, cpu);
	return 0;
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
			ret = add_counter(set, event, target, type, error);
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
EXPORT_SYMBOL_FOR_KUNIT(kpmc_set_open);

void kpmc_set_close(struct kpmc_set *set)
{
	while (set->nr_counters)
		perf_event_release_kernel(set->counter[--set->nr_counters]);
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_set_close);
