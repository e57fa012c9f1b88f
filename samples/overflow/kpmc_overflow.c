// SPDX-License-Identifier: GPL-2.0
/*
 * A call every so many events. Load this, then: cat /sys/kernel/debug/kpmc_overflow
 */
#include <kpmc/overflow.h>
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/ptrace.h>
#include <linux/seq_file.h>

static char *event = "cycles";
module_param(event, charp, 0444);
MODULE_PARM_DESC(event, "What to count (default cycles)");

static unsigned long period = 10000000;
module_param(period, ulong, 0444);
MODULE_PARM_DESC(period, "Events between two calls (default 10000000)");

static DEFINE_PER_CPU(unsigned long, calls);
static DEFINE_PER_CPU(u64, last_count);
static DEFINE_PER_CPU(unsigned long, last_ip);
static struct kpmc_counter *counter;
static struct dentry *file;

/* This may be an NMI: no locks, no sleeping. */
static void on_overflow(const struct kpmc_overflow *overflow, void *data)
{
	this_cpu_inc(calls);
	this_cpu_write(last_count, overflow->count);
	this_cpu_write(last_ip, instruction_pointer(overflow->regs));
}

static int overflow_show(struct seq_file *m, void *unused)
{
	unsigned int cpu;

	for_each_online_cpu(cpu)
		seq_printf(m, "cpu %u: %lu calls, the last at %llu %s in %ps\n", cpu,
			   per_cpu(calls, cpu), per_cpu(last_count, cpu), event,
			   (void *)per_cpu(last_ip, cpu));
	seq_printf(m, "throttled %lu times\n", kpmc_overflow_throttles(counter));
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(overflow);

static int __init overflow_init(void)
{
	counter = kpmc_overflow_open(event, KPMC_ALL_CPUS, period, on_overflow, NULL);
	if (IS_ERR(counter))
		return PTR_ERR(counter);

	file = debugfs_create_file(KBUILD_MODNAME, 0444, NULL, NULL, &overflow_fops);
	return 0;
}

static void __exit overflow_exit(void)
{
	debugfs_remove(file);
	kpmc_counter_close(counter);
}

module_init(overflow_init);
module_exit(overflow_exit);
MODULE_DESCRIPTION("kpmc sample: an overflow callback");
MODULE_LICENSE("GPL");
