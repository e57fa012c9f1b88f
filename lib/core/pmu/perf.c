// SPDX-License-Identifier: GPL-2.0
/*
 * Creating a perf event from the kernel, on behalf of whichever task is current.
 */
#include <linux/cred.h>
#include <linux/sched/task.h>
#include <linux/security.h>

#include "core/compat.h"
#include "core/pmu/perf.h"

/* perf checks the current task for CAP_PERFMON even when the kernel is asking. */
static struct cred *privileged;

int kpmc_perf_init(void)
{
	privileged = prepare_kernel_cred(&init_task);
	return privileged ? 0 : -ENOMEM;
}

void kpmc_perf_exit(void)
{
	put_cred(privileged);
}

struct perf_event *kpmc_perf_create(struct perf_event_attr *attr, const struct kpmc_target *target,
				    bool needs_guest_filter)
{
	int cpu = target->any_cpu ? -1 : target->cpu;
	const struct cred *old_cred;
	struct perf_event *event;

	if (security_locked_down(LOCKDOWN_PERF))
		return ERR_PTR(-EPERM);

	attr->inherit = target->inherit;
	kpmc_inherit_to_threads_only(attr);
	/* Nothing would show that an inherited copy of a pinned event has lost its counter. */
	if (target->inherit)
		attr->pinned = false;

	old_cred = override_creds(privileged);
	event = perf_event_create_kernel_counter(attr, cpu, target->task, target->overflow,
						 target->context);
	if (!needs_guest_filter && kpmc_perf_refused_attr(PTR_ERR_OR_ZERO(event))) {
		attr->exclude_guest = false;
		event = perf_event_create_kernel_counter(attr, cpu, target->task, target->overflow,
							 target->context);
	}
	revert_creds(old_cred);
	return event;
}
