// SPDX-License-Identifier: GPL-2.0
/*
 * Taking the tracepoints' values in the kernel. Load this, write "tasks on" or
 * "tail GLOB THRESHOLD" to kpmc's control, then: cat /sys/kernel/debug/kpmc_timeline
 */
#include <kpmc/trace.h>
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>

static atomic64_t switches, switch_sum, tails, tail_sum;
static struct dentry *file;

/* Inside the scheduler: no wake-ups, allocation or printing. */
static void on_switch(void *data, struct task_struct *prev, struct task_struct *next,
		      const u64 *values, unsigned int nr)
{
	if (is_idle_task(prev))
		return;
	atomic64_inc(&switches);
	atomic64_add(values[0], &switch_sum);
}

/* Wherever a span ends, which may be an NMI. */
static void on_tail(void *data, const char *region, unsigned long ops, const u64 *values,
		    unsigned int nr)
{
	atomic64_inc(&tails);
	atomic64_add(values[0], &tail_sum);
}

static int timeline_show(struct seq_file *m, void *unused)
{
	seq_printf(m, "%lld switches from busy tasks, with %lld of the first event\n",
		   atomic64_read(&switches), atomic64_read(&switch_sum));
	seq_printf(m, "%lld spans in the tail, with %lld of the first event\n",
		   atomic64_read(&tails), atomic64_read(&tail_sum));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(timeline);

static int __init timeline_init(void)
{
	int ret = register_trace_kpmc_switch(on_switch, NULL);

	if (ret)
		return ret;
	ret = register_trace_kpmc_tail(on_tail, NULL);
	if (ret) {
		unregister_trace_kpmc_switch(on_switch, NULL);
		tracepoint_synchronize_unregister();
		return ret;
	}
	file = debugfs_create_file(KBUILD_MODNAME, 0444, NULL, NULL, &timeline_fops);
	return 0;
}

static void __exit timeline_exit(void)
{
	debugfs_remove(file);
	unregister_trace_kpmc_tail(on_tail, NULL);
	unregister_trace_kpmc_switch(on_switch, NULL);
	tracepoint_synchronize_unregister();
}

module_init(timeline_init);
module_exit(timeline_exit);
MODULE_DESCRIPTION("kpmc sample: the switch and tail tracepoints");
MODULE_LICENSE("GPL");
