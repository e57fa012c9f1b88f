// SPDX-License-Identifier: GPL-2.0
/*
 * Counts an event list on one CPU or on all, with a timed set for each. The core
 * tells this file when a CPU goes offline or to sleep, and when it is back. The
 * sets there are then closed and reopened, and their totals carry on.
 *
 * kpmc_mutex guards everything here. Atomic reads need only preemption off: a set
 * is closed an RCU grace period after it was last readable.
 */
#include <linux/kprobes.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "core/pmu/counters.h"
#include "core/region/listener.h"
#include "counter/cpu_counter.h"

/* A counter's state on one CPU. */
struct kpmc_cpu_state {
	bool readable;
	int failure;			/* why the CPU is online and not counting, or 0 */
	u64 failed_at;			/* since when, in nanoseconds */
	struct kpmc_timed_set timed;
};

struct kpmc_cpu_counter {
	struct list_head node;
	const struct kpmc_events *events;
	struct kpmc_target target;
	unsigned int first;		/* the CPU of state[0] */
	unsigned int nr;
	struct kpmc_cpu_state state[];
};

static LIST_HEAD(cpu_counters);

static __always_inline bool kpmc_cpu_counter_covers(const struct kpmc_cpu_counter *counter,
						    unsigned int cpu)
{
	return cpu - counter->first < counter->nr;
}

/* The CPUs of @mask that @counter covers. */
#define for_each_covered_cpu(cpu, counter, mask)				\
	for ((cpu) = (counter)->first;						\
	     (cpu) = cpumask_next((int)(cpu) - 1, mask),			\
	     kpmc_cpu_counter_covers(counter, cpu); (cpu)++)

static int kpmc_cpu_counter_start(struct kpmc_cpu_counter *counter, unsigned int cpu,
				  struct kpmc_error *error)
{
	struct kpmc_cpu_state *state = &counter->state[cpu - counter->first];
	struct kpmc_target target = counter->target;

	if (state->readable || state->failure || kpmc_counters_suspended())
		return 0;

	target.cpu = cpu;
	state->failure = kpmc_timed_set_open(&state->timed, counter->events, &target, error);
	if (state->failure)
		state->failed_at = ktime_get_ns();
	/* Pairs with the acquire in kpmc_cpu_counter_here(). */
	smp_store_release(&state->readable, !state->failure);
	return state->failure;
}

/*
 * A failure ends when its CPU stops. What it leaves behind is time in which the
 * events were enabled and not running, so that their counts show as incomplete.
 */
static void kpmc_cpu_counter_end_failure(struct kpmc_cpu_state *state)
{
	u64 missed = ktime_get_ns() - state->failed_at;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(state->timed.past); i++)
		state->timed.past[i].enabled_ns += missed;
	state->failure = 0;
}

/* No atomic read may be in progress on these CPUs. */
static void kpmc_cpu_counter_stop(struct kpmc_cpu_counter *counter, const struct cpumask *mask)
{
	unsigned int cpu;

	for_each_covered_cpu(cpu, counter, mask) {
		struct kpmc_cpu_state *state = &counter->state[cpu - counter->first];

		kpmc_timed_set_close(&state->timed);
		if (state->failure)
			kpmc_cpu_counter_end_failure(state);
	}
}

static int kpmc_cpu_counter_register(struct kpmc_cpu_counter *counter, int wanted,
				     struct kpmc_error *error)
{
	unsigned int cpu;
	int ret;

	if (wanted != KPMC_ALL_CPUS && (counter->first >= nr_cpu_ids || !cpu_possible(wanted)))
		return kpmc_fail(error, -EINVAL, "there is no CPU %d", wanted);
	if (wanted != KPMC_ALL_CPUS && !cpu_online(wanted))
		return kpmc_fail(error, -ENODEV, "CPU %d is offline", wanted);

	for_each_covered_cpu(cpu, counter, cpu_online_mask) {
		ret = kpmc_cpu_counter_start(counter, cpu, error);
		if (ret) {
			kpmc_cpu_counter_stop(counter, cpu_online_mask);
			return ret;
		}
	}
	list_add_tail(&counter->node, &cpu_counters);
	return 0;
}

struct kpmc_cpu_counter *kpmc_cpu_counter_open(const struct kpmc_events *events, int cpu,
					       const struct kpmc_target *target,
					       struct kpmc_error *error)
{
	unsigned int nr = cpu == KPMC_ALL_CPUS ? nr_cpu_ids : 1;
	struct kpmc_cpu_counter *counter = kvzalloc(struct_size(counter, state, nr), GFP_KERNEL);
	int ret;

	if (!counter)
		return ERR_PTR(kpmc_fail(error, -ENOMEM, "no memory for a counter (-ENOMEM)"));

	counter->events = events;
	counter->target = *target;
	counter->target.direct = !target->period;
	counter->first = cpu == KPMC_ALL_CPUS ? 0 : cpu;
	counter->nr = nr;

	kpmc_lock();
	ret = kpmc_cpu_counter_register(counter, cpu, error);
	kpmc_unlock();
	if (!ret)
		return counter;
	kvfree(counter);
	return ERR_PTR(ret);
}

void kpmc_cpu_counter_close(struct kpmc_cpu_counter *counter)
{
	kpmc_lock();
	list_del(&counter->node);
	kpmc_cpu_counter_stop(counter, cpu_possible_mask);
	kpmc_unlock();
	kvfree(counter);
}

int kpmc_cpu_counter_add(const struct kpmc_cpu_counter *counter, int cpu, struct kpmc_reading *sum,
			 unsigned int nr)
{
	const struct cpumask *mask = cpu_possible_mask;
	unsigned int i;
	int ret = 0;

	if (cpu != KPMC_ALL_CPUS) {
		if (!kpmc_cpu_counter_covers(counter, cpu))
			return -EINVAL;
		if (!cpu_online(cpu))
			return -ENODEV;
		mask = cpumask_of(cpu);
	}

	mutex_lock(&kpmc_mutex);
	for_each_covered_cpu(i, counter, mask) {
		const struct kpmc_cpu_state *state = &counter->state[i - counter->first];

		if (!ret)
			ret = state->failure;
		kpmc_timed_set_add(&state->timed, sum, nr);
	}
	mutex_unlock(&kpmc_mutex);
	return ret;
}

/* This CPU's set, or NULL if it is not readable. @counter must cover this CPU. */
static __always_inline const struct kpmc_timed_set *
kpmc_cpu_counter_here(const struct kpmc_cpu_counter *counter)
{
	const struct kpmc_cpu_state *state = &counter->state[smp_processor_id() - counter->first];

	/* Pairs with the release in kpmc_cpu_counter_start(). */
	return smp_load_acquire(&state->readable) ? &state->timed : NULL;
}

int __kprobes kpmc_cpu_counter_add_atomic(const struct kpmc_cpu_counter *counter, u64 *sum)
{
	const struct kpmc_timed_set *timed;

	if (!kpmc_cpu_counter_covers(counter, smp_processor_id()))
		return -EXDEV;
	timed = kpmc_cpu_counter_here(counter);
	return timed && kpmc_timed_set_add_atomic(timed, true, sum) ? 0 : -EBUSY;
}

bool kpmc_cpu_counter_last_count(const struct kpmc_cpu_counter *counter, u64 *count)
{
	const struct kpmc_timed_set *timed = kpmc_cpu_counter_here(counter);

	if (timed)
		*count = kpmc_timed_set_last_count(timed);
	return timed;
}

static void kpmc_cpu_counter_start_all(const struct cpumask *mask)
{
	struct kpmc_cpu_counter *counter;
	struct kpmc_error error;
	unsigned int cpu;

	list_for_each_entry(counter, &cpu_counters, node)
		for_each_covered_cpu(cpu, counter, mask)
			if (kpmc_cpu_counter_start(counter, cpu, &error))
				pr_err("a counter cannot carry on: %s\n", error.text);
}

static void kpmc_cpu_counter_stop_all(const struct cpumask *mask)
{
	struct kpmc_cpu_counter *counter;
	unsigned int cpu;

	if (list_empty(&cpu_counters))
		return;

	list_for_each_entry(counter, &cpu_counters, node)
		for_each_covered_cpu(cpu, counter, mask)
			WRITE_ONCE(counter->state[cpu - counter->first].readable, false);
	synchronize_rcu();
	list_for_each_entry(counter, &cpu_counters, node)
		kpmc_cpu_counter_stop(counter, mask);
}

static struct kpmc_listener listener = {
	.cpus_came = kpmc_cpu_counter_start_all,
	.cpus_going = kpmc_cpu_counter_stop_all,
};

void kpmc_cpu_counter_init(void)
{
	kpmc_listener_add(&listener);
}

void kpmc_cpu_counter_exit(void)
{
	kpmc_listener_remove(&listener);
}
