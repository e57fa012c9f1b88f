// SPDX-License-Identifier: GPL-2.0
#include <kpmc/bench.h>
#include <kpmc/kpmc.h>
#include <linux/delay.h>
#include <linux/module.h>

#define NOPS(n) ({ asm volatile(".rept " #n "\n\tnop\n\t.endr"); })

DEFINE_KPMC_REGION(outer);
DEFINE_KPMC_STAGE(outer, first);
DEFINE_KPMC_STAGE(outer, second);
DEFINE_KPMC_REGION(inner);
DEFINE_KPMC_LATENCY(request);

static noinline void bench_regions_span(void)
{
	KPMC_SPAN(span);

	kpmc_begin(inner, &span);
	NOPS(200);
	kpmc_end(&span);
}

static noinline void bench_regions_stages(void)
{
	KPMC_SPAN(span);

	kpmc_begin(outer, &span);
	NOPS(100);
	kpmc_lap(&span, first);
	bench_regions_span();
	kpmc_lap(&span, second);
	kpmc_end(&span);
}

static noinline void bench_regions_latency(void)
{
	struct kpmc_stamp stamp;

	kpmc_latency_begin(request, &stamp);
	NOPS(200);
	kpmc_latency_end(request, &stamp);
}

static noinline void bench_regions_plain(void)
{
	NOPS(200);
}

/* Spans before a sleep, around it, and after it. */
static noinline void bench_regions_nap(void)
{
	KPMC_SPAN(span);
	int i;

	for (i = 0; i < 10; i++)
		bench_regions_span();
	kpmc_begin(outer, &span);
	usleep_range(200, 201);
	kpmc_end(&span);
	for (i = 0; i < 10; i++)
		bench_regions_span();
}

#define DEFINE_CALLER(name, function, ...)			\
	static int call_##name(struct kpmc_bench *bench)	\
	{							\
		kpmc_bench_loop(bench)				\
			bench_regions_##function();		\
		return 0;					\
	}							\
	DEFINE_KPMC_BENCH(name, call_##name, __VA_ARGS__)

DEFINE_CALLER(busy_span, span);
DEFINE_CALLER(busy_stages, stages);
DEFINE_CALLER(busy_latency, latency);
DEFINE_CALLER(busy_plain, plain);
DEFINE_CALLER(busy_softirq, stages, .softirq = true);
DEFINE_CALLER(nap, nap, .sleeps = true);

MODULE_DESCRIPTION("kpmc test: benchmarks whose loops have regions");
MODULE_LICENSE("GPL");
