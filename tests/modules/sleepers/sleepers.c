// SPDX-License-Identifier: GPL-2.0
/*
 * Writing N to "sleep" starts N threads, and returns when each is asleep inside a span.
 * Writing to "wake" lets them exit. They end their spans first, unless it is "0".
 */
#include <kpmc/kpmc.h>
#include <linux/completion.h>
#include <linux/kthread.h>
#include <linux/module.h>

DEFINE_KPMC_REGION(sleep);

static DECLARE_COMPLETION(arrived);
static DECLARE_COMPLETION(woken);
static DECLARE_COMPLETION(gone);
static unsigned int threads;
static bool ends;

static int sleeper(void *unused)
{
	KPMC_SPAN(span);

	kpmc_begin(sleep, &span);
	complete(&arrived);
	wait_for_completion_state(&woken, TASK_IDLE);
	if (ends)
		kpmc_end(&span);
	kthread_complete_and_exit(&gone, 0);
}

static int set_sleep(const char *text, const struct kernel_param *param)
{
	unsigned int wanted;

	if (kstrtouint(text, 0, &wanted))
		return -EINVAL;
	for (; threads < wanted; threads++) {
		if (IS_ERR(kthread_run(sleeper, NULL, "sleeper")))
			return -ENOMEM;
		wait_for_completion(&arrived);
	}
	return 0;
}

static int set_wake(const char *text, const struct kernel_param *param)
{
	if (kstrtobool(text, &ends))
		return -EINVAL;
	for (; threads; threads--) {
		complete(&woken);
		wait_for_completion(&gone);
	}
	return 0;
}

static const struct kernel_param_ops sleep_ops = { .set = set_sleep };
static const struct kernel_param_ops wake_ops = { .set = set_wake };
module_param_cb(sleep, &sleep_ops, NULL, 0200);
module_param_cb(wake, &wake_ops, NULL, 0200);

MODULE_DESCRIPTION("kpmc test: many tasks asleep inside spans");
MODULE_LICENSE("GPL");
