// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/kprobes.h>
#include <linux/slab.h>
#include <linux/suspend.h>

#include "core/counters/perf.h"
#include "counter/cpu_counter.h"

struct post {
	bool live;			/* may be read with only preemption off */
	int failure;			/* why the CPU is online and not counting, or 0 */
	struct kpmc_timed_set gauge;
};

struct kpmc_cpu_counter {
	struct list_head node;
	const struct kpmc_events *events;
	struct kpmc_target how;
	unsigned int first;		/* the CPU of post[0] */
	unsigned int nr;
	struct post post[];
};

/* For all but atomic reads. It nests inside the hotplug lock, which changes need too. */
static DEFINE_MUTEX(cpus_mutex);
static LIST_HEAD(all);
static bool suspended;
static int hotplug_state;

static bool covers(const struct kpmc_cpu_counter *cpus, unsigned int cpu)
{
	return cpu - cpus->first < cpus->nr;
}

#define for_each_covered(cpu, cpus, mask)					\
	for ((cpu) = (cpus)->first;						\
	     (cpu) = cpumask_next((int)(cpu) - 1, mask), covers(cpus, cpu); (cpu)++)

static int start(struct kpmc_cpu_counter *cpus, unsigned int cpu, struct kpmc_error *error)
{
	struct post *post = &cpus->post[cpu - cpus->first];
	struct kpmc_target target = cpus->how;

	if (post->live || suspended)
		return 0;

	target.cpu = cpu;
	post->failure = kpmc_timed_set_open(&post->gauge, cpus->events, &target, error);
	/* Pairs with the acquire in live_gauge(). */
	smp_store_release(&post->live, !post->failure);
	return post->failure;
}

static void stop(struct kpmc_cpu_counter *cpus, const struct cpumask *mask)
{
	unsigned int cpu;

	for_each_covered(cpu, cpus, mask)
		kpmc_timed_set_close(&cpus->post[cpu - cpus->first].gauge);
}

static void start_all(const struct cpumask *mask)
{
	struct kpmc_error error;
	struct kpmc_cpu_counter *cpus;
	unsigned int cpu;

	list_for_each_entry(cpus, &all, node)
		for_each_covered(cpu, cpus, mask)
			if (start(cpus, cpu, &error))
				pr_err("a counter cannot carry on: %s\n", error.text);
}

static void stop_all(const struct cpumask *mask)
{
	struct kpmc_cpu_counter *cpus;
	unsigned int cpu;

	if (list_empty(&all))
		return;

	list_for_each_entry(cpus, &all, node)
		for_each_covered(cpu, cpus, mask)
			WRITE_ONCE(cpus->post[cpu - cpus->first].live, false);
	synchronize_rcu();
	list_for_each_entry(cpus, &all, node)
		stop(cpus, mask);
}

static void lock(void)
{
	cpus_read_lock();
	mutex_lock(&cpus_mutex);
}

static void unlock(void)
{
	mutex_unlock(&cpus_mutex);
	cpus_read_unlock();
}

static int enlist(struct kpmc_cpu_counter *cpus, int wanted, struct kpmc_error *error)
{
	unsigned int cpu;
	int ret = 0;

	if (wanted != KPMC_ALL_CPUS && (cpus->first >= nr_cpu_ids || !cpu_possible(wanted)))
		return kpmc_fail(error, -EINVAL, "there is no CPU %d", wanted);
	if (wanted != KPMC_ALL_CPUS && !cpu_online(wanted))
		return kpmc_fail(error, -ENODEV, "CPU %d is offline", wanted);

	for_each_covered(cpu, cpus, cpu_online_mask)
		ret = ret ?: start(cpus, cpu, error);
	if (ret)
		stop(cpus, cpu_online_mask);
	else
		list_add_tail(&cpus->node, &all);
	return ret;
}

struct kpmc_cpu_counter *kpmc_cpu_counter_open(const struct kpmc_events *events, int cpu,
				 const struct kpmc_target *how, struct kpmc_error *error)
{
	unsigned int nr = cpu == KPMC_ALL_CPUS ? nr_cpu_ids : 1;
	struct kpmc_cpu_counter *cpus = kvzalloc(struct_size(cpus, post, nr), GFP_KERNEL);
	int ret;

	if (!cpus)
		return ERR_PTR(kpmc_fail(error, -ENOMEM, "no memory for a counter (-ENOMEM)"));

	cpus->events = events;
	cpus->how = *how;
	cpus->how.direct = !how->period;
	cpus->first = cpu == KPMC_ALL_CPUS ? 0 : cpu;
	cpus->nr = nr;

	lock();
	ret = enlist(cpus, cpu, error);
	unlock();
	if (!ret)
		return cpus;
	kvfree(cpus);
	return ERR_PTR(ret);
}

void kpmc_cpu_counter_close(struct kpmc_cpu_counter *cpus)
{
	lock();
	list_del(&cpus->node);
	stop(cpus, cpu_possible_mask);
	unlock();
	kvfree(cpus);
}

int kpmc_cpu_counter_add(const struct kpmc_cpu_counter *cpus, int cpu, struct kpmc_reading *sum, unsigned int nr)
{
	unsigned int i;
	int ret = 0;

	if (cpu != KPMC_ALL_CPUS && !covers(cpus, cpu))
		return -EINVAL;
	if (cpu != KPMC_ALL_CPUS && !cpu_online(cpu))
		return -ENODEV;

	mutex_lock(&cpus_mutex);
	for_each_covered(i, cpus, cpu == KPMC_ALL_CPUS ? cpu_possible_mask : cpumask_of(cpu)) {
		const struct post *post = &cpus->post[i - cpus->first];

		ret = ret ?: post->failure;
		kpmc_timed_set_add(&post->gauge, sum, nr);
	}
	mutex_unlock(&cpus_mutex);
	return ret;
}

/* Of this CPU, which is covered. */
static __always_inline const struct kpmc_timed_set *live_gauge(const struct kpmc_cpu_counter *cpus)
{
	const struct post *post = &cpus->post[smp_processor_id() - cpus->first];

	/* Pairs with the release in start(). */
	return smp_load_acquire(&post->live) ? &post->gauge : NULL;
}

int __kprobes kpmc_cpu_counter_add_atomic(const struct kpmc_cpu_counter *cpus, u64 *sum)
{
	const struct kpmc_timed_set *gauge;

	if (!covers(cpus, smp_processor_id()))
		return -EXDEV;
	gauge = live_gauge(cpus);
	return gauge && kpmc_timed_set_add_atomic(gauge, true, sum) ? 0 : -EBUSY;
}

bool kpmc_cpu_counter_last_count(const struct kpmc_cpu_counter *cpus, u64 *count)
{
	const struct kpmc_timed_set *gauge = live_gauge(cpus);

	if (gauge)
		*count = kpmc_timed_set_last_count(gauge);
	return gauge;
}

static int cpu_came(unsigned int cpu)
{
	mutex_lock(&cpus_mutex);
	start_all(cpumask_of(cpu));
	mutex_unlock(&cpus_mutex);
	return 0;
}

static int cpu_going(unsigned int cpu)
{
	mutex_lock(&cpus_mutex);
	stop_all(cpumask_of(cpu));
	mutex_unlock(&cpus_mutex);
	return 0;
}

static int power_changed(struct notifier_block *notifier, unsigned long action, void *data)
{
	lock();
	suspended = kpmc_perf_must_sleep(action);
	if (suspended)
		stop_all(cpu_online_mask);
	else
		start_all(cpu_online_mask);
	unlock();
	return NOTIFY_OK;
}

static struct notifier_block power_notifier = { .notifier_call = power_changed };

int kpmc_cpu_counter_init(void)
{
	hotplug_state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "kpmc/plain:online",
						  cpu_came, cpu_going);
	if (hotplug_state < 0)
		return hotplug_state;
	register_pm_notifier(&power_notifier);
	return 0;
}

void kpmc_cpu_counter_exit(void)
{
	unregister_pm_notifier(&power_notifier);
	cpuhp_remove_state_nocalls(hotplug_state);
}
