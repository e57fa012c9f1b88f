// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping ftrace switched on while probes use it.
 *
 * On x86 and PowerPC, a kprobe at the start of a function uses ftrace's hook there.
 * Arming or removing such a probe while kernel.ftrace_enabled is 0 can make ftrace
 * shut down until a reboot, and leave the probe in the kernel's table after it is freed.
 *
 * The kernel refuses to switch ftrace off while a permanent ftrace_ops is registered,
 * and refuses to register one while ftrace is off. It decides both under one lock. So
 * kpmc keeps such an ftrace_ops registered for as long as it has a probe of that kind.
 */
#include <linux/ftrace.h>
#include <linux/mutex.h>

#include "attach/ftrace.h"

/* An ftrace_ops without a filter hooks every function. Ours hooks this, which nothing calls. */
static noinline void kpmc_ftrace_target(void)
{
	/* This keeps the compiler from merging it with another empty function. */
	asm volatile("/* target */");
}

static void notrace kpmc_ftrace_callback(unsigned long ip, unsigned long parent_ip,
					 struct ftrace_ops *ops, struct ftrace_regs *regs)
{
}

static struct ftrace_ops permanent_ops = {
	.func = kpmc_ftrace_callback,
	.flags = FTRACE_OPS_FL_PERMANENT,
};

/* permanent_ops is registered while there are users. The mutex guards both. */
static unsigned int nr_users;
static DEFINE_MUTEX(users_mutex);

/* An empty filter takes no memory. Unlike ftrace_free_filter(), this leaves the ops reusable. */
static void kpmc_ftrace_empty_filter(void)
{
	ftrace_set_filter_ip(&permanent_ops, (unsigned long)kpmc_ftrace_target, 1, 0);
}

static int kpmc_ftrace_register(void)
{
	int ret;

	ret = ftrace_set_filter_ip(&permanent_ops, (unsigned long)kpmc_ftrace_target, 0, 1);
	if (ret)
		return ret;

	ret = register_ftrace_function(&permanent_ops);
	if (ret)
		kpmc_ftrace_empty_filter();
	return ret;
}

int kpmc_ftrace_get(void)
{
	int ret = 0;

	mutex_lock(&users_mutex);
	if (!nr_users)
		ret = kpmc_ftrace_register();
	if (!ret)
		nr_users++;
	mutex_unlock(&users_mutex);
	return ret;
}

void kpmc_ftrace_put(void)
{
	mutex_lock(&users_mutex);
	if (!--nr_users) {
		unregister_ftrace_function(&permanent_ops);
		kpmc_ftrace_empty_filter();
	}
	mutex_unlock(&users_mutex);
}
