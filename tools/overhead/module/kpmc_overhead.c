// SPDX-License-Identifier: GPL-2.0
/*
 * What each way of measuring costs. Every subject is the same function, which
 * has a stack frame and a canary and calls mktime64(), with one method around
 * that call. A counter of this module's own counts the whole subject.
 *
 * Reading a subject's file in debugfs runs it on the current CPU, and gives
 * the least that it took and the least that its method read, or "-".
 */
#include <kpmc/kpmc.h>
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/time.h>

#define RUNS 100

static bool cycles;
module_param(cycles, bool, 0444);
MODULE_PARM_DESC(cycles, "Count cycles instead of instructions");

DEFINE_KPMC_REGION(pair);
DEFINE_KPMC_REGION(lapped);
DEFINE_KPMC_STAGE(lapped, first);
DEFINE_KPMC_STAGE(lapped, second);

/* The first counter is also the one that counts the subjects. */
struct bench {
	struct perf_event *counter[2];
	u64 reading[2];
};

/*
 * It is straight code, every tracer can attach to it, and nothing else calls it
 * often. Called through a pointer, so that a function that only returns can
 * stand in for it and give its length.
 */
static typeof(mktime64) *work = mktime64;

static notrace void no_work(void)
{
}

static noinline void keep(char *array)
{
	asm volatile("" : : "r" (array) : "memory");
}

/* The array earns each subject its canary, and the call its frame. */
static __always_inline void frame(void)
{
	char array[8];

	keep(array);
}

#define WORK() READ_ONCE(work)(2026, 6, 1, 0, 0, 0)

static noinline void subject_nothing(struct bench *b)
{
	frame();
}

static noinline void subject_bare(struct bench *b)
{
	frame();
	WORK();
}

static noinline void subject_pair(struct bench *b)
{
	frame();
	KPMC_SPAN(span);

	kpmc_begin(pair, &span);
	WORK();
	kpmc_end(&span);
}

/* As in the manual's first example: the frame and the canary are the span's doing. */
static noinline void subject_frameless_bare(struct bench *b)
{
	WORK();
}

static noinline void subject_frameless_pair(struct bench *b)
{
	KPMC_SPAN(span);
	int done;

	kpmc_begin(pair, &span);
	done = WORK();
	kpmc_end_n(&span, done & 63);
}

static noinline void subject_one_lap(struct bench *b)
{
	frame();
	KPMC_SPAN(span);

	kpmc_begin(lapped, &span);
	WORK();
	kpmc_lap(&span, first);
	kpmc_end(&span);
}

static noinline void subject_two_laps(struct bench *b)
{
	frame();
	KPMC_SPAN(span);

	kpmc_begin(lapped, &span);
	kpmc_lap(&span, first);
	WORK();
	kpmc_lap(&span, second);
	kpmc_end(&span);
}

static noinline void subject_read_value(struct bench *b)
{
	u64 start[2], enabled, running;

	frame();
	start[0] = perf_event_read_value(b->counter[0], &enabled, &running);
	start[1] = perf_event_read_value(b->counter[1], &enabled, &running);
	WORK();
	b->reading[0] = perf_event_read_value(b->counter[0], &enabled, &running) - start[0];
	b->reading[1] = perf_event_read_value(b->counter[1], &enabled, &running) - start[1];
}

static __always_inline u64 read_counter(struct perf_event *counter)
{
	counter->pmu->read(counter);
	return local64_read(&counter->count);
}

static noinline void subject_pmu_read(struct bench *b)
{
	u64 start[2];

	frame();
	start[0] = read_counter(b->counter[0]);
	start[1] = read_counter(b->counter[1]);
	WORK();
	b->reading[0] = read_counter(b->counter[0]) - start[0];
	b->reading[1] = read_counter(b->counter[1]) - start[1];
}

static noinline void subject_ktime(struct bench *b)
{
	u64 start;

	frame();
	start = ktime_get_ns();
	WORK();
	b->reading[0] = ktime_get_ns() - start;
}

static struct perf_event *open_counter(bool of_cycles, int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = of_cycles ? PERF_COUNT_HW_CPU_CYCLES : PERF_COUNT_HW_INSTRUCTIONS,
		.pinned = true,
	};
	struct perf_event *counter = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);

	if (!IS_ERR(counter) && counter->state != PERF_EVENT_STATE_ACTIVE) {
		perf_event_release_kernel(counter);
		return ERR_PTR(-EBUSY);
	}
	return counter;
}

/* Interrupts stay on, since one subject sleeps. The least of many runs had none. */
static void run_subject(struct seq_file *m, struct bench *b)
{
	void (*subject)(struct bench *b) = m->private;
	u64 least = U64_MAX, reading = U64_MAX;
	unsigned int run;

	for (run = 0; run < RUNS; run++) {
		u64 start = read_counter(b->counter[0]);

		subject(b);
		least = min(least, read_counter(b->counter[0]) - start);
		reading = min(reading, b->reading[0]);
	}
	if (reading)
		seq_printf(m, "%llu %llu\n", least, reading);
	else
		seq_printf(m, "%llu -\n", least);
}

static int subject_show(struct seq_file *m, void *unused)
{
	int cpu = raw_smp_processor_id();
	struct bench b = {};

	/* Run with taskset. */
	if (current->nr_cpus_allowed != 1)
		return -EXDEV;

	b.counter[0] = open_counter(cycles, cpu);
	if (IS_ERR(b.counter[0]))
		return PTR_ERR(b.counter[0]);
	b.counter[1] = open_counter(!cycles, cpu);
	if (!IS_ERR(b.counter[1])) {
		run_subject(m, &b);
		perf_event_release_kernel(b.counter[1]);
	}
	perf_event_release_kernel(b.counter[0]);
	return PTR_ERR_OR_ZERO(b.counter[1]);
}
DEFINE_SHOW_ATTRIBUTE(subject);

static int stand_in_set(void *unused, u64 on)
{
	WRITE_ONCE(work, on ? (void *)no_work : (void *)mktime64);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(stand_in_fops, NULL, stand_in_set, "%llu\n");

/* All that CPU 0 has counted since this module was loaded. */
static struct perf_event *meter;

static int meter_get(void *unused, u64 *value)
{
	u64 enabled, running;

	*value = perf_event_read_value(meter, &enabled, &running);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(meter_fops, meter_get, NULL, "%llu\n");

static struct dentry *folder;

#define ADD_SUBJECT(name) debugfs_create_file(#name, 0400, folder, subject_##name, &subject_fops)

static int __init overhead_init(void)
{
	meter = open_counter(cycles, 0);
	if (IS_ERR(meter))
		return PTR_ERR(meter);

	folder = debugfs_create_dir(KBUILD_MODNAME, NULL);
	debugfs_create_file_unsafe("meter", 0400, folder, NULL, &meter_fops);
	debugfs_create_file_unsafe("stand_in", 0200, folder, NULL, &stand_in_fops);
	ADD_SUBJECT(nothing);
	ADD_SUBJECT(bare);
	ADD_SUBJECT(pair);
	ADD_SUBJECT(frameless_bare);
	ADD_SUBJECT(frameless_pair);
	ADD_SUBJECT(one_lap);
	ADD_SUBJECT(two_laps);
	ADD_SUBJECT(read_value);
	ADD_SUBJECT(pmu_read);
	ADD_SUBJECT(ktime);
	return 0;
}

static void __exit overhead_exit(void)
{
	debugfs_remove(folder);
	perf_event_release_kernel(meter);
}

module_init(overhead_init);
module_exit(overhead_exit);
MODULE_DESCRIPTION("What kpmc and its alternatives cost");
MODULE_LICENSE("GPL");
