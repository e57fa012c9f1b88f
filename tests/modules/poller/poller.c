// SPDX-License-Identifier: GPL-2.0
/* A thread that polls, with faults that a gate has to notice. Costs are in hundreds of NOPs. */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <kpmc/kpmc.h>

#define CALL_COST	20

static unsigned int batch = 8, op_cost = 2, stall_every, sleep_every;
module_param(batch, uint, 0444);
module_param(op_cost, uint, 0444);
module_param(stall_every, uint, 0444);
module_param(sleep_every, uint, 0444);

DEFINE_KPMC_REGION(poll);

static struct task_struct *thread;

static void poller_spend(unsigned int cost)
{
	while (cost--)
		asm volatile(".rept 100; nop; .endr");
}

static int poller_run(void *unused)
{
	unsigned int cost = CALL_COST + op_cost * batch;

	for (unsigned int call = 1; !kthread_should_stop(); call++) {
		KPMC_SPAN(span);

		kpmc_begin(poll, &span);
		poller_spend(cost);
		/* A stall costs as much as all the calls between two, so it doubles the mean. */
		if (stall_every && call % stall_every == 0)
			poller_spend(cost * stall_every);
		if (sleep_every && call % sleep_every == 0)
			usleep_range(50, 60);
		kpmc_end_n(&span, batch);
		usleep_range(200, 210);
	}
	return 0;
}

static int __init poller_init(void)
{
	thread = kthread_run(poller_run, NULL, "poller");
	return PTR_ERR_OR_ZERO(thread);
}
module_init(poller_init);

static void __exit poller_exit(void)
{
	kthread_stop(thread);
}
module_exit(poller_exit);

MODULE_DESCRIPTION("A polling loop for the tests of kpmc diff");
MODULE_LICENSE("GPL");
