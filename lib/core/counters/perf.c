// SPDX-License-Identifier: GPL-2.0
/*
 * The one place where kpmc asks perf for a counter.
 */
#include <linux/cred.h>
#include <linux/sched/task.h>
#include <linux/security.h>

#include "core/counters/perf.h"

/* perf checks the current task for CAP_PERFMON even when the kernel is asking. */
static struct cred *privileged;

struct perf_event *kpmc_perf_create(struct perf_event_attr *attr, int cpu,
				    struct task_struct *task, perf_overflow_handler_t overflow,
				    void *context)
{
	const struct cred *old_cred;
	struct perf_event *event;

	if (security_locked_down(LOCKDOWN_PERF))
		return ERR_PTR(-EPERM);

	old_cred = override_creds(privileged);
	event = perf_event_create_kernel_counter(attr, cpu, task, overflow, context);
	revert_creds(old_cred);
	return event;
}

int kpmc_perf_init(void)
{
	privileged = prepare_kernel_cred(&init_task);
	return privileged ? 0 : -ENOMEM;
}

void kpmc_perf_exit(void)
{
	put_cred(privileged);
}
