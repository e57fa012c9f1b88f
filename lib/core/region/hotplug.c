// SPDX-License-Identifier: GPL-2.0
/*
 * The only place that follows CPU hotplug and suspend. perf drops a CPU's events when
 * it goes down, and does not bring them back. Features with perf events of their own
 * hear of both as listeners.
 */
#include <linux/cpu.h>
#include <linux/suspend.h>

#include "core/region/change.h"
#include "core/region/hotplug.h"
#include "core/region/listener.h"
#include "core/region/memory.h"

static int hotplug_state;

/* This never fails. A region that gets no memory drops its spans there, and the status says so. */
static void kpmc_hotplug_cpus_came(const struct cpumask *cpus)
{
	struct kpmc_region *region;
	struct kpmc_error error;
	DEFINE_KPMC_CHANGE(change);

	change.cpus = cpus;
	kpmc_change_apply(&change, NULL);

	change.populate = true;
	kpmc_for_each_region(region) {
		if (!region->enabled || !kpmc_memory_missing(region, cpus))
			continue;
		INIT_LIST_HEAD(&change.regions);
		change.what = region->name;
		kpmc_change_add(&change, region);
		kpmc_change_apply(&change, &error);
	}
	kpmc_listeners_tell(cpus_came, cpus);
}

static void kpmc_hotplug_cpus_going(const struct cpumask *cpus)
{
	DEFINE_KPMC_CHANGE(change);

	change.closing = cpus;
	change.cpus = cpu_none_mask;
	kpmc_change_apply(&change, NULL);
	kpmc_listeners_tell(cpus_going, cpus);
}

static int kpmc_hotplug_online(unsigned int cpu)
{
	mutex_lock(&kpmc_mutex);
	if (!kpmc_counters_suspended())
		kpmc_hotplug_cpus_came(cpumask_of(cpu));
	mutex_unlock(&kpmc_mutex);
	return 0;
}

static int kpmc_hotplug_offline(unsigned int cpu)
{
	mutex_lock(&kpmc_mutex);
	kpmc_hotplug_cpus_going(cpumask_of(cpu));
	if (!kpmc_counters_suspended())
		kpmc_memory_trim(cpu);
	mutex_unlock(&kpmc_mutex);
	return 0;
}

/* The boot CPU sleeps without hotplug, and can wake with its events active but unprogrammed. */
static int kpmc_hotplug_notify(struct notifier_block *notifier, unsigned long action, void *data)
{
	bool sleeps = action == PM_SUSPEND_PREPARE || action == PM_HIBERNATION_PREPARE ||
		      action == PM_RESTORE_PREPARE;

	kpmc_lock();
	kpmc_counters_set_suspended(sleeps);
	if (sleeps)
		kpmc_hotplug_cpus_going(cpu_online_mask);
	else
		kpmc_hotplug_cpus_came(cpu_online_mask);
	kpmc_unlock();
	return NOTIFY_OK;
}

static struct notifier_block power_notifier = { .notifier_call = kpmc_hotplug_notify };

int kpmc_hotplug_init(void)
{
	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "kpmc:online",
						  kpmc_hotplug_online, kpmc_hotplug_offline);
	if (hotplug_state < 0)
		return hotplug_state;
	register_pm_notifier(&power_notifier);
	return 0;
}

void kpmc_hotplug_exit(void)
{
	unregister_pm_notifier(&power_notifier);
	cpuhp_remove_state_nocalls(hotplug_state);
}
