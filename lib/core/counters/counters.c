// SPDX-License-Identifier: GPL-2.0
/*
 * The shared event list. While it has a user, each online CPU has a set that
 * counts it. Clients, such as the regions, learn from a notifier chain when a
 * CPU's set may be read and when the list changes. A periodic work item reopens
 * the sets that have lost a counter.
 *
 * This is also the only place that follows CPU hotplug and suspend. Clients
 * with perf events of their own hear of both through the same chain.
 */
#include <linux/cpu.h>
#include <linux/slab.h>
#include <linux/suspend.h>
#include <linux/workqueue.h>

#include "core/compat.h"
#include "core/counters/clock.h"
#include "core/counters/cores.h"
#include "core/counters/counters.h"
#include "core/counters/read.h"

#define DEFAULT_EVENTS	"cycles,instructions"

/* Nothing tells when perf takes a counter away or frees one, or when the clocksource changes. */
#define HEALTH_PERIOD	(HZ / 2)

const char * const kpmc_method_names[KPMC_NR_METHODS] = {
	[KPMC_METHOD_SERIALIZED] = "serialized",
	[KPMC_METHOD_RELAXED] = "relaxed",
	[KPMC_METHOD_PERF] = "perf",
};

DEFINE_MUTEX(kpmc_mutex);	/* see counters.h */
EXPORT_SYMBOL_FOR_KUNIT(kpmc_mutex);
static RAW_NOTIFIER_HEAD(clients);

static struct kpmc_events events;
static enum kpmc_method method;
static struct kpmc_error fallback;
static struct kpmc_cpu __percpu *cpus;
static unsigned int users;
static bool suspended;
static int hotplug_state;

/* The CPUs that a notification is about. */
static struct cpumask changed;

static void kpmc_counters_check_health(struct work_struct *work);
static DECLARE_DELAYED_WORK(health_work, kpmc_counters_check_health);

void kpmc_lock(void)
{
	cpus_read_lock();
	mutex_lock(&kpmc_mutex);
}

void kpmc_unlock(void)
{
	mutex_unlock(&kpmc_mutex);
	cpus_read_unlock();
}

static bool kpmc_counters_wanted(void)
{
	return users && !suspended;
}

static int kpmc_counters_open_cpu(struct kpmc_cpu *c, unsigned int cpu,
				  const struct kpmc_events *list, enum kpmc_method how)
{
	c->failure = kpmc_set_open(&c->set, list, cpu, how != KPMC_METHOD_PERF, &c->cause) ?:
		     kpmc_set_check(&c->set, list, cpu, &c->read_ns, &c->cause);
	if (c->failure)
		kpmc_set_close(&c->set);
	c->counting = !c->failure;
	c->checked = c->counting;
	return c->failure;
}

static void kpmc_counters_start(const struct cpumask *mask)
{
	unsigned int cpu;

	cpumask_clear(&changed);
	for_each_cpu(cpu, mask) {
		struct kpmc_cpu *c = per_cpu_ptr(cpus, cpu);

		if (!c->counting && !kpmc_counters_open_cpu(c, cpu, &events, method))
			cpumask_set_cpu(cpu, &changed);
	}
	if (!cpumask_empty(&changed))
		raw_notifier_call_chain(&clients, KPMC_COUNTERS_UP, &changed);
	queue_delayed_work(system_power_efficient_wq, &health_work, HEALTH_PERIOD);
}

static void kpmc_counters_close(const struct cpumask *mask)
{
	unsigned int cpu;

	for_each_cpu(cpu, mask) {
		struct kpmc_cpu *c = per_cpu_ptr(cpus, cpu);

		kpmc_set_close(&c->set);
		c->counting = false;
		c->failure = 0;
	}
}

static void kpmc_counters_stop(const struct cpumask *mask)
{
	unsigned int cpu;

	cpumask_clear(&changed);
	for_each_cpu(cpu, mask)
		if (per_cpu_ptr(cpus, cpu)->counting)
			cpumask_set_cpu(cpu, &changed);

	if (!cpumask_empty(&changed)) {
		raw_notifier_call_chain(&clients, KPMC_COUNTERS_DOWN, &changed);
		synchronize_rcu();
	}
	kpmc_counters_close(mask);
}

static bool kpmc_counters_must_reopen(unsigned int cpu)
{
	const struct kpmc_cpu *c = per_cpu_ptr(cpus, cpu);

	/* Lockdown is never lifted, and the kernel would log each attempt. */
	if (!c->counting)
		return c->failure != -EPERM;
	return kpmc_set_find_lost(&c->set) >= 0 ||
	       (kpmc_set_is_clock(&c->set) && c->set.tick_scale != kpmc_clock_scale(cpu));
}

static void kpmc_counters_check_health(struct work_struct *work)
{
	static struct cpumask broken;
	unsigned int cpu;

	kpmc_lock();
	if (kpmc_counters_wanted()) {
		cpumask_clear(&broken);
		for_each_online_cpu(cpu)
			if (kpmc_counters_must_reopen(cpu))
				cpumask_set_cpu(cpu, &broken);
		kpmc_counters_stop(&broken);
		kpmc_counters_start(&broken);
	}
	kpmc_unlock();
}

void kpmc_counters_get(void)
{
	lockdep_assert_held(&kpmc_mutex);
	if (!users++ && !suspended)
		kpmc_counters_start(cpu_online_mask);
}

void kpmc_counters_put(void)
{
	lockdep_assert_held(&kpmc_mutex);
	if (!--users)
		kpmc_counters_stop(cpu_online_mask);
}

/*
 * Try @list beside the one that is counting, so that most refusals disturb
 * nothing. One event at a time: two whole lists could fill the PMU, and perf
 * would then take their counters from tasks' pinned events for good.
 */
static int kpmc_counters_try_list(const struct kpmc_events *list, enum kpmc_method how,
				  struct kpmc_error *error)
{
	static struct kpmc_events one = { .nr = 1 };
	struct kpmc_cpu trial;
	unsigned int cpu, i;
	int ret = 0;

	for (i = 0; !ret && i < list->nr; i++) {
		one.event[0] = list->event[i];
		for_each_online_cpu(cpu) {
			if (!kpmc_counters_open_cpu(&trial, cpu, &one, how)) {
				kpmc_set_close(&trial.set);
			} else if (trial.failure != -EBUSY) {
				*error = trial.cause;
				return trial.failure;
			}
		}
		ret = kpmc_cores_check_event(&list->event[i], error);
	}
	return ret;
}

/* Open @list on every CPU or on none. The clients are not told yet. */
static int kpmc_counters_open_all(const struct kpmc_events *list, enum kpmc_method how,
				  struct kpmc_error *error)
{
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		struct kpmc_cpu *c = per_cpu_ptr(cpus, cpu);
		int ret = kpmc_counters_open_cpu(c, cpu, list, how);

		if (ret) {
			*error = c->cause;
			kpmc_counters_close(cpu_online_mask);
			return ret;
		}
	}
	return 0;
}

static void kpmc_counters_install(const struct kpmc_events *list, enum kpmc_method how)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		per_cpu_ptr(cpus, cpu)->checked = cpu_online(cpu);

	if (list != &events) {
		events = *list;
		fallback.text[0] = '\0';
	}
	method = how;
	if (how == KPMC_METHOD_RELAXED)
		static_branch_enable_cpuslocked(&__kpmc_read_relaxed);
	else
		static_branch_disable_cpuslocked(&__kpmc_read_relaxed);

	raw_notifier_call_chain(&clients, KPMC_COUNTERS_CHANGED, NULL);
	/* Sent even if the list has no user, because the floors are calibrated then. */
	cpumask_copy(&changed, cpu_online_mask);
	raw_notifier_call_chain(&clients, KPMC_COUNTERS_UP, &changed);
}

static int kpmc_counters_change(const struct kpmc_events *list, enum kpmc_method how,
				struct kpmc_error *error)
{
	struct kpmc_change proposal = { list, error };
	int ret;

	if (how == method && !strcmp(list->text, events.text))
		return 0;

	ret = kpmc_counters_try_list(list, how, error) ?:
	      notifier_to_errno(raw_notifier_call_chain_robust(&clients, KPMC_COUNTERS_PREPARE,
							       KPMC_COUNTERS_ABORT, &proposal));
	if (ret)
		return ret;

	/* The two lists may not fit on the PMU together. */
	kpmc_counters_stop(cpu_online_mask);
	ret = kpmc_counters_open_all(list, how, error);
	if (ret)
		raw_notifier_call_chain(&clients, KPMC_COUNTERS_ABORT, &proposal);
	else
		kpmc_counters_install(list, how);

	/* After a failure this brings back the old list, if any, and with it each CPU's status. */
	if (events.nr)
		kpmc_counters_start(cpu_online_mask);
	if (!kpmc_counters_wanted())
		kpmc_counters_stop(cpu_online_mask);
	return ret;
}

int kpmc_counters_set_events(const char *text, struct kpmc_error *error)
{
	struct kpmc_events *list = kmalloc(sizeof(*list), GFP_KERNEL);
	int ret;

	if (!list)
		return kpmc_fail(error, -ENOMEM, "no memory for the event list (-ENOMEM)");

	ret = kpmc_events_parse(list, text, kpmc_arch_vendor(), error);
	if (!ret) {
		kpmc_lock();
		ret = kpmc_counters_change(list, method, error);
		kpmc_unlock();
	}
	kfree(list);
	return ret;
}

int kpmc_counters_set_method(enum kpmc_method how, struct kpmc_error *error)
{
	int ret;

	kpmc_lock();
	ret = kpmc_counters_change(&events, how, error);
	kpmc_unlock();
	return ret;
}

int kpmc_counters_choose(const char *text, struct kpmc_error *error)
{
	bool chosen = text && *text;
	int ret = kpmc_counters_set_events(chosen ? text : DEFAULT_EVENTS, error);
	struct kpmc_error cause = *error;

	if (!ret || chosen || ret == -ENOMEM)
		return ret;

	/* Keep the default list on a full PMU: a counter may be free by the time it is used. */
	if (ret == -EBUSY)
		return kpmc_events_parse(&events, DEFAULT_EVENTS, kpmc_arch_vendor(), error);

	ret = kpmc_counters_set_events("time", error);
	fallback = cause;
	return ret;
}

const struct kpmc_events *kpmc_counters_events(void)
{
	return &events;
}

enum kpmc_method kpmc_counters_method(void)
{
	return method;
}

const struct kpmc_cpu *kpmc_counters_cpu(unsigned int cpu)
{
	return per_cpu_ptr(cpus, cpu);
}
EXPORT_SYMBOL_FOR_KUNIT(kpmc_counters_cpu);

bool kpmc_counters_suspended(void)
{
	return suspended;
}

const char *kpmc_counters_fallback(void)
{
	return fallback.text[0] ? fallback.text : NULL;
}

void kpmc_counters_register(struct notifier_block *notifier)
{
	mutex_lock(&kpmc_mutex);
	raw_notifier_chain_register(&clients, notifier);
	mutex_unlock(&kpmc_mutex);
}

void kpmc_counters_unregister(struct notifier_block *notifier)
{
	mutex_lock(&kpmc_mutex);
	raw_notifier_chain_unregister(&clients, notifier);
	mutex_unlock(&kpmc_mutex);
}

static void kpmc_counters_follow_cpus(const struct cpumask *mask, bool usable)
{
	if (usable && users)
		kpmc_counters_start(mask);
	else
		kpmc_counters_stop(mask);
	raw_notifier_call_chain(&clients, usable ? KPMC_CPUS_USABLE : KPMC_CPUS_UNUSABLE,
				(void *)mask);
}

/* This never fails: a CPU that cannot count must still come up. */
static int kpmc_counters_cpu_online(unsigned int cpu)
{
	mutex_lock(&kpmc_mutex);
	kpmc_counters_follow_cpus(cpumask_of(cpu), !suspended);
	mutex_unlock(&kpmc_mutex);
	return 0;
}

/* perf drops a CPU's events when it goes down, and does not bring them back. */
static int kpmc_counters_cpu_offline(unsigned int cpu)
{
	mutex_lock(&kpmc_mutex);
	kpmc_counters_follow_cpus(cpumask_of(cpu), false);
	mutex_unlock(&kpmc_mutex);
	return 0;
}

/* The boot CPU sleeps without hotplug, and can wake with its events active but unprogrammed. */
static int kpmc_counters_pm_notify(struct notifier_block *nb, unsigned long action, void *data)
{
	kpmc_lock();
	suspended = action == PM_SUSPEND_PREPARE || action == PM_HIBERNATION_PREPARE ||
		    action == PM_RESTORE_PREPARE;
	kpmc_counters_follow_cpus(cpu_online_mask, !suspended);
	kpmc_unlock();
	return NOTIFY_OK;
}

static struct notifier_block power_notifier = { .notifier_call = kpmc_counters_pm_notify };

int kpmc_counters_init(void)
{
	cpus = alloc_percpu(struct kpmc_cpu);
	if (!cpus)
		return -ENOMEM;

	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "kpmc:online",
						  kpmc_counters_cpu_online,
						  kpmc_counters_cpu_offline);
	if (hotplug_state < 0) {
		free_percpu(cpus);
		return hotplug_state;
	}
	register_pm_notifier(&power_notifier);
	return 0;
}

void kpmc_counters_exit(void)
{
	unregister_pm_notifier(&power_notifier);
	cpuhp_remove_state_nocalls(hotplug_state);
	cancel_delayed_work_sync(&health_work);
	free_percpu(cpus);
}
