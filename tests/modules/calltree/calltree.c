// SPDX-License-Identifier: GPL-2.0
/*
 * Functions that call each other, to attach to. Writing "NAME COUNT" to the
 * parameter "call" calls tree_NAME() that many times.
 */
#include <kpmc/kpmc.h>
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/kprobes.h>
#include <linux/module.h>

/* After a call, this also keeps that from becoming a jump. */
#define NOPS(n) ({ asm volatile(".rept " #n "\n\tnop\n\t.endr" : : : "memory"); })

DEFINE_KPMC_REGION(around);

static noinline __used void tree_leaf(void)
{
	NOPS(50);
}

static noinline __used void tree_top(void)
{
	int i;

	for (i = 0; i < 10; i++)
		tree_leaf();
	NOPS(100);
}

static noinline __used void tree_root(void)
{
	tree_top();
	tree_top();
	tree_leaf();
	NOPS(200);
}

/* Interrupts are off, so that none is in a reading. */
static void tree_region(void)
{
	KPMC_SPAN(span);

	local_irq_disable();
	kpmc_begin(around, &span);
	tree_top();
	kpmc_end(&span);
	local_irq_enable();
}

/* Each of these ends in a jump to the next. */
#define DEFINE_JUMP(n, next)				\
	static noinline __used void tree_jump##n(void)	\
	{						\
		NOPS(n##0);				\
		next();					\
	}

DEFINE_JUMP(1, tree_top)
DEFINE_JUMP(2, tree_jump1)
DEFINE_JUMP(3, tree_jump2)
DEFINE_JUMP(4, tree_jump3)

static noinline __used void tree_above_jumps(void)
{
	tree_jump4();
	NOPS(5);
}

static void tree_jumps(void)
{
	local_irq_disable();
	tree_above_jumps();
	local_irq_enable();
}

static noinline __used void tree_recursive(unsigned int depth)
{
	if (depth > 1)
		tree_recursive(depth - 1);
	NOPS(100);
}

static void tree_five_deep(void)
{
	tree_recursive(5);
}

static void tree_deep(void)
{
	tree_recursive(200);
}

static noinline __used void tree_costly(void)
{
	NOPS(2000);
}

static noinline __used void tree_middle(void (*callee)(void))
{
	OPTIMIZER_HIDE_VAR(callee);
	callee();
	NOPS(7);
}

static noinline __used void tree_left(void)
{
	tree_middle(tree_leaf);
	NOPS(8);
}

static noinline __used void tree_right(void)
{
	tree_middle(tree_costly);
	NOPS(9);
}

/* Only the left reaches the leaf, and only the right the costly function. */
static noinline __used void tree_both(void)
{
	tree_left();
	tree_right();
	NOPS(11);
}

static void tree_both_and_outside(void)
{
	local_irq_disable();
	tree_both();
	tree_left();
	tree_leaf();
	local_irq_enable();
}

/* These two call each other and themselves, so that each call has a path of its own. */
static void tree_odd(unsigned int depth);

static noinline __used void tree_even(unsigned int depth)
{
	if (depth > 1) {
		tree_even(depth - 1);
		tree_odd(depth - 1);
	}
	NOPS(12);
}

static noinline __used void tree_odd(unsigned int depth)
{
	if (depth > 1) {
		tree_even(depth - 1);
		tree_odd(depth - 1);
	}
	NOPS(13);
}

static void tree_bush(void)
{
	tree_even(12);
}

/* Every second call sleeps, between two inner calls. */
static noinline __used void tree_sleeper(void)
{
	static unsigned int calls;

	tree_leaf();
	if (calls++ % 2)
		msleep(20);
	tree_leaf();
	NOPS(100);
}

static bool handled;

static void in_softirq_context(struct tasklet_struct *tasklet)
{
	tree_top();
	WRITE_ONCE(handled, true);
}

static DECLARE_TASKLET(tasklet, in_softirq_context);

static void in_hardirq_context(struct irq_work *work)
{
	tree_top();
}

static struct irq_work work = IRQ_WORK_INIT_HARD(in_hardirq_context);

/* Calls tree_leaf() once, and has a hard and a soft interrupt call tree_top(). */
static noinline __used void tree_interrupted(void)
{
	irq_work_queue(&work);
	irq_work_sync(&work);

	WRITE_ONCE(handled, false);
	local_bh_disable();
	tasklet_schedule(&tasklet);
	local_bh_enable();
	while (!READ_ONCE(handled))
		cond_resched();

	tree_leaf();
	NOPS(1);
}

/* Without ftrace's hook, its probe on x86 is a jump or a breakpoint. */
static noinline notrace __used void tree_untraced(void)
{
	NOPS(20);
	tree_leaf();
	NOPS(4);
}

/* This one has a kretprobe that is not kpmc's. */
static noinline __used void tree_foreign(void)
{
	tree_leaf();
	NOPS(2);
}

static struct kretprobe foreign = { .kp.addr = (kprobe_opcode_t *)tree_foreign };

static noinline __used void tree_above_foreign(void)
{
	tree_foreign();
	NOPS(3);
}

#define DEFINE_CALLER(n)					\
	static noinline __used void tree_caller##n(void)	\
	{							\
		tree_leaf();					\
		NOPS(n);					\
	}

DEFINE_CALLER(10)
DEFINE_CALLER(11)
DEFINE_CALLER(12)
DEFINE_CALLER(13)
DEFINE_CALLER(14)
DEFINE_CALLER(15)
DEFINE_CALLER(16)
DEFINE_CALLER(17)
DEFINE_CALLER(18)
DEFINE_CALLER(19)
DEFINE_CALLER(20)
DEFINE_CALLER(21)
DEFINE_CALLER(22)
DEFINE_CALLER(23)
DEFINE_CALLER(24)
DEFINE_CALLER(25)
DEFINE_CALLER(26)
DEFINE_CALLER(27)

static void tree_callers(void)
{
	static void (* const callers[])(void) = {
		tree_caller10, tree_caller11, tree_caller12, tree_caller13, tree_caller14,
		tree_caller15, tree_caller16, tree_caller17, tree_caller18, tree_caller19,
		tree_caller20, tree_caller21, tree_caller22, tree_caller23, tree_caller24,
		tree_caller25, tree_caller26, tree_caller27,
		tree_leaf,
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(callers); i++)
		callers[i]();
}

static const struct {
	const char *name;
	void (*run)(void);
} functions[] = {
	{ "top", tree_top },
	{ "root", tree_root },
	{ "region", tree_region },
	{ "jumps", tree_jumps },
	{ "above_jumps", tree_above_jumps },
	{ "five_deep", tree_five_deep },
	{ "deep", tree_deep },
	{ "both", tree_both_and_outside },
	{ "leaf", tree_leaf },
	{ "bush", tree_bush },
	{ "sleeper", tree_sleeper },
	{ "interrupted", tree_interrupted },
	{ "untraced", tree_untraced },
	{ "above_foreign", tree_above_foreign },
	{ "callers", tree_callers },
};

static int call(const char *text, const struct kernel_param *param)
{
	unsigned int count, i;
	char name[16];

	if (sscanf(text, "%15s %u", name, &count) != 2)
		return -EINVAL;

	for (i = 0; i < ARRAY_SIZE(functions); i++) {
		if (strcmp(name, functions[i].name))
			continue;
		/* The task gives way only between calls, so that none is dropped by chance. */
		while (count--) {
			cond_resched();
			functions[i].run();
		}
		return 0;
	}
	return -EINVAL;
}

static const struct kernel_param_ops call_ops = { .set = call };
module_param_cb(call, &call_ops, NULL, 0200);

static int __init calltree_init(void)
{
	return register_kretprobe(&foreign);
}

static void __exit calltree_exit(void)
{
	tasklet_kill(&tasklet);
	unregister_kretprobe(&foreign);
}

module_init(calltree_init);
module_exit(calltree_exit);
MODULE_DESCRIPTION("kpmc test: attached functions that call each other");
MODULE_LICENSE("GPL");
