/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_PMU_PERF_H
#define _KPMC_PMU_PERF_H

#include <linux/perf_event.h>

/* What an event counts, and how. With only @cpu filled in, that is the whole CPU. */
struct kpmc_target {
	unsigned int cpu;
	struct task_struct *task;	/* count only while this task runs on @cpu */
	bool any_cpu;			/* or wherever it runs; @cpu gives the core type */
	bool inherit;			/* count its new threads too, with unpinned events */
	bool perf_clock;		/* make "time" one of perf's clock events */
	bool direct;			/* read without the driver if possible; not with a task */
	u64 period;			/* call @overflow after this many events; not if @direct */
	perf_overflow_handler_t overflow;
	void *context;
};

/*
 * Create a perf event, whichever task is current. Fails with -EPERM under lockdown.
 * Some PMUs cannot leave guests out, so unless the caller @needs_guest_filter, a
 * refused event is tried again without exclude_guest.
 */
struct perf_event *kpmc_perf_create(struct perf_event_attr *attr, const struct kpmc_target *target,
				    bool needs_guest_filter);

/* Whether the error @code says that perf does not accept an event's attributes. */
static inline bool kpmc_perf_refused_attr(int code)
{
	return code == -EINVAL || code == -EOPNOTSUPP;
}

int kpmc_perf_init(void);
void kpmc_perf_exit(void);

#endif
