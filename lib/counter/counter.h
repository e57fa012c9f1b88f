/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of a driver's own counter, from the bottom up:
 *
 *	timed_set.c		a set that also keeps its times and past totals
 *	cpu_counter.c		timed sets on one CPU or on all
 *	thread_counter.c	timed sets for one thread
 *	counter.c		the public functions, on either of those two
 *
 * The functions named "add" add their readings to @sum, which the caller zeroes.
 */
#ifndef _KPMC_COUNTER_COUNTER_H
#define _KPMC_COUNTER_COUNTER_H

#include <kpmc/counter.h>

#include "core/counters/set.h"

/* It starts out zeroed, and can be opened and closed any number of times. */
struct kpmc_timed_set {
	struct kpmc_set set;
	struct perf_event *clock;			/* NULL while closed */
	struct kpmc_reading past[KPMC_MAX_EVENTS];	/* up to the last close */
};

/* These sleep, with the locking of kpmc_set_open_for(). */
int kpmc_timed_set_open(struct kpmc_timed_set *timed, const struct kpmc_events *events,
			const struct kpmc_target *target, struct kpmc_error *error);
void kpmc_timed_set_close(struct kpmc_timed_set *timed);

/* Add the readings of the first @nr events. Sleeps. */
void kpmc_timed_set_add(const struct kpmc_timed_set *timed, struct kpmc_reading *sum,
			unsigned int nr);

/*
 * Add the counts of all events: fresh ones if the set is counting @here, or else
 * as perf last saw them. Returns false if a counter has been lost. The set must
 * be open. Any context, with preemption off.
 */
bool kpmc_timed_set_add_atomic(const struct kpmc_timed_set *timed, bool here, u64 *sum);

/* The first event's count as perf last saw it, which in its overflow handler is just now. */
u64 kpmc_timed_set_last_count(const struct kpmc_timed_set *timed);

struct kpmc_cpu_counter;

/* @cpu may be KPMC_ALL_CPUS. @events must outlive the counter. Both take kpmc_lock(). */
struct kpmc_cpu_counter *kpmc_cpu_counter_open(const struct kpmc_events *events, int cpu,
					       const struct kpmc_target *target,
					       struct kpmc_error *error);
void kpmc_cpu_counter_close(struct kpmc_cpu_counter *counter);

/* These fail as kpmc_counter_read_sleeping() and kpmc_counter_read_atomic() do. */
int kpmc_cpu_counter_add(const struct kpmc_cpu_counter *counter, int cpu, struct kpmc_reading *sum,
			 unsigned int nr);
int kpmc_cpu_counter_add_atomic(const struct kpmc_cpu_counter *counter, u64 *sum);

/* For this CPU's overflow handler. Returns false while the CPU is being started or stopped. */
bool kpmc_cpu_counter_last_count(const struct kpmc_cpu_counter *counter, u64 *count);

void kpmc_cpu_counter_init(void);
void kpmc_cpu_counter_exit(void);

struct kpmc_thread_counter;

/*
 * Count @target->task on every CPU. Fails with -ESRCH if it has exited. Both
 * sleep, and the hotplug lock must not be held. Closing NULL does nothing.
 */
struct kpmc_thread_counter *kpmc_thread_counter_open(const struct kpmc_events *events,
						     const struct kpmc_target *target,
						     struct kpmc_error *error);
void kpmc_thread_counter_close(struct kpmc_thread_counter *counter);

/* As for a timed set. Only the counted thread itself may call the last two. */
void kpmc_thread_counter_add(const struct kpmc_thread_counter *counter, struct kpmc_reading *sum,
			     unsigned int nr);
bool kpmc_thread_counter_add_atomic(const struct kpmc_thread_counter *counter, u64 *sum);
u64 kpmc_thread_counter_last_count(const struct kpmc_thread_counter *counter);

/* Parse a caller's list, and check it against the online CPUs. Takes kpmc_lock(). */
int kpmc_counter_parse(struct kpmc_events *events, const char *text, struct kpmc_error *error);

/* Log why a counter was not opened, and return @code as an ERR_PTR(). */
void *kpmc_counter_refuse(int code, const struct kpmc_error *error);

#endif
