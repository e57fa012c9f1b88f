// SPDX-License-Identifier: GPL-2.0
/*
 * Fault injection in the parts of a module's load that are kpmc's: its notifier,
 * if this is loaded before it, and the module's init. The loader itself warns
 * when its allocations fail, and has hundreds.
 */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/sched.h>

static unsigned int fail_nth;
module_param(fail_nth, uint, 0644);
MODULE_PARM_DESC(fail_nth, "Like /proc/PID/fail-nth");

static int arm(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	current->fail_nth = fail_nth;
	current->make_it_fail = !!fail_nth;
	return 0;
}

static int disarm(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	fail_nth = current->fail_nth;
	current->fail_nth = 0;
	current->make_it_fail = 0;
	return 0;
}

static struct kretprobe init_probe = {
	.kp.symbol_name = "do_one_initcall",
	.entry_handler = arm,
	.handler = disarm,
};

static unsigned int percpu_failures;
module_param(percpu_failures, uint, 0444);

/* The per-CPU allocator has no injector of its own, so make it count like the others. */
static int fail_percpu(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	if (current->fail_nth && !--current->fail_nth) {
		free_percpu((void __percpu *)regs_return_value(regs));
		regs_set_return_value(regs, 0);
		percpu_failures++;
	}
	return 0;
}

static struct kretprobe percpu_probe = {
	.kp.symbol_name = "pcpu_alloc_noprof",
	.handler = fail_percpu,
};

static struct kretprobe *probes[] = { &init_probe, &percpu_probe };

static int arm_for_module(struct notifier_block *notifier, unsigned long state, void *module)
{
	if (state == MODULE_STATE_COMING)
		arm(NULL, NULL);
	return NOTIFY_OK;
}

static int disarm_for_module(struct notifier_block *notifier, unsigned long state, void *module)
{
	if (state == MODULE_STATE_COMING)
		disarm(NULL, NULL);
	return NOTIFY_OK;
}

/* These have the priority of kpmc's notifier. Equals run in the order of their registration. */
static struct notifier_block before = { .notifier_call = arm_for_module, .priority = 1 };
static struct notifier_block after = { .notifier_call = disarm_for_module, .priority = 1 };

static int surround_set(const char *text, const struct kernel_param *param)
{
	unregister_module_notifier(&after);
	return register_module_notifier(&after);
}

static const struct kernel_param_ops surround_ops = { .set = surround_set };
module_param_cb(surround, &surround_ops, NULL, 0200);
MODULE_PARM_DESC(surround, "Write once kpmc has been loaded, to fail allocations in its notifier");

static int __init saboteur_init(void)
{
	int ret = register_kretprobes(probes, ARRAY_SIZE(probes));

	if (ret)
		return ret;
	register_module_notifier(&before);
	register_module_notifier(&after);
	return 0;
}
module_init(saboteur_init);

static void __exit saboteur_exit(void)
{
	unregister_module_notifier(&after);
	unregister_module_notifier(&before);
	unregister_kretprobes(probes, ARRAY_SIZE(probes));
}
module_exit(saboteur_exit);

MODULE_DESCRIPTION("Fails allocations for kpmc's tests");
MODULE_LICENSE("GPL");
