// SPDX-License-Identifier: GPL-2.0
/*
 * A driver whose regions do known work. Writing "JOB COUNT" to its "run"
 * parameter does a job COUNT times; "load=1" keeps every CPU making spans.
 */
#include <kpmc/kpmc.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/smpboot.h>
#include <linux/utsname.h>

#define NOPS(n) asm(".rept " #n "\n\tnop\n\t.endr" : : : "memory")

DEFINE_KPMC_REGION(empty);
DEFINE_KPMC_REGION(work);
DEFINE_KPMC_REGION(outer);
DEFINE_KPMC_REGION(lasting);
DEFINE_KPMC_REGION(periodic);
DEFINE_KPMC_REGION(exposed);
DEFINE_KPMC_REGION(held);
DEFINE_KPMC_REGION(busy);
DEFINE_KPMC_REGION_ARRAY(queue, 2);
DEFINE_KPMC_REGION(staged);
DEFINE_KPMC_STAGE(staged, small);
DEFINE_KPMC_STAGE(staged, large);

static noinline void do_empty(unsigned int n)
{
	KPMC_SPAN(span);

	kpmc_begin(empty, &span);
	kpmc_end(&span);
}

static noinline void do_work(unsigned int n)
{
	KPMC_SPAN(span);

	kpmc_begin(work, &span);
	NOPS(100);
	kpmc_end_n(&span, 4);
}

static noinline void do_outer(unsigned int n)
{
	KPMC_SCOPE(outer);

	do_work(n);
}

/* One call in eight is slow. */
static noinline void do_periodic(unsigned int n)
{
	KPMC_SPAN(span);

	kpmc_begin(periodic, &span);
	if (n % 8 == 0)
		NOPS(1000);
	kpmc_end(&span);
}

/* Instances 0 and 1, and then one that does not exist. */
static noinline void do_queue(unsigned int n)
{
	KPMC_SPAN(span);

	kpmc_begin_at(queue, n % 3, &span);
	NOPS(100);
	kpmc_end(&span);
}

static noinline void do_staged(unsigned int n)
{
	KPMC_SPAN(span);

	kpmc_begin(staged, &span);
	NOPS(10);
	kpmc_lap(&span, small);
	NOPS(1000);
	kpmc_lap(&span, large);
	kpmc_end(&span);
}

static noinline void do_busy(void)
{
	KPMC_SPAN(span);

	kpmc_begin(busy, &span);
	NOPS(1000);
	kpmc_end(&span);
}

/* Every fourth call waits for the tick. */
static noinline void do_exposed(unsigned int n)
{
	KPMC_SPAN(span);
	unsigned long start;

	preempt_disable();
	local_irq_disable();
	kpmc_begin(exposed, &span);
	if (n % 4 == 0) {
		local_irq_enable();
		for (start = jiffies; time_before(jiffies, start + 2);)
			NOPS(1000);
		local_irq_disable();
	}
	kpmc_end(&span);
	local_irq_enable();
	preempt_enable();
}

/* @lasting_ms in one span, of which the last @masked_ms have interrupts off. */
static unsigned int lasting_ms, masked_ms;
module_param(lasting_ms, uint, 0644);
module_param(masked_ms, uint, 0644);

static void spin_for(unsigned int ms)
{
	ktime_t end = ktime_add_ms(ktime_get(), ms);

	while (ktime_before(ktime_get(), end))
		NOPS(1000);
}

static noinline void do_lasting(unsigned int n)
{
	KPMC_SPAN(span);

	preempt_disable();
	kpmc_begin(lasting, &span);
	spin_for(lasting_ms - masked_ms);
	local_irq_disable();
	spin_for(masked_ms);
	/* Every other call takes its overflow interrupt before it ends. */
	if (n % 2)
		local_irq_enable();
	kpmc_end(&span);
	local_irq_enable();
	preempt_enable();
}

static noinline void do_lasting_outer(unsigned int n)
{
	KPMC_SCOPE(outer);

	do_lasting(n);
}

static struct kpmc_span held_span;

static void do_open(unsigned int n)
{
	kpmc_begin(held, &held_span);
}

static void do_close(unsigned int n)
{
	kpmc_end(&held_span);
}

static const struct job {
	const char *name;
	void (*run)(unsigned int n);
	bool exact;		/* runs with interrupts off */
} jobs[] = {
	{ "empty", do_empty, true },
	{ "work", do_work, true },
	{ "outer", do_outer, true },
	{ "periodic", do_periodic, true },
	{ "queue", do_queue, true },
	{ "staged", do_staged, true },
	{ "exposed", do_exposed },
	{ "lasting", do_lasting },
	{ "around", do_lasting_outer },
	{ "open", do_open },
	{ "close", do_close },
};

static void repeat(const struct job *job, unsigned int count)
{
	unsigned int n;

	for (n = 0; n < count; n++) {
		if (job->exact)
			local_irq_disable();
		job->run(n);
		if (job->exact)
			local_irq_enable();
	}
}

static int run_set(const char *text, const struct kernel_param *param)
{
	unsigned int count, i;
	char name[16];

	if (sscanf(text, "%15s %u", name, &count) != 2)
		return -EINVAL;
	for (i = 0; i < ARRAY_SIZE(jobs); i++) {
		if (!strcmp(name, jobs[i].name)) {
			repeat(&jobs[i], count);
			return 0;
		}
	}
	return -ENOENT;
}

static const struct kernel_param_ops run_ops = { .set = run_set };
module_param_cb(run, &run_ops, NULL, 0200);

/* The load: spans of "busy" in a task and an interrupt, some of "staged", and one that sleeps. */

static bool load;
module_param(load, bool, 0644);

static unsigned int pause_us = 2000;
module_param(pause_us, uint, 0644);

static atomic_long_t made;

static int made_get(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%ld\n", atomic_long_read(&made));
}

static const struct kernel_param_ops made_ops = { .get = made_get };
module_param_cb(made, &made_ops, NULL, 0444);
MODULE_PARM_DESC(made, "The spans of \"busy\" that the load has made");

static void load_interrupt(struct irq_work *work)
{
	do_busy();
	atomic_long_inc(&made);
}

static DEFINE_PER_CPU(struct irq_work, load_work);
static DEFINE_PER_CPU(struct task_struct *, load_task);

static void load_setup(unsigned int cpu)
{
	per_cpu(load_work, cpu) = IRQ_WORK_INIT_HARD(load_interrupt);
}

static int load_should_run(unsigned int cpu)
{
	return true;
}

/* On PREEMPT_RT a CPU that is going down has parked the thread that runs soft timers. */
static void nap(unsigned int us)
{
	ktime_t length = (u64)us * NSEC_PER_USEC;

	set_current_state(TASK_INTERRUPTIBLE);
	schedule_hrtimeout(&length, HRTIMER_MODE_REL_HARD);
}

static void load_once(unsigned int cpu)
{
	KPMC_SPAN(span);
	unsigned int n;

	if (!READ_ONCE(load)) {
		nap(100 * USEC_PER_MSEC);
		return;
	}

	for (n = 0; n < 8; n++) {
		do_busy();
		atomic_long_inc(&made);
	}
	do_staged(0);
	irq_work_queue(per_cpu_ptr(&load_work, cpu));

	/* Whatever changes in the meantime finds a span open. */
	kpmc_begin(staged, &span);
	nap(pause_us);
	kpmc_lap(&span, small);
	kpmc_end(&span);
	irq_work_sync(per_cpu_ptr(&load_work, cpu));
}

static struct smp_hotplug_thread load_threads = {
	.store = &load_task,
	.setup = load_setup,
	.thread_should_run = load_should_run,
	.thread_fn = load_once,
	.thread_comm = "subject/%u",
};

static bool fail;
module_param(fail, bool, 0);
MODULE_PARM_DESC(fail, "Make some spans, linger, and fail the init");

static int __init subject_init(void)
{
	if (fail) {
		do_work(0);
		msleep(20);
		return -ENODEV;
	}
	return smpboot_register_percpu_thread(&load_threads);
}
module_init(subject_init);

static void __exit subject_exit(void)
{
	unsigned int cpu;

	/* Debian 11's kernel warns if a thread of one CPU is stopped before it is parked. */
	for_each_online_cpu(cpu)
		if (str_has_prefix(utsname()->release, "5.10."))
			kthread_park(per_cpu(load_task, cpu));
	smpboot_unregister_percpu_thread(&load_threads);
}
module_exit(subject_exit);

MODULE_DESCRIPTION("Regions of known work for kpmc's tests");
MODULE_LICENSE("GPL");
