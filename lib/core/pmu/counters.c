// SPDX-License-Identifier: GPL-2.0
/*
 * Opening and closing the shared counters on a CPU, and replacing their event list.
 */
#include <linux/percpu.h>

#include "core/compat.h"
#include "core/pmu/check.h"
#include "core/pmu/clock.h"
#include "core/pmu/cores.h"
#include "core/pmu/counters.h"

const char * const kpmc_method_names[KPMC_NR_METHODS] = {
	[KPMC_METHOD_SERIALIZED] = "serialized",
	[KPMC_METHOD_RELAXED] = "relaxed",
	[KPMC_METHOD_PERF] = "perf",
};

static struct kpmc_events shared_list;
static enum kpmc_method shared_method;
static struct kpmc_cpu __percpu *cpus;
static bool is_suspended;

const struct kpmc_events *kpmc_counters_events(void)
{
	return &shared_list;
}

enum kpmc_method kpmc_counters_method(void)
{
	return shared_method;
}

const struct kpmc_cpu *kpmc_counters_cpu(unsigned int cpu)
{
	return per_cpu_ptr(cpus, cpu);
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_counters_cpu);

bool kpmc_counters_suspended(void)
{
	return is_suspended;
}

void kpmc_counters_set_suspended(bool suspended)
{
	is_suspended = suspended;
}

static int kpmc_counters_open_list(struct kpmc_cpu *c, unsigned int cpu,
				   const struct kpmc_events *list, enum kpmc_method method)
{
	c->failure = kpmc_set_open(&c->set, list, cpu, method != KPMC_METHOD_PERF, &c->cause);
	if (!c->failure)
		c->failure = kpmc_set_check(&c->set, list, cpu, &c->read_ns, &c->cause);
	if (c->failure)
		kpmc_set_close(&c->set);
	c->counting = !c->failure;
	c->checked = c->counting;
	return c->failure;
}

void kpmc_counters_open(unsigned int cpu)
{
	struct kpmc_cpu *c = per_cpu_ptr(cpus, cpu);

	if (!c->counting && !c->failure && shared_list.nr)
		kpmc_counters_open_list(c, cpu, &shared_list, shared_method);
}

void kpmc_counters_close(unsigned int cpu)
{
	struct kpmc_cpu *c = per_cpu_ptr(cpus, cpu);

	kpmc_set_close(&c->set);
	c->counting = false;
	c->failure = 0;
}

bool kpmc_counters_need_repair(unsigned int cpu)
{
	const struct kpmc_cpu *c = per_cpu_ptr(cpus, cpu);

	/* Lockdown is never lifted, and the kernel would log each attempt. */
	if (!c->counting)
		return c->failure != -EPERM;
	return kpmc_set_find_lost(&c->set) >= 0 ||
	       (kpmc_set_is_clock(&c->set) && c->set.tick_scale != kpmc_clock_scale(cpu));
}

/*
 * This tries one event at a time. Two whole lists could fill the PMU, and perf would
 * then take their counters from tasks' pinned events for good.
 */
int kpmc_counters_try(const struct kpmc_events *list, enum kpmc_method method,
		      struct kpmc_error *error)
{
	static struct kpmc_events one = { .nr = 1 };
	struct kpmc_cpu c;
	unsigned int cpu, i;
	int ret = 0;

	for (i = 0; !ret && i < list->nr; i++) {
		one.event[0] = list->event[i];
		for_each_online_cpu(cpu) {
			if (!kpmc_counters_open_list(&c, cpu, &one, method)) {
				kpmc_set_close(&c.set);
			} else if (c.failure != -EBUSY) {
				*error = c.cause;
				return c.failure;
			}
		}
		ret = kpmc_cores_check_event(&list->event[i], error);
	}
	return ret;
}

int kpmc_counters_replace(const struct kpmc_events *list, enum kpmc_method method,
			  struct kpmc_error *error)
{
	unsigned int cpu;
	int ret;

	for_each_online_cpu(cpu) {
		ret = kpmc_counters_open_list(per_cpu_ptr(cpus, cpu), cpu, list, method);
		if (ret) {
			*error = per_cpu_ptr(cpus, cpu)->cause;
			goto close;
		}
	}

	for_each_possible_cpu(cpu)
		per_cpu_ptr(cpus, cpu)->checked = cpu_online(cpu);
	if (list != &shared_list)
		shared_list = *list;
	shared_method = method;
	if (method == KPMC_METHOD_RELAXED)
		static_branch_enable_cpuslocked(&__kpmc_read_relaxed);
	else
		static_branch_disable_cpuslocked(&__kpmc_read_relaxed);
	return 0;

close:
	for_each_online_cpu(cpu)
		kpmc_counters_close(cpu);
	return ret;
}

void kpmc_counters_assume(const struct kpmc_events *list)
{
	shared_list = *list;
}

int kpmc_counters_init(void)
{
	cpus = alloc_percpu(struct kpmc_cpu);
	return cpus ? 0 : -ENOMEM;
}

void kpmc_counters_exit(void)
{
	free_percpu(cpus);
}
