// SPDX-License-Identifier: GPL-2.0
#include <kpmc/bench.h>
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/module.h>

#define NOPS(n) ({ asm volatile(".rept " #n "\n\tnop\n\t.endr"); })

#define DEFINE_NOPS(n)						\
	static int nops_##n(struct kpmc_bench *bench)		\
	{							\
		kpmc_bench_loop(bench)				\
			NOPS(n);				\
		return 0;					\
	}							\
	DEFINE_KPMC_BENCH(nops##n, nops_##n)

DEFINE_NOPS(0);
DEFINE_NOPS(1);
DEFINE_NOPS(10);
DEFINE_NOPS(1000);

static unsigned int setups, teardowns;
module_param(setups, uint, 0444);
module_param(teardowns, uint, 0444);

static int count_setup(struct kpmc_bench *bench)
{
	mdelay(1);
	setups++;
	bench->bytes = bench->arg;
	bench->items = 2;
	return bench->arg == 13 ? -ENODEV : 0;
}

static void count_teardown(struct kpmc_bench *bench)
{
	teardowns++;
}

#define COUNTED .setup = count_setup, .teardown = count_teardown

static int with_prologue(struct kpmc_bench *bench)
{
	udelay(5);
	kpmc_bench_loop(bench)
		NOPS(10);
	udelay(5);
	return 0;
}

DEFINE_KPMC_BENCH(sized, with_prologue, KPMC_BENCH_ARGS(1500, 13, 64, 64), COUNTED);

/* Without the barriers, the compiler would leave nothing of this. */
static int multiply(struct kpmc_bench *bench)
{
	unsigned long factor = 3;

	kpmc_bench_loop(bench) {
		kpmc_bench_hide(factor);
		kpmc_bench_keep(factor * factor);
	}
	return 0;
}

DEFINE_KPMC_BENCH(barriers, multiply);

static noinline void benches_callee(void)
{
	NOPS(10);
}

/* The least time that a call has taken in a loop of the last run, whatever it was spent on. */
static unsigned long call_ns;
module_param(call_ns, ulong, 0444);

static int forget_calls(struct kpmc_bench *bench)
{
	call_ns = ULONG_MAX;
	return 0;
}

static int call(struct kpmc_bench *bench)
{
	u64 start = ktime_get_ns(), calls = 0;

	kpmc_bench_loop(bench) {
		benches_callee();
		calls++;
	}
	if (calls)
		call_ns = min_t(u64, call_ns, div64_u64(ktime_get_ns() - start, calls));
	return 0;
}

DEFINE_KPMC_BENCH(call, call, .setup = forget_calls);

/* What the loop saw: the CPUs, and the bits below. */
static unsigned long cpus, context;
module_param(cpus, ulong, 0644);
module_param(context, ulong, 0644);

enum { IRQS_OFF, ATOMIC, UNBOUND, ALONE };

static int observe(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench) {
		if (irqs_disabled())
			set_bit(IRQS_OFF, &context);
		if (preempt_count())
			set_bit(ATOMIC, &context);
		if (current->nr_cpus_allowed != 1)
			set_bit(UNBOUND, &context);
		set_bit(raw_smp_processor_id(), &cpus);
	}
	return 0;
}

DEFINE_KPMC_BENCH(observe, observe);
DEFINE_KPMC_BENCH(needs_irqs, nops_1, .needs_irqs = true);

/* The second thread comes late, and the first notes if it has started alone. */
static int straggle(struct kpmc_bench *bench)
{
	static bool absent;

	if (bench->thread) {
		WRITE_ONCE(absent, true);
		usleep_range(300, 400);
		WRITE_ONCE(absent, false);
	}
	kpmc_bench_loop(bench)
		if (READ_ONCE(absent))
			set_bit(ALONE, &context);
	return 0;
}

DEFINE_KPMC_BENCH(straggle, straggle);

static int nap(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench)
		usleep_range(2000, 2000);
	return 0;
}

DEFINE_KPMC_BENCH(sleeps, nap, .sleeps = true, COUNTED);
DEFINE_KPMC_BENCH(undeclared_sleep, nap);

static int returns_error(struct kpmc_bench *bench)
{
	static unsigned int calls;

	/* Late enough to be in a timed round. */
	kpmc_bench_loop(bench)
		if (irqs_disabled() || !(++calls % 1000000))
			return -EIO;
	return 0;
}

static int breaks(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench)
		break;
	return 0;
}

static int no_loop(struct kpmc_bench *bench)
{
	return 0;
}

static int two_loops(struct kpmc_bench *bench)
{
	return nops_1(bench) ?: nops_1(bench);
}

static int slow(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench) {
		if (irqs_disabled())
			return -EDEADLK;
		mdelay(25);
	}
	return 0;
}

static int second_cpu_fails(struct kpmc_bench *bench)
{
	return bench->thread ? -EPIPE : nops_1(bench);
}

DEFINE_KPMC_BENCH(bad_error, returns_error, COUNTED);
DEFINE_KPMC_BENCH(bad_break, breaks);
DEFINE_KPMC_BENCH(bad_none, no_loop);
DEFINE_KPMC_BENCH(bad_twice, two_loops);
DEFINE_KPMC_BENCH(slow, slow);
DEFINE_KPMC_BENCH(second_fails, second_cpu_fails);

/* The variants' last turns, the latest in the lowest bit. */
static unsigned long turns;
module_param(turns, ulong, 0444);

static int short_variant(struct kpmc_bench *bench)
{
	turns = turns << 1;
	bench->value = 42;
	return nops_10(bench);
}

static int long_variant(struct kpmc_bench *bench)
{
	turns = turns << 1 | 1;
	bench->value = 42;
	return nops_1000(bench);
}

DEFINE_KPMC_VARIANT(pair, slow, long_variant);
DEFINE_KPMC_VARIANT(pair, fast, short_variant);

DEFINE_KPMC_VARIANT(trio, good, nops_1);
DEFINE_KPMC_VARIANT(trio, broken, no_loop);
DEFINE_KPMC_VARIANT(trio, fine, nops_10);

static int count_right(struct kpmc_bench *bench)
{
	u64 count = 0;

	kpmc_bench_loop(bench)
		count++;
	bench->value = count;
	return 0;
}

static int count_wrong(struct kpmc_bench *bench)
{
	int ret = count_right(bench);

	bench->value %= 256;
	return ret;
}

DEFINE_KPMC_VARIANT(differ, right, count_right);
DEFINE_KPMC_VARIANT(differ, wrong, count_wrong);

static noinline void hundreds(unsigned long n)
{
	while (n--)
		NOPS(98);
}

/* Once in @arg operations, a refill that comes to 40 instructions for each of them. */
static __always_inline int refill(struct kpmc_bench *bench, unsigned long *state)
{
	unsigned long period = bench->arg, left = *state;

	kpmc_bench_loop(bench) {
		NOPS(5);
		if (unlikely(!--left)) {
			left = period;
			hundreds(period * 2 / 5);
		}
	}
	*state = left;
	return 0;
}

static int refill_kept(struct kpmc_bench *bench)
{
	unsigned long left = (unsigned long)bench->thread_data ?: bench->arg;
	int ret = refill(bench, &left);

	bench->thread_data = (void *)left;
	return ret;
}

/* It starts each round full, so a short round never refills. */
static int refill_afresh(struct kpmc_bench *bench)
{
	unsigned long left = bench->arg;

	return refill(bench, &left);
}

DEFINE_KPMC_BENCH(refill, refill_kept, KPMC_BENCH_ARGS(100, 25000, 1000000));
DEFINE_KPMC_VARIANT(rare, steady, nops_10, KPMC_BENCH_ARGS(100000));
DEFINE_KPMC_VARIANT(rare, afresh, refill_afresh, KPMC_BENCH_ARGS(100000));

static int flat(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench)
		NOPS(120);
	return 0;
}

/* The heavy work comes to 50 instructions for each operation. */
static int seldom_heavy(struct kpmc_bench *bench)
{
	static unsigned long done;

	kpmc_bench_loop(bench) {
		NOPS(94);
		if (unlikely(++done == 400000)) {
			done = 0;
			hundreds(200000);
		}
	}
	return 0;
}

DEFINE_KPMC_VARIANT(seldom, flat, flat);
DEFINE_KPMC_VARIANT(seldom, heavy, seldom_heavy);

static unsigned long longest_ns;
module_param(longest_ns, ulong, 0444);

static int note_longest(struct kpmc_bench *bench)
{
	u64 start = ktime_get_ns();
	int ret = nops_1000(bench);

	longest_ns = max_t(u64, longest_ns, ktime_get_ns() - start);
	return ret;
}

DEFINE_KPMC_BENCH(longest, note_longest);
DEFINE_KPMC_BENCH(longest_softirq, note_longest, .softirq = true);

/* Heavy work in the first long loop alone, as if its period were longer than all of them. */
static int once(struct kpmc_bench *bench)
{
	unsigned long done = 0;

	kpmc_bench_loop(bench) {
		if (unlikely(++done == 200000) && !bench->data) {
			bench->data = bench;
			hundreds(300000);
		}
	}
	return 0;
}

DEFINE_KPMC_BENCH(once, once);

/* Interrupts that take a tenth of the CPU. */
static struct hrtimer noise;

static enum hrtimer_restart make_noise(struct hrtimer *timer)
{
	hundreds(1000);
	hrtimer_forward_now(timer, NSEC_PER_MSEC);
	return HRTIMER_RESTART;
}

static int start_noise(struct kpmc_bench *bench)
{
#ifdef HAVE_HRTIMER_SETUP
	hrtimer_setup(&noise, make_noise, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
#else
	hrtimer_init(&noise, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	noise.function = make_noise;
#endif
	hrtimer_start(&noise, NSEC_PER_MSEC, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static void stop_noise(struct kpmc_bench *bench)
{
	hrtimer_cancel(&noise);
}

DEFINE_KPMC_BENCH(noisy, nops_1000, .setup = start_noise, .teardown = stop_noise);

/* The CPUs whose threads are set up, and those that have been torn down. */
static unsigned long threads_up, threads_down;
module_param(threads_up, ulong, 0444);
module_param(threads_down, ulong, 0444);

static void *this_cpu_token(void)
{
	return (void *)(1UL + raw_smp_processor_id());
}

/* The thread whose number is the argument fails. */
static int set_up_thread(struct kpmc_bench *bench)
{
	might_sleep();
	if (bench->thread == bench->arg)
		return -ENOSPC;
	bench->thread_data = this_cpu_token();
	bench->items = 4;
	set_bit(raw_smp_processor_id(), &threads_up);
	return 0;
}

static void tear_down_thread(struct kpmc_bench *bench)
{
	might_sleep();
	if (bench->thread_data == this_cpu_token())
		set_bit(raw_smp_processor_id(), &threads_down);
}

static int in_own_softirq(struct kpmc_bench *bench)
{
	if (!in_serving_softirq() || bench->thread_data != this_cpu_token())
		return -EPROTO;
	return nops_10(bench);
}

DEFINE_KPMC_BENCH(threads, in_own_softirq, KPMC_BENCH_ARGS(1, 9), .softirq = true, COUNTED,
		  .thread_setup = set_up_thread, .thread_teardown = tear_down_thread);
DEFINE_KPMC_BENCH(tasklet_sleeps, nap, .softirq = true, .sleeps = true);
DEFINE_KPMC_BENCH(tasklet_slow, slow, .softirq = true);

MODULE_DESCRIPTION("kpmc test: benchmarks, good and bad");
MODULE_LICENSE("GPL");
