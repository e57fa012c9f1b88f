// SPDX-License-Identifier: GPL-2.0
/*
 * A driver's own counters and overflow callbacks, through their public interface.
 */
#include <kpmc/overflow.h>
#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sched/task.h>

#define NOPS		1000
#define PERIOD		2000000
#define CALLS		10
/* More than any PMU has counters. */
#define MAX_OPEN	40

struct opened {
	unsigned int nr;
	struct kpmc_counter *counter[MAX_OPEN];
};

/* Closed when the case ends. Returns the error, or the counter. */
static struct kpmc_counter *try_keep(struct kunit *test, struct kpmc_counter *counter)
{
	struct opened *opened = test->priv;

	opened->counter[opened->nr++] = counter;
	return counter;
}

static struct kpmc_counter *keep(struct kunit *test, struct kpmc_counter *counter)
{
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, counter);
	return try_keep(test, counter);
}

static void close_all(struct kunit *test)
{
	struct opened *opened = test->priv;

	while (opened && opened->nr)
		kpmc_counter_close(opened->counter[--opened->nr]);
}

static int start_on_cpu0(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct opened), GFP_KERNEL);
	return test->priv ? set_cpus_allowed_ptr(current, cpumask_of(0)) : -ENOMEM;
}

static struct kpmc_reading reading_of(struct kunit *test, struct kpmc_counter *counter, int cpu)
{
	struct kpmc_reading reading;

	KUNIT_ASSERT_EQ(test, kpmc_counter_read_sleeping(counter, cpu, &reading, 1), 0);
	return reading;
}

static noinline void no_work(void)
{
	asm volatile("");
}

static noinline void some_work(void)
{
	asm volatile(".rept " __stringify(NOPS) "\n\tnop\n\t.endr");
}

/* The least that the second event counts around @work; other CPUs can only add to it. */
static noinline u64 count_around(struct kpmc_counter *counter, void (*work)(void))
{
	u64 before[2], after[2], least = U64_MAX;
	int i, ret;

	OPTIMIZER_HIDE_VAR(work);
	for (i = 0; i < 8; i++) {
		local_irq_disable();
		ret = kpmc_counter_read_atomic(counter, before, 2);
		work();
		ret |= kpmc_counter_read_atomic(counter, after, 2);
		local_irq_enable();
		if (!ret)
			least = min(least, after[1] - before[1]);
	}
	return least;
}

static void expect_exact(struct kunit *test, struct kpmc_counter *counter)
{
	u64 floor = count_around(counter, no_work);

	KUNIT_EXPECT_EQ(test, count_around(counter, some_work) - floor, NOPS);
	close_all(test);
}

static void known_work_reads_exactly(struct kunit *test)
{
	expect_exact(test, keep(test, kpmc_counter_open("cycles,instructions", 0)));
	expect_exact(test, keep(test, kpmc_counter_open("time,instructions", KPMC_ALL_CPUS)));
	expect_exact(test, keep(test, kpmc_counter_open_task("cycles,instructions", current)));
}

static void both_reads_agree(struct kunit *test)
{
	struct kpmc_counter *counter = keep(test, kpmc_counter_open("instructions", 0));
	struct kpmc_reading reading;
	u64 before, after;

	/* msleep() can end early if jiffies were behind when it began. */
	usleep_range(20 * USEC_PER_MSEC, 21 * USEC_PER_MSEC);
	KUNIT_ASSERT_EQ(test, kpmc_counter_read_atomic(counter, &before, 1), 0);
	reading = reading_of(test, counter, 0);
	KUNIT_ASSERT_EQ(test, kpmc_counter_read_atomic(counter, &after, 1), 0);

	KUNIT_EXPECT_LT(test, before, reading.count);
	KUNIT_EXPECT_LT(test, reading.count, after);
	KUNIT_EXPECT_GE(test, reading.enabled_ns, 20 * NSEC_PER_MSEC);
	KUNIT_EXPECT_EQ(test, reading.running_ns, reading.enabled_ns);
}

struct call {
	struct kpmc_counter *counter;
	int ret;
};

static void read_there(void *data)
{
	struct call *call = data;
	u64 count;

	call->ret = kpmc_counter_read_atomic(call->counter, &count, 1);
}

static int read_on(struct kpmc_counter *counter, unsigned int cpu)
{
	struct call call = { counter };

	smp_call_function_single(cpu, read_there, &call, true);
	return call.ret;
}

static void each_cpu_has_its_own(struct kunit *test)
{
	struct kpmc_counter *all = keep(test, kpmc_counter_open("cycles", KPMC_ALL_CPUS));
	struct kpmc_counter *one = keep(test, kpmc_counter_open("cycles", 0));
	u64 before = reading_of(test, all, KPMC_ALL_CPUS).count, sum = 0;
	struct kpmc_reading reading;
	unsigned int cpu;

	for_each_online_cpu(cpu) {
		sum += reading_of(test, all, cpu).count;
		KUNIT_EXPECT_EQ(test, read_on(all, cpu), 0);
		KUNIT_EXPECT_EQ(test, read_on(one, cpu), cpu ? -EXDEV : 0);
	}
	KUNIT_EXPECT_LT(test, before, sum);
	KUNIT_EXPECT_LT(test, sum, reading_of(test, all, KPMC_ALL_CPUS).count);
	KUNIT_EXPECT_EQ(test, kpmc_counter_read_sleeping(one, 1, &reading, 1), -EINVAL);
}

static int worker(void *unused)
{
	unsigned int i;

	for (i = 0; i < 5000; i++)
		some_work();
	while (!kthread_should_stop())
		msleep(20);
	return 0;
}

static void a_task_can_be_read_after_its_exit(struct kunit *test)
{
	struct task_struct *task = kthread_create(worker, NULL, "kpmc_worker");
	struct kpmc_counter *counter;
	struct kpmc_reading reading;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, task);
	get_task_struct(task);
	counter = try_keep(test, kpmc_counter_open_task("instructions", task));
	wake_up_process(task);
	msleep(200);
	kthread_stop(task);
	msleep(20);

	KUNIT_EXPECT_EQ(test, PTR_ERR(kpmc_counter_open_task("instructions", task)), -ESRCH);
	put_task_struct(task);

	reading = reading_of(test, counter, KPMC_ALL_CPUS);
	KUNIT_EXPECT_GT(test, reading.count, 5000 * NOPS);
	KUNIT_EXPECT_LT(test, reading.enabled_ns, 100 * NSEC_PER_MSEC);
	KUNIT_EXPECT_EQ(test, reading.running_ns, reading.enabled_ns);
	KUNIT_EXPECT_EQ(test, reading_of(test, counter, KPMC_ALL_CPUS).count, reading.count);
	KUNIT_EXPECT_EQ(test, read_on(counter, 0), -EXDEV);
}

/* A CPU's pinned events go before a task's. */
static void a_lost_counter_shows(struct kunit *test)
{
	struct kpmc_counter *counter = keep(test, kpmc_counter_open_task("instructions", current));
	struct kpmc_counter *rival;
	struct kpmc_reading reading;
	unsigned int n = 1;

	do {
		rival = try_keep(test, kpmc_counter_open("instructions", 0));
	} while (!IS_ERR(rival) && ++n < MAX_OPEN);
	KUNIT_EXPECT_EQ(test, PTR_ERR(rival), -EBUSY);

	/* A task's times stand still while another has the CPU. */
	preempt_disable();
	mdelay(5);
	preempt_enable();
	reading = reading_of(test, counter, KPMC_ALL_CPUS);
	KUNIT_EXPECT_GT(test, reading.enabled_ns, reading.running_ns + 4 * NSEC_PER_MSEC);
	KUNIT_EXPECT_EQ(test, read_on(counter, 0), -EBUSY);
}

struct calls {
	unsigned int nr;
	bool interrupt;
	u64 count[CALLS];
};

static void note_call(const struct kpmc_overflow *overflow, void *data)
{
	struct calls *calls = data;

	calls->interrupt = overflow->regs && (in_nmi() || in_hardirq());
	if (calls->nr < CALLS)
		calls->count[calls->nr] = overflow->count;
	WRITE_ONCE(calls->nr, calls->nr + 1);
}

static void bad_requests_are_refused(struct kunit *test)
{
	const struct {
		void *result;
		long error;
	} requests[] = {
		{ kpmc_counter_open(NULL, 0), -EINVAL },
		{ kpmc_counter_open("cylces", 0), -EINVAL },
		{ kpmc_counter_open("bus-cycles,node-loads", 0), -EOPNOTSUPP },
		{ kpmc_counter_open("nowhere/event=1/", 0), -EOPNOTSUPP },
		{ kpmc_counter_open("cycles", -2), -EINVAL },
		{ kpmc_counter_open("cycles", nr_cpu_ids), -EINVAL },
		{ kpmc_counter_open_task("cycles", NULL), -ESRCH },
		{ kpmc_overflow_open("cycles,instructions", 0, PERIOD, note_call, NULL), -EINVAL },
		{ kpmc_overflow_open("cycles", 0, 0, note_call, NULL), -EINVAL },
		{ kpmc_overflow_open("cycles", 0, U64_MAX, note_call, NULL), -EINVAL },
		{ kpmc_overflow_open("cycles", 0, PERIOD, NULL, NULL), -EINVAL },
	};
	struct kpmc_counter *counter = keep(test, kpmc_counter_open("cycles", 0));
	struct kpmc_reading readings[2];
	unsigned int i;
	u64 counts[2];

	for (i = 0; i < ARRAY_SIZE(requests); i++)
		KUNIT_EXPECT_EQ_MSG(test, PTR_ERR(requests[i].result), requests[i].error, "%u", i);

	KUNIT_EXPECT_EQ(test, kpmc_counter_read_sleeping(counter, 0, readings, 2), -EINVAL);
	KUNIT_EXPECT_EQ(test, kpmc_counter_read_atomic(counter, counts, 2), -EINVAL);
	KUNIT_EXPECT_EQ(test, kpmc_counter_read_atomic(requests[0].result, counts, 1), -ENODATA);
}

static void expect_calls(struct kunit *test, struct kpmc_counter *counter, struct calls *calls)
{
	unsigned int i, nr;
	u64 start, due;
	int ret;

	/* Periods may have passed during the open, and perf makes no call in a context switch. */
	preempt_disable();
	WRITE_ONCE(calls->nr, 0);
	ret = kpmc_counter_read_atomic(counter, &start, 1);
	for (i = 0; i < 1000 && READ_ONCE(calls->nr) < CALLS; i++)
		mdelay(1);
	preempt_enable();

	KUNIT_ASSERT_EQ(test, ret, 0);
	KUNIT_ASSERT_GE(test, calls->nr, CALLS);
	KUNIT_EXPECT_TRUE(test, calls->interrupt);
	KUNIT_EXPECT_EQ(test, kpmc_overflow_throttles(counter), 0);
	KUNIT_EXPECT_GT(test, reading_of(test, counter, KPMC_ALL_CPUS).count,
			calls->count[CALLS - 1]);

	/* The first call is due when the period of @start ends, unless it came before that read. */
	due = rounddown(min(start, calls->count[0] - PERIOD), PERIOD) + PERIOD;
	for (i = 0; i < CALLS; i++, due += PERIOD) {
		KUNIT_EXPECT_GE(test, calls->count[i], due);
		/* With more CPUs, the emulator can run another for periods on end. */
		if (num_online_cpus() == 1)
			KUNIT_EXPECT_LT(test, calls->count[i], due + PERIOD / 4);
	}

	close_all(test);
	nr = calls->nr;
	mdelay(10);
	KUNIT_EXPECT_EQ(test, READ_ONCE(calls->nr), nr);
}

static struct calls *new_calls(struct kunit *test)
{
	struct calls *calls = kunit_kzalloc(test, sizeof(*calls), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, calls);
	return calls;
}

static void a_cpu_calls_back_every_period(struct kunit *test)
{
	struct calls *calls = new_calls(test);

	expect_calls(test, keep(test, kpmc_overflow_open("cycles", 0, PERIOD, note_call, calls)),
		     calls);
}

static void a_task_calls_back_only_while_it_runs(struct kunit *test)
{
	struct calls *calls = new_calls(test);
	struct kpmc_counter *counter;

	counter = keep(test, kpmc_overflow_open_task("cycles", current, PERIOD, note_call, calls));
	msleep(200);
	if (num_online_cpus() == 1)
		KUNIT_EXPECT_EQ(test, calls->nr, 0);
	expect_calls(test, counter, calls);
}

struct nested_read {
	struct kpmc_counter *counter;
	unsigned int nr;
	u64 count[2];
};

static void read_in_callback(const struct kpmc_overflow *overflow, void *data)
{
	struct nested_read *n = data;

	if (n->nr < ARRAY_SIZE(n->count) &&
	    !kpmc_counter_read_atomic(n->counter, &n->count[n->nr], 1))
		WRITE_ONCE(n->nr, n->nr + 1);
}

/* On x86 that is an NMI. */
static void a_callback_can_read_another_counter(struct kunit *test)
{
	struct nested_read *n = kunit_kzalloc(test, sizeof(*n), GFP_KERNEL);
	unsigned int i;

	KUNIT_ASSERT_NOT_NULL(test, n);
	n->counter = keep(test, kpmc_counter_open("cycles", 0));
	keep(test, kpmc_overflow_open("cycles", 0, PERIOD, read_in_callback, n));
	for (i = 0; i < 1000 && READ_ONCE(n->nr) < 2; i++)
		mdelay(1);

	KUNIT_ASSERT_EQ(test, n->nr, 2);
	KUNIT_EXPECT_GE(test, n->count[1], 2 * PERIOD);
	KUNIT_EXPECT_GT(test, n->count[1], n->count[0]);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(known_work_reads_exactly),
	KUNIT_CASE(both_reads_agree),
	KUNIT_CASE(each_cpu_has_its_own),
	KUNIT_CASE(a_task_can_be_read_after_its_exit),
	KUNIT_CASE(a_lost_counter_shows),
	KUNIT_CASE(bad_requests_are_refused),
	KUNIT_CASE(a_cpu_calls_back_every_period),
	KUNIT_CASE(a_task_calls_back_only_while_it_runs),
	KUNIT_CASE(a_callback_can_read_another_counter),
	{}
};

static struct kunit_suite suite = {
	.name = "kpmc_own_counters",
	.init = start_on_cpu0,
	.exit = close_all,
	.test_cases = cases,
};

kunit_test_suite(suite);

MODULE_DESCRIPTION("kpmc tests: a driver's own counters and overflow callbacks");
MODULE_LICENSE("GPL");
