/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Counters of your own: an event list on CPUs or on a task.
 */
#ifndef _KPMC_COUNTER_H
#define _KPMC_COUNTER_H

#include <linux/err.h>
#include <linux/errno.h>
#include <linux/types.h>

#include <kpmc/impl.h>

struct kpmc_counter;
struct pt_regs;
struct task_struct;

/**
 * DOC: Counters of your own
 *
 * Event lists are spelled as in the ``events`` command, and are independent of
 * the list that regions use. When opening fails, the kernel's log has the cause.
 * With kpmc compiled out, opening returns NULL, reading returns ``-ENODATA``, and
 * closing does nothing.
 */

/* In place of a CPU's number. */
#define KPMC_ALL_CPUS (-1)

/**
 * struct kpmc_reading - one event, since its counter was opened
 * @count: the raw total; nothing is scaled or subtracted
 * @enabled_ns: how long the CPU was online, or the task ran
 * @running_ns: how long the event was counted. If that is less than @enabled_ns,
 *	@count is incomplete. Compare with a margin: with several core types, or
 *	an exited task on Linux 6.1, the two come from different clock readings.
 */
struct kpmc_reading {
	u64 count;
	u64 enabled_ns;
	u64 running_ns;
};

/**
 * struct kpmc_overflow - the argument of an overflow callback
 * @count: the event's total on this CPU, or in the task
 * @regs: the registers of the code that was interrupted
 * @throttled: perf has stopped counting the event until the next timer tick
 */
struct kpmc_overflow {
	u64 count;
	struct pt_regs *regs;
	bool throttled;
};

#define __KPMC_COUNTER_LAYOUT							\
	(__KPMC_LAYOUT_VERSION + __kpmc_term(1, sizeof(struct kpmc_reading)) +	\
	 __kpmc_member(2, kpmc_reading, count) +				\
	 __kpmc_member(3, kpmc_reading, enabled_ns) +				\
	 __kpmc_member(4, kpmc_reading, running_ns) +				\
	 __kpmc_term(5, sizeof(struct kpmc_overflow)) +				\
	 __kpmc_member(6, kpmc_overflow, count) +				\
	 __kpmc_member(7, kpmc_overflow, regs) +				\
	 __kpmc_member(8, kpmc_overflow, throttled))
__KPMC_LAYOUT_MARK(counter, __KPMC_COUNTER_LAYOUT);

#if __KPMC_HAS(CONFIG_KPMC_COUNTER)

/**
 * kpmc_counter_open() - start counting on one CPU or on all
 * @events: the event list
 * @cpu: an online CPU, or ``KPMC_ALL_CPUS``, which includes CPUs added later
 *
 * Counting continues across CPU hotplug and suspend.
 *
 * Context: May sleep. Takes the CPU hotplug lock.
 * Return: the counter, or an ERR_PTR(): ``-EINVAL`` for a bad list or CPU;
 * ``-EOPNOTSUPP`` if the CPU lacks the event or a PMU; ``-ENODEV`` for an offline
 * CPU; ``-EBUSY`` without a free hardware counter; ``-EIO`` if the counter fails
 * its self-check; ``-EPERM`` under lockdown; ``-EAGAIN`` before kpmc's
 * ``late_initcall``; or another error from perf.
 */
struct kpmc_counter *kpmc_counter_open(const char *events, int cpu);

/**
 * kpmc_counter_open_task() - start counting one thread, wherever it runs
 * @events: the event list
 * @task: the thread; hold a reference during this call
 *
 * The counter can still be read after the task has exited.
 *
 * Context: May sleep. Takes the CPU hotplug lock.
 * Return: as kpmc_counter_open(); ``-ESRCH`` if @task is NULL or has exited.
 */
struct kpmc_counter *kpmc_counter_open_task(const char *events, struct task_struct *task);

/**
 * kpmc_counter_read_sleeping() - read counts and times, from any CPU or task
 * @counter: the counter
 * @cpu: one of its CPUs, or ``KPMC_ALL_CPUS`` for their sum or for a task
 * @readings: set on success, in the list's order
 * @nr: how many events to read, from the first
 *
 * The sum keeps the counts of CPUs that have gone offline.
 *
 * Context: May sleep.
 * Return: 0; ``-ENODEV`` if @cpu is offline; ``-EINVAL`` if the counter does not
 * have @cpu or @nr events; or the error that kept a CPU from counting when it came
 * online or resumed. That error lasts until the CPU next goes offline or suspends.
 */
int kpmc_counter_read_sleeping(struct kpmc_counter *counter, int cpu,
			       struct kpmc_reading *readings, unsigned int nr);

/**
 * kpmc_counter_read_atomic() - read this CPU's counts, or the current task's
 * @counter: the counter
 * @counts: set on success, in the list's order
 * @nr: how many events to read, from the first
 *
 * Stay on one CPU between two readings that you subtract.
 *
 * Context: Any, NMI included.
 * Return: 0; ``-EXDEV`` if the counter is another CPU's or task's; ``-EBUSY`` if
 * an event is not on a hardware counter; ``-EINVAL`` if there are not @nr events.
 */
int kpmc_counter_read_atomic(struct kpmc_counter *counter, u64 *counts, unsigned int nr);

/**
 * kpmc_counter_close() - stop counting, and free the counter
 * @counter: the counter, which nobody may still be reading; or NULL or an ERR_PTR()
 *
 * Context: May sleep. Takes the CPU hotplug lock.
 */
void kpmc_counter_close(struct kpmc_counter *counter);

#else

static inline struct kpmc_counter *kpmc_counter_open(const char *events, int cpu)
{
	return NULL;
}

static inline struct kpmc_counter *kpmc_counter_open_task(const char *events,
							  struct task_struct *task)
{
	return NULL;
}

static inline int kpmc_counter_read_sleeping(struct kpmc_counter *counter, int cpu,
					     struct kpmc_reading *readings, unsigned int nr)
{
	return -ENODATA;
}

static inline int kpmc_counter_read_atomic(struct kpmc_counter *counter, u64 *counts,
					   unsigned int nr)
{
	return -ENODATA;
}

static inline void kpmc_counter_close(struct kpmc_counter *counter)
{
}

#endif

#endif /* _KPMC_COUNTER_H */
