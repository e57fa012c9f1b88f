/* SPDX-License-Identifier: GPL-2.0 */
/*
 * kpmc: microbenchmarks.
 */
#ifndef _KPMC_BENCH_H
#define _KPMC_BENCH_H

#include <linux/errno.h>
#include <linux/types.h>

#include <kpmc/impl.h>

/**
 * DOC: Benchmarks
 *
 * A benchmark's *body* is a function with one kpmc_bench_loop() in it. kpmc
 * calls it once a round, from a kernel thread that is bound to a CPU, and
 * measures the loop alone. The body returns 0, or a negative errno to fail.
 */

/**
 * struct kpmc_bench - the argument of a benchmark's functions
 * @arg: one of KPMC_BENCH_ARGS(), or 0
 * @data: your pointer, shared by all CPUs; set it in ``.setup``
 * @thread: this CPU's index among those that run the body, from 0
 * @bytes: set it to the bytes in one operation, to see the throughput
 * @items: set it to the items in one operation, to see figures ``per item``
 * @value: set it to the body's result, to check that all variants agree
 * @thread_data: your pointer for this CPU; set it in ``.thread_setup``
 */
struct kpmc_bench {
	unsigned long arg;
	void *data;
	unsigned int thread;
	u64 bytes;
	u64 items;
	u64 value;
	void *thread_data;
};

/**
 * DEFINE_KPMC_BENCH - define the benchmark ``<module>/<name>``
 * @name: an identifier, unique in the module
 * @body: an ``int (*)(struct kpmc_bench *)``
 * @...: KPMC_BENCH_ARGS(), and any of the options below
 *
 * Use it at file scope. Loading the module runs nothing.
 *
 * - ``.setup = fn`` runs once before the rounds, on the first CPU. It has the type
 *   of @body, and may sleep or fail.
 * - ``.teardown = fn`` runs after the rounds, if the set-up succeeded. It returns nothing.
 * - ``.thread_setup`` and ``.thread_teardown`` are similar. They run between those
 *   two, on each CPU in turn.
 * - ``.sleeps = true`` lets the loop sleep. On PREEMPT_RT, taking a spinlock needs it.
 * - ``.needs_irqs = true`` forbids running the loop with interrupts off.
 * - ``.softirq = true`` calls @body in a tasklet, where it must not sleep. It cannot
 *   be combined with ``.sleeps``, except on PREEMPT_RT.
 */
#define DEFINE_KPMC_BENCH(name, body, ...) \
	__KPMC_DEFINE_BENCH(__kpmc_bench_##name, #name, NULL, body, __VA_ARGS__)

/**
 * DEFINE_KPMC_VARIANT - define ``<module>/<name>.<variant>``, for a comparison
 * @name: an identifier, the same for all that are to be compared
 * @variant: an identifier; the first in the file is the baseline
 * @body: as for DEFINE_KPMC_BENCH()
 * @...: likewise
 *
 * Variants with the same name and argument are set up and run together.
 */
#define DEFINE_KPMC_VARIANT(name, variant, body, ...) \
	__KPMC_DEFINE_BENCH(__kpmc_bench_##name##__##variant, #name, #variant, body, __VA_ARGS__)

/**
 * KPMC_BENCH_ARGS - make a benchmark ``<name>:<arg>`` for each number
 * @...: constants, such as sizes
 */
#define KPMC_BENCH_ARGS(...)							\
	.args = (const unsigned long []) { __VA_ARGS__ },			\
	.nr_args = sizeof((const unsigned long []) { __VA_ARGS__ }) / sizeof(long)

/**
 * kpmc_bench_loop - repeat and measure the next statement, which is one operation
 * @bench: the body's parameter
 *
 * Leave the loop early only to fail. The options ``irqs=off`` and ``preempt=off``
 * apply only inside the loop.
 */
#define kpmc_bench_loop(bench)								\
	for (struct __kpmc_loop __kpmc_loop __kpmc_cleanup(__kpmc_loop_end) =	\
	     __kpmc_loop_begin(bench); __kpmc_loop.left; __kpmc_loop_next(&__kpmc_loop))

/**
 * kpmc_bench_keep - make the compiler compute a value, and finish its stores
 * @value: an integer or a pointer
 */
#define kpmc_bench_keep(value) ({ asm volatile("" : : "r" (value) : "memory"); })

/**
 * kpmc_bench_hide - make the compiler forget what a variable holds
 * @variable: an integer or a pointer
 *
 * The compiler then cannot precompute work on it, or move that out of the loop.
 */
#define kpmc_bench_hide(variable) ({ asm volatile("" : "+r" (variable)); })

/* kpmc_bench_run() counts in thousandths. */
#define KPMC_BENCH_SCALE 1000

/**
 * KPMC_EXPECT_BENCH_LE - in a KUnit test, set a limit on the events per operation
 * @test: the test; it is skipped if the event cannot be counted here
 * @name: as for kpmc_bench_run()
 * @event: likewise
 * @limit: a whole number, which the median may exceed by 0.05
 */
#define KPMC_EXPECT_BENCH_LE(test, name, event, limit) do {				\
	const char *__name = (name), *__event = (event);				\
	u64 __median = 0, __limit = (limit);						\
	struct kunit *__test = (test);							\
	int __ret = kpmc_bench_run(__name, __event, &__median);				\
											\
	if (__ret == -EOPNOTSUPP || __ret == -ENODATA)					\
		kunit_skip(__test, "%s cannot be counted here", __event);		\
	KUNIT_EXPECT_EQ_MSG(__test, __ret, 0, "%s did not run", __name);		\
	KUNIT_EXPECT_LE_MSG(__test, __median, __limit * KPMC_BENCH_SCALE + 50,		\
			    "%s: %s an operation, in thousandths", __name, __event);	\
} while (0)

#if __KPMC_HAS(CONFIG_KPMC_BENCH)

/**
 * kpmc_bench_run() - run one benchmark with the default options, but no mean
 * @name: its full name, such as ``KBUILD_MODNAME "/copy:64"``
 * @event: one event, spelled as in the ``events`` command
 * @median: set on success to the count for one operation, times ``KPMC_BENCH_SCALE``
 *
 * Context: May sleep. Keeps CPUs from going offline meanwhile.
 * Return: 0; ``-ENOENT`` if there is no such benchmark; ``-EOPNOTSUPP`` if this
 * machine cannot count @event; ``-EBUSY`` during another run; ``-ENODATA`` with
 * kpmc compiled out; or the benchmark's error. The kernel's log has the cause.
 */
int kpmc_bench_run(const char *name, const char *event, u64 *median);

/* The rest is what the macros expand to. */

extern const struct kernel_param_ops __kpmc_bench_ops;

unsigned long __kpmc_bench_start(struct kpmc_bench *bench);
void __kpmc_bench_stop(struct kpmc_bench *bench, unsigned long left);

/* See __KPMC_REGISTER(). */
#define __KPMC_REGISTER_BENCH(symbol) \
	__module_param_call("__kpmc.", symbol, &__kpmc_bench_ops, &(symbol), 0, -1, 0)

#else

static inline int kpmc_bench_run(const char *name, const char *event, u64 *median)
{
	return -ENODATA;
}

static inline unsigned long __kpmc_bench_start(struct kpmc_bench *bench)
{
	return 0;
}

static inline void __kpmc_bench_stop(struct kpmc_bench *bench, unsigned long left)
{
}

/* Nothing refers to the definition, so the compiler drops it and its functions. */
#define __KPMC_REGISTER_BENCH(symbol) static_assert(sizeof(symbol))

#endif

struct __kpmc_benchmark {
	const char *module;
	const char *name;
	const char *variant;
	unsigned int line;
	int (*body)(struct kpmc_bench *bench);
	int (*setup)(struct kpmc_bench *bench);
	void (*teardown)(struct kpmc_bench *bench);
	int (*thread_setup)(struct kpmc_bench *bench);
	void (*thread_teardown)(struct kpmc_bench *bench);
	const unsigned long *args;
	unsigned int nr_args;
	bool sleeps;
	bool needs_irqs;
	bool softirq;
};

#define __KPMC_BENCH_LAYOUT								\
	(__KPMC_LAYOUT_VERSION + __kpmc_term(1, sizeof(struct __kpmc_benchmark)) +	\
	 __kpmc_member(2, __kpmc_benchmark, line) +					\
	 __kpmc_member(3, __kpmc_benchmark, body) +					\
	 __kpmc_member(4, __kpmc_benchmark, args) +					\
	 __kpmc_member(5, __kpmc_benchmark, needs_irqs) +				\
	 __kpmc_term(6, sizeof(struct kpmc_bench)) +					\
	 __kpmc_member(7, kpmc_bench, data) +						\
	 __kpmc_member(8, kpmc_bench, value) +						\
	 __kpmc_member(9, kpmc_bench, thread_data) +					\
	 __kpmc_member(10, __kpmc_benchmark, thread_setup) +				\
	 __kpmc_member(11, __kpmc_benchmark, softirq))
__KPMC_LAYOUT_MARK(bench, __KPMC_BENCH_LAYOUT);

#define __KPMC_DEFINE_BENCH(symbol, _name, _variant, _body, ...)	\
	static struct __kpmc_benchmark symbol __maybe_unused = {	\
		.module = KBUILD_MODNAME,				\
		.name = _name,						\
		.variant = _variant,					\
		.line = __LINE__,					\
		.body = _body,						\
		__VA_ARGS__						\
	};								\
	__KPMC_REGISTER_BENCH(symbol)

struct __kpmc_loop {
	struct kpmc_bench *bench;
	unsigned long left;
};

static __always_inline struct __kpmc_loop __kpmc_loop_begin(struct kpmc_bench *bench)
{
	return (struct __kpmc_loop) { bench, __kpmc_bench_start(bench) };
}

/* With its count hidden, each loop compiles as the empty one whose cost is subtracted. */
static __always_inline void __kpmc_loop_next(struct __kpmc_loop *loop)
{
	unsigned long left = loop->left;

	kpmc_bench_hide(left);
	loop->left = left - 1;
}

static __always_inline void __kpmc_loop_end(struct __kpmc_loop *loop)
{
	__kpmc_bench_stop(loop->bench, loop->left);
}

#endif /* _KPMC_BENCH_H */
