// SPDX-License-Identifier: GPL-2.0
/*
 * Cache misses of each core. Load this, then: cat /sys/kernel/debug/kpmc_llc
 *
 * "cache-misses" is the last level on Intel, the L2 on AMD Zen and the L1 on Arm.
 * Many machines lack "LLC-load-misses": every Zen, and Intel's guests under KVM.
 */
#include <kpmc/counter.h>
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>

static char *event = "cache-misses";
module_param(event, charp, 0444);
MODULE_PARM_DESC(event, "What to count (default cache-misses)");

static struct kpmc_counter *counter;
static struct dentry *file;

static int llc_show(struct seq_file *m, void *unused)
{
	struct kpmc_reading r;
	unsigned int cpu;

	seq_printf(m, "%4s %20s %16s %16s\n", "cpu", event, "enabled(ns)", "running(ns)");
	for_each_online_cpu(cpu) {
		if (kpmc_counter_read_sleeping(counter, cpu, &r, 1) || !r.running_ns)
			seq_printf(m, "%4u %20s\n", cpu, "n/a");
		else
			seq_printf(m, "%4u %20llu %16llu %16llu\n", cpu, r.count, r.enabled_ns,
				   r.running_ns);
	}
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(llc);

static int __init llc_init(void)
{
	counter = kpmc_counter_open(event, KPMC_ALL_CPUS);
	if (IS_ERR(counter))
		return PTR_ERR(counter);

	file = debugfs_create_file(KBUILD_MODNAME, 0444, NULL, NULL, &llc_fops);
	return 0;
}

static void __exit llc_exit(void)
{
	debugfs_remove(file);
	kpmc_counter_close(counter);
}

module_init(llc_init);
module_exit(llc_exit);
MODULE_DESCRIPTION("kpmc sample: cache misses of each core");
MODULE_LICENSE("GPL");
