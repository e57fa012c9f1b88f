// SPDX-License-Identifier: GPL-2.0
/*
 * Functions to attach to. Writing "NAME COUNT" to the parameter "call" calls
 * probed_NAME() that many times; for "recursive", COUNT is the depth.
 */
#include <linux/debug_locks.h>
#include <linux/delay.h>
#include <linux/kprobes.h>
#include <linux/module.h>

#include "probed.h"

static bool spin;
module_param(spin, bool, 0444);
MODULE_PARM_DESC(spin, "Keep calling probed_compiled() until unloaded");

/* What lockdep adds to a probe depends on the locks held, and on whether interrupts are on. */
static bool steady;
module_param(steady, bool, 0444);
MODULE_PARM_DESC(steady, "Turn lockdep off for good, and make calls with interrupts off");

static noinline __used void probed_compiled(void)
{
	asm volatile(".rept 100\n\tnop\n\t.endr");
}

static __used __alias(probed_compiled) void probed_alias(void);

static noinline __used void probed_sleeping(void)
{
	msleep(20);
}

static noinline __used void probed_recursive(unsigned int depth)
{
	if (depth > 1)
		probed_recursive(depth - 1);
	barrier();	/* no tail call */
}

static noinline __used void probed_shared(void)
{
	barrier();
}

static noinline __used void probed_twice(void)
{
	asm volatile(".rept 300\n\tnop\n\t.endr");
}

static __used void __kprobes probed_forbidden(void)
{
}

/* Named as the compiler names a specialised copy. */
static void probed_cloned(int unused) asm("probed_cloned.isra.0");

static noinline __used void probed_cloned(int unused)
{
	barrier();
}

/* A function that exists beside a copy of itself. */
static void probed_split_part(int unused) asm("probed_split.part.0");

static noinline __used void probed_split_part(int unused)
{
	asm volatile(".rept 100\n\tnop\n\t.endr");
}

static noinline __used void probed_split(void)
{
	probed_split_part(0);
	barrier();	/* no tail call */
}

/* One caller has the start of the function inlined, and calls only the rest. */
static void split_both_ways(void)
{
	probed_split();
	probed_split_part(0);
}

static __always_inline void probed_inlined(void)
{
	barrier();
}

static int call_once(const char *name)
{
	if (!strcmp(name, "compiled"))
		probed_compiled();
	else if (!strcmp(name, "nop"))
		probed_nop();
	else if (!strcmp(name, "jump"))
		probed_jump();
	else if (!strcmp(name, "branch"))
		probed_branch();
	else if (!strcmp(name, "address"))
		probed_address();
	else if (!strcmp(name, "sleeping"))
		probed_sleeping();
	else if (!strcmp(name, "shared"))
		probed_shared();
	else if (!strcmp(name, "split"))
		split_both_ways();
	else if (!strcmp(name, "cloned"))
		probed_cloned(0);
	else if (!strcmp(name, "twice"))
		probed_twice();
	else if (!strcmp(name, "inlined"))
		probed_inlined();
	else
		return -EINVAL;
	return 0;
}

static int call(const char *text, const struct kernel_param *param)
{
	unsigned int count;
	char name[16];
	int ret = 0;

	if (sscanf(text, "%15s %u", name, &count) != 2)
		return -EINVAL;

	if (!strcmp(name, "recursive")) {
		probed_recursive(count);
		return 0;
	}

	if (steady)
		local_irq_disable();
	while (!ret && count--)
		ret = call_once(name);
	if (steady)
		local_irq_enable();
	return ret;
}

static const struct kernel_param_ops call_ops = { .set = call };
module_param_cb(call, &call_ops, NULL, 0200);

static void keep_calling(struct work_struct *work)
{
	probed_compiled();
	schedule_delayed_work(to_delayed_work(work), 1);
}

static DECLARE_DELAYED_WORK(spinner, keep_calling);

static int __init probed_init(void)
{
	if (steady)
		debug_locks_off();
	if (spin)
		schedule_delayed_work(&spinner, 0);
	return 0;
}

static void __exit probed_exit(void)
{
	cancel_delayed_work_sync(&spinner);
}

module_init(probed_init);
module_exit(probed_exit);
MODULE_DESCRIPTION("kpmc test: functions to attach to");
MODULE_LICENSE("GPL");
