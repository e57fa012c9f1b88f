// SPDX-License-Identifier: GPL-2.0
/*
 * The work that the self-test measures. It is marked as a driver would mark it,
 * but its region is not registered, so no command or file of the user's sees it.
 */
#include <kpmc/kpmc.h>
#include <linux/hash.h>
#include <linux/percpu.h>

#include "core/record/record.h"
#include "selftest/work.h"

static DEFINE_PER_CPU(struct __kpmc_slot, work_slots[KPMC_NR_WORK_ROWS]);

static struct __kpmc_region __kpmc_region_work = {
	.key = STATIC_KEY_FALSE_INIT,
	.slots = &work_slots[KPMC_WORK_REGION],
};

/* What registration would make of DEFINE_KPMC_STAGE(). */
#define STAGE(row) { &__kpmc_region_work, ((row) - KPMC_WORK_REGION) * sizeof(struct __kpmc_slot) }

static struct __kpmc_stage __kpmc_stage_first = STAGE(KPMC_WORK_FIRST_STAGE);
static struct __kpmc_stage __kpmc_stage_second = STAGE(KPMC_WORK_SECOND_STAGE);

/* STEP and SQUARE are one instruction. LOOP(n) is one, and then two for each of its @n turns. */
#if defined(CONFIG_X86_64)
#define STEP	"add $1, %0"
#define SQUARE	"imul %0, %0"
#define LOOP(n)	"mov $" #n ", %0\n1: sub $1, %0\njnz 1b"
#elif defined(CONFIG_ARM64)
#define STEP	"add %0, %0, #1"
#define SQUARE	"mul %0, %0, %0"
#define LOOP(n)	"mov %0, #" #n "\n1: subs %0, %0, #1\nb.ne 1b"
#else
#define STEP	"nop"
#define SQUARE	"nop"
#endif

#define STEPS(n) ".rept " #n "\n" STEP "\n.endr"

/* The register starts with any value, so that the compiler adds nothing to @code. */
#define run_exactly(code) do {						\
	unsigned long scratch;						\
									\
	asm volatile(code : "=r" (scratch) : : "cc", "memory");		\
} while (0)

/* Each multiplication waits for the last, so the loop's own instructions take no time. */
noinline void kpmc_work_multiply(unsigned int count)
{
	unsigned long factor = GOLDEN_RATIO_PRIME, x = factor;

	OPTIMIZER_HIDE_VAR(factor);
	for (; count; count -= 4) {
		x *= factor;
		OPTIMIZER_HIDE_VAR(x);
		x *= factor;
		OPTIMIZER_HIDE_VAR(x);
		x *= factor;
		OPTIMIZER_HIDE_VAR(x);
		x *= factor;
		asm volatile("" : "+r" (x));
	}
}

#define DEFINE_WORK(name, statement)		\
static void kpmc_work_##name(void)		\
{						\
	KPMC_SPAN(span);			\
						\
	kpmc_begin(work, &span);		\
	statement;				\
	kpmc_end(&span);			\
}

DEFINE_WORK(empty, barrier())
DEFINE_WORK(run_30, run_exactly(STEPS(30)))
DEFINE_WORK(run_500, run_exactly(STEPS(500)))
#ifdef LOOP
DEFINE_WORK(short_loop, run_exactly(LOOP(2500)))
DEFINE_WORK(long_loop, run_exactly(LOOP(50000)))
#endif
DEFINE_WORK(short_chain, kpmc_work_multiply(2000))
DEFINE_WORK(middle_chain, kpmc_work_multiply(8000))
DEFINE_WORK(long_chain, kpmc_work_multiply(32000))

static void kpmc_work_stages(void)
{
	KPMC_SPAN(span);

	kpmc_begin(work, &span);
	run_exactly(STEPS(50));
	kpmc_lap(&span, first);
	run_exactly(STEPS(150));
	kpmc_lap(&span, second);
	barrier();
	kpmc_end(&span);
}

const struct kpmc_work kpmc_works[KPMC_NR_WORKS] = {
	{ "empty region", kpmc_work_empty, 0 },
	{ "short run", kpmc_work_run_30, 30 },
	{ "long run", kpmc_work_run_500, 500 },
#ifdef LOOP
	{ "short loop", kpmc_work_short_loop, 1 + 2 * 2500 },
	{ "long loop", kpmc_work_long_loop, 1 + 2 * 50000 },
#endif
	{ "first stage", kpmc_work_stages, 50, KPMC_WORK_FIRST_STAGE },
	{ "second stage", kpmc_work_stages, 150, KPMC_WORK_SECOND_STAGE },
	{ "both stages", kpmc_work_stages, 50 + 150 },
	{ "short chain", kpmc_work_short_chain, 2000, .is_chain = true },
	{ "middle chain", kpmc_work_middle_chain, 8000, .is_chain = true },
	{ "long chain", kpmc_work_long_chain, 32000, .is_chain = true },
};

#define DEFINE_CHAIN(n) DEFINE_WORK(chain_##n, run_exactly(".rept " #n "\n" SQUARE "\n.endr"))
#define CHAIN(n) { #n, kpmc_work_chain_##n }

/* A multiplication takes from one to five cycles. At each speed, some take 6 to 192 cycles. */
DEFINE_CHAIN(2)
DEFINE_CHAIN(3)
DEFINE_CHAIN(4)
DEFINE_CHAIN(6)
DEFINE_CHAIN(8)
DEFINE_CHAIN(16)
DEFINE_CHAIN(32)
DEFINE_CHAIN(48)
DEFINE_CHAIN(64)
DEFINE_CHAIN(96)
DEFINE_CHAIN(192)
/* The difference between these two shows that speed. */
DEFINE_CHAIN(256)
DEFINE_CHAIN(768)

const struct kpmc_chain kpmc_chains[KPMC_NR_CHAINS] = {
	CHAIN(2), CHAIN(3), CHAIN(4), CHAIN(6), CHAIN(8), CHAIN(16), CHAIN(32), CHAIN(48),
	CHAIN(64), CHAIN(96), CHAIN(192), CHAIN(256), CHAIN(768),
};

void kpmc_work_call(void (*function)(void *data), void *data)
{
	KPMC_SPAN(span);

	kpmc_begin(work, &span);
	function(data);
	kpmc_end(&span);
}

void kpmc_work_use(struct kpmc_record * const *records, unsigned int cpu)
{
	unsigned int row;

	for (row = 0; row < KPMC_NR_WORK_ROWS; row++)
		per_cpu(work_slots[row], cpu).record = records[row];
	records[KPMC_WORK_REGION]->descriptor = &__kpmc_region_work;
}

int kpmc_work_init(void)
{
	static_branch_enable(&__kpmc_region_work.key);
	return 0;
}
