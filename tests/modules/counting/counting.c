// SPDX-License-Identifier: GPL-2.0
/*
 * Regions of known work and one counter of its own, worked through parameters.
 */
#include <kpmc/kpmc.h>
#include <kpmc/overflow.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/pid.h>
#include <linux/sched/task.h>

DEFINE_KPMC_REGION(nap);
DEFINE_KPMC_REGION(tour);
DEFINE_KPMC_REGION(spin);

static struct kpmc_counter *counter;

/* Two instructions a loop. */
static void work(unsigned long loops)
{
#ifdef CONFIG_ARM64
	asm volatile("1: subs %0, %0, #1\n\tb.ne 1b" : "+r" (loops) : : "cc");
#else
	asm volatile("1: dec %0\n\tjnz 1b" : "+r" (loops) : : "cc");
#endif
}

#define DEFINE_ACTION(name, getter)						\
	static const struct kernel_param_ops name##_ops = { .set = set_##name, .get = getter }; \
	module_param_cb(name, &name##_ops, NULL, 0600)

/* LOOPS MILLISECONDS: work, sleep, and work again. */
static int set_nap(const char *text, const struct kernel_param *param)
{
	KPMC_SPAN(span);
	unsigned int loops, ms;

	if (sscanf(text, "%u %u", &loops, &ms) != 2)
		return -EINVAL;
	kpmc_begin(nap, &span);
	work(loops);
	msleep(ms);
	work(loops);
	kpmc_end(&span);
	return 0;
}

DEFINE_ACTION(nap, NULL);

static noinline void spins(unsigned int count)
{
	while (count--) {
		KPMC_SCOPE(spin);

		work(10);
	}
}

/* COUNT: a nap with so many spans in it before the sleep, and as many after. */
static int set_nest(const char *text, const struct kernel_param *param)
{
	KPMC_SPAN(span);
	unsigned int count;

	if (kstrtouint(text, 10, &count))
		return -EINVAL;
	kpmc_begin(nap, &span);
	spins(count);
	msleep(20);
	spins(count);
	kpmc_end(&span);
	return 0;
}

DEFINE_ACTION(nest, NULL);

/* LOOPS FIRST SECOND THIRD: work on each of three CPUs. */
static int set_tour(const char *text, const struct kernel_param *param)
{
	KPMC_SPAN(span);
	unsigned int i, loops, cpu[3];

	if (sscanf(text, "%u %u %u %u", &loops, &cpu[0], &cpu[1], &cpu[2]) != 4)
		return -EINVAL;
	for (i = 0; i < ARRAY_SIZE(cpu); i++) {
		set_cpus_allowed_ptr(current, cpumask_of(cpu[i]));
		if (!i)
			kpmc_begin(tour, &span);
		work(loops);
	}
	kpmc_end(&span);
	return 0;
}

DEFINE_ACTION(tour, NULL);

/* LOOPS: work, undisturbed. */
static int set_spin(const char *text, const struct kernel_param *param)
{
	KPMC_SPAN(span);
	unsigned int loops;

	if (kstrtouint(text, 10, &loops))
		return -EINVAL;
	local_irq_disable();
	kpmc_begin(spin, &span);
	work(loops);
	kpmc_end_n(&span, loops);
	local_irq_enable();
	return 0;
}

DEFINE_ACTION(spin, NULL);

static struct kpmc_counter *open_pid(const char *events, int nr)
{
	struct pid *pid = find_get_pid(nr);
	struct task_struct *task = get_pid_task(pid, PIDTYPE_PID);
	struct kpmc_counter *opened = kpmc_counter_open_task(events, task);

	if (task)
		put_task_struct(task);
	put_pid(pid);
	return opened;
}

/* "cpu N EVENTS", "task PID EVENTS", or anything else to close it. */
static int set_counter(const char *text, const struct kernel_param *param)
{
	char events[64];
	int n;

	kpmc_counter_close(counter);
	counter = NULL;
	if (sscanf(text, "cpu %d %63s", &n, events) == 2)
		counter = kpmc_counter_open(events, n);
	else if (sscanf(text, "task %d %63s", &n, events) == 2)
		counter = open_pid(events, n);
	return PTR_ERR_OR_ZERO(counter);
}

/* More than any PMU has counters. */
static struct kpmc_counter *rivals[40];
static unsigned int nr_rivals;

/* CPU: take all its free counters, and again each time that it comes online. */
static int set_rivals(const char *text, const struct kernel_param *param)
{
	int cpu;

	if (kstrtoint(text, 10, &cpu))
		return -EINVAL;
	while (nr_rivals < ARRAY_SIZE(rivals)) {
		struct kpmc_counter *rival = kpmc_counter_open("instructions", cpu);

		if (IS_ERR(rival))
			return PTR_ERR(rival) == -EBUSY ? 0 : PTR_ERR(rival);
		rivals[nr_rivals++] = rival;
	}
	return -ENOSPC;
}

DEFINE_ACTION(rivals, NULL);

static int cpu = KPMC_ALL_CPUS;
module_param(cpu, int, 0600);

static int get_counter(char *text, const struct kernel_param *param)
{
	struct kpmc_reading r;

	return kpmc_counter_read_sleeping(counter, cpu, &r, 1) ?:
	       sysfs_emit(text, "%llu %llu %llu\n", r.count, r.enabled_ns, r.running_ns);
}

DEFINE_ACTION(counter, get_counter);

/* Needs the shell's own "read", for the task to be the counted one. */
static int get_atomic(char *text, const struct kernel_param *param)
{
	u64 count;

	return kpmc_counter_read_atomic(counter, &count, 1) ?: sysfs_emit(text, "%llu\n", count);
}

static const struct kernel_param_ops atomic_ops = { .get = get_atomic };
module_param_cb(atomic, &atomic_ops, NULL, 0400);

static void __exit counting_exit(void)
{
	kpmc_counter_close(counter);
	while (nr_rivals)
		kpmc_counter_close(rivals[--nr_rivals]);
}

module_exit(counting_exit);
MODULE_DESCRIPTION("kpmc test: known work, and a counter of its own");
MODULE_LICENSE("GPL");
