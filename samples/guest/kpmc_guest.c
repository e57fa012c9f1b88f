// SPDX-License-Identifier: GPL-2.0
/*
 * A KVM guest's cache misses. Load this with pid=, then: cat /sys/kernel/debug/kpmc_guest
 */
#include <kpmc/guest.h>
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/seq_file.h>

static int pid;
module_param(pid, int, 0444);
MODULE_PARM_DESC(pid, "The process that runs the guest, such as QEMU");

static char *event = "cache-misses";
module_param(event, charp, 0444);
MODULE_PARM_DESC(event, "What to count (default cache-misses)");

static struct kpmc_guest *guest;
static struct dentry *file;

static void show_side(struct seq_file *m, const char *side, const struct kpmc_reading *r)
{
	seq_printf(m, "%-5s %20llu %s, counted for %llu of %llu ns\n", side, r->count, event,
		   r->running_ns, r->enabled_ns);
}

static int guest_show(struct seq_file *m, void *unused)
{
	struct kpmc_guest_reading r;
	int ret = kpmc_guest_read(guest, &r, 1);

	if (ret)
		return ret;
	show_side(m, "guest", &r.guest);
	show_side(m, "host", &r.host);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(guest);

static int __init guest_init(void)
{
	guest = kpmc_guest_open(event, pid);
	if (IS_ERR(guest))
		return PTR_ERR(guest);

	file = debugfs_create_file(KBUILD_MODNAME, 0444, NULL, NULL, &guest_fops);
	return 0;
}

static void __exit guest_exit(void)
{
	debugfs_remove(file);
	kpmc_guest_close(guest);
}

module_init(guest_init);
module_exit(guest_exit);
MODULE_DESCRIPTION("kpmc sample: a KVM guest's cache misses");
MODULE_LICENSE("GPL");
