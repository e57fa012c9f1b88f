// SPDX-License-Identifier: GPL-2.0
/*
 * Code to filter. Each piece is both a region and a function to attach to. Writing
 * "NAME COUNT" to the parameter "call" runs the scene NAME that many times.
 */
#include <kpmc/kpmc.h>
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/workqueue.h>

/* After a call, this also keeps that from becoming a jump. */
#define NOPS(n) ({ asm volatile(".rept " #n "\n\tnop\n\t.endr" : : : "memory"); })

DEFINE_KPMC_REGION(inner);
DEFINE_KPMC_REGION(outer);
DEFINE_KPMC_REGION(around);
DEFINE_KPMC_REGION_ARRAY(staged, 2);
DEFINE_KPMC_STAGE(staged, first);
DEFINE_KPMC_STAGE(staged, second);
DEFINE_KPMC_LATENCY(wait);

static noinline __used void fn_inner(void)
{
	KPMC_SPAN(span);

	kpmc_begin(inner, &span);
	NOPS(50);
	kpmc_end(&span);
}

/* Without ftrace's hook, its probe on x86 is a jump or a breakpoint. */
static noinline notrace __used void fn_untraced(void)
{
	NOPS(20);
	fn_inner();
	NOPS(1);
}

static noinline __used void fn_outer(void (*body)(void))
{
	KPMC_SPAN(span);

	kpmc_begin(outer, &span);
	body();
	kpmc_end(&span);
}

/* Through a pointer, so that the compiler makes no copy of the function. */
static __always_inline void outer(void (*body)(void))
{
	void (*function)(void (*body)(void)) = fn_outer;

	OPTIMIZER_HIDE_VAR(function);
	function(body);
}

static void twice(void)
{
	fn_inner();
	fn_untraced();
	NOPS(2);
}

/* Two inner calls inside the outer one, and three outside. No interrupt is in a reading. */
static void plain(void)
{
	KPMC_SPAN(span);

	local_irq_disable();
	kpmc_begin(around, &span);
	fn_inner();
	outer(twice);
	twice();
	kpmc_end(&span);
	local_irq_enable();
}

static void outer_then_inner(void)
{
	outer(fn_inner);
	fn_inner();
	NOPS(3);
}

/* Two inside, of which one follows the end of a nested outer call, and one outside. */
static void recursive(void)
{
	outer(outer_then_inner);
	fn_inner();
}

static bool handled;

static void in_softirq_context(struct tasklet_struct *tasklet)
{
	outer_then_inner();
	WRITE_ONCE(handled, true);
}

static DECLARE_TASKLET(tasklet, in_softirq_context);

static void in_hardirq_context(struct irq_work *work)
{
	outer_then_inner();
}

static struct irq_work irq_work = IRQ_WORK_INIT_HARD(in_hardirq_context);

static void take_interrupts(void)
{
	irq_work_queue(&irq_work);
	irq_work_sync(&irq_work);

	WRITE_ONCE(handled, false);
	local_bh_disable();
	tasklet_schedule(&tasklet);
	local_bh_enable();
	while (!READ_ONCE(handled))
		cond_resched();
	fn_inner();
}

/* One inside in the task. Each of two interrupts has one inside its own outer call, and one not. */
static void interrupted(void)
{
	outer(take_interrupts);
}

static void in_worker(struct work_struct *work)
{
	fn_inner();
}

static DECLARE_WORK(work, in_worker);

static void sleep_and_move(void)
{
	unsigned int cpu = raw_smp_processor_id();

	fn_inner();
	schedule_work_on(cpu, &work);
	flush_work(&work);
	set_cpus_allowed_ptr(current, cpumask_of((cpu + 1) % num_online_cpus()));
	fn_inner();
}

/* Two inside, on different CPUs. A worker makes one meanwhile, and one comes after. */
static void sleeping(void)
{
	outer(sleep_and_move);
	fn_inner();
}

static noinline void leave_open(void)
{
	KPMC_SPAN(span);

	kpmc_begin(outer, &span);
	fn_inner();
	NOPS(4);
}

/* One inside, and one after the outer span was left without an end. */
static void abandoned(void)
{
	leave_open();
	fn_inner();
	NOPS(5);
}

/* One inside, and one after the outer span was cancelled. */
static void cancelled(void)
{
	KPMC_SPAN(span);

	kpmc_begin(outer, &span);
	fn_inner();
	kpmc_cancel(&span);
	fn_inner();
	NOPS(6);
}

/* One in each of two stages, and one after. */
static void staged(void)
{
	KPMC_SPAN(span);

	local_irq_disable();
	kpmc_begin_at(staged, 1, &span);
	fn_inner();
	kpmc_lap(&span, first);
	fn_inner();
	kpmc_lap(&span, second);
	kpmc_end(&span);
	fn_inner();
	local_irq_enable();
}

static struct kpmc_stamp stamp;

static void start_waiting(void)
{
	kpmc_latency_begin(wait, &stamp);
}

/* One latency that starts inside, and one that starts outside. Both end outside. */
static void latency(void)
{
	outer(start_waiting);
	kpmc_latency_end(wait, &stamp);
	start_waiting();
	kpmc_latency_end(wait, &stamp);
}

static const struct {
	const char *name;
	void (*run)(void);
} scenes[] = {
	{ "plain", plain },
	{ "recursive", recursive },
	{ "interrupted", interrupted },
	{ "sleeping", sleeping },
	{ "abandoned", abandoned },
	{ "cancelled", cancelled },
	{ "staged", staged },
	{ "latency", latency },
};

static int call(const char *text, const struct kernel_param *param)
{
	unsigned int count, i;
	char name[16];

	if (sscanf(text, "%15s %u", name, &count) != 2)
		return -EINVAL;

	for (i = 0; i < ARRAY_SIZE(scenes); i++) {
		if (strcmp(name, scenes[i].name))
			continue;
		while (count--) {
			cond_resched();
			scenes[i].run();
		}
		return 0;
	}
	return -EINVAL;
}

static const struct kernel_param_ops call_ops = { .set = call };
module_param_cb(call, &call_ops, NULL, 0200);

static void __exit filtered_exit(void)
{
	tasklet_kill(&tasklet);
}

module_exit(filtered_exit);
MODULE_DESCRIPTION("kpmc test: regions and functions to filter");
MODULE_LICENSE("GPL");
