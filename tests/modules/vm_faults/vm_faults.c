// SPDX-License-Identifier: GPL-2.0
/* Commits the fault that its parameter names, to show that kpmc-vm notices. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/string.h>

static char *fault = "";
module_param(fault, charp, 0);
MODULE_PARM_DESC(fault, "warn, lockdep, kasan or leak");

static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);

static void lock_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static void allocate(bool free)
{
	char *object = kzalloc(200, GFP_KERNEL);
	char *alias = object;

	OPTIMIZER_HIDE_VAR(alias);
	if (object && free) {
		kfree(object);
		READ_ONCE(*alias);
	}
}

static int __init vm_faults_init(void)
{
	WARN_ON(!strcmp(fault, "warn"));
	if (!strcmp(fault, "lockdep")) {
		lock_both(&first, &second);
		lock_both(&second, &first);
	}
	if (!strcmp(fault, "kasan"))
		allocate(true);
	/* Several, because a stale pointer on a stack may hide one. */
	if (!strcmp(fault, "leak"))
		for (int i = 0; i < 8; i++)
			allocate(false);
	return 0;
}
module_init(vm_faults_init);

static void __exit vm_faults_exit(void)
{
}
module_exit(vm_faults_exit);

MODULE_DESCRIPTION("Deliberate faults for kpmc-vm's tests");
MODULE_LICENSE("GPL");
