// SPDX-License-Identifier: GPL-2.0
/*
 * The call sites, written as a driver would write them.
 */
#include <kpmc/kpmc.h>

#include "core/arch/arch.h"
#include "driver.h"

static DEFINE_KPMC_REGION(work);
static DEFINE_KPMC_REGION(inner);

/* What registration would make of DEFINE_KPMC_STAGE(). */
#define STAGE(row) { &__kpmc_region_work, ((row) - REGION) * sizeof(struct __kpmc_slot) }

static struct __kpmc_stage __kpmc_stage_first = STAGE(FIRST);
static struct __kpmc_stage __kpmc_stage_second = STAGE(SECOND);

struct __kpmc_region * const descriptors[NR_ROWS] = {
	[REGION] = &__kpmc_region_work,
	[FIRST] = &__kpmc_region_work,
	[SECOND] = &__kpmc_region_work,
	[INNER] = &__kpmc_region_inner,
};

unsigned int counter_index[2];
long bare_sum;

static long stored[4][8];

static __always_inline u64 fenced_reads(unsigned int first, unsigned int second)
{
	u64 value;

	kpmc_arch_fence();
	value = kpmc_rdpmc(first);
	kpmc_rdpmc(second);
	kpmc_arch_fence();
	return value;
}

static __always_inline long chain(long x, const unsigned int n)
{
	asm volatile(".rept %c1; imul %0, %0; .endr" : "+r" (x) : "i" (n) : "memory");
	return x;
}

/* None of these waits for another, so the processor's width sets the pace. */
static __always_inline long independent(long x, const unsigned int n)
{
	asm volatile(".rept %c1; lea 1(%0), %%r8; .endr" : : "r" (x), "i" (n) : "r8", "memory");
	return x;
}

static __always_inline long chain_and_stores(long x, const unsigned int n)
{
	x = chain(x, n);
	WRITE_ONCE(stored[0][0], x);
	WRITE_ONCE(stored[1][0], x);
	WRITE_ONCE(stored[2][0], x);
	WRITE_ONCE(stored[3][0], x);
	return x;
}

#define DEFINE_WORK(kind, n)						\
static noinline void bare_##kind##_##n(long x)				\
{									\
	unsigned int first = counter_index[0], second = counter_index[1];\
	u64 start = fenced_reads(first, second);			\
									\
	kind(x, n);							\
	bare_sum += fenced_reads(first, second) - start;		\
}									\
									\
static noinline void region_##kind##_##n(long x)			\
{									\
	KPMC_SPAN(span);						\
									\
	kpmc_begin(work, &span);					\
	kind(x, n);							\
	kpmc_end(&span);						\
}									\
									\
static noinline void stage_##kind##_##n(long x)				\
{									\
	KPMC_SPAN(span);						\
									\
	kpmc_begin(work, &span);					\
	kpmc_lap(&span, first);						\
	kind(x, n);							\
	kpmc_lap(&span, second);					\
	kpmc_end(&span);						\
}

#define WORK(kind, n) { n, bare_##kind##_##n, region_##kind##_##n, stage_##kind##_##n }

DEFINE_WORK(chain, 0)
DEFINE_WORK(chain, 2)
DEFINE_WORK(chain, 4)
DEFINE_WORK(chain, 8)
DEFINE_WORK(chain, 16)
DEFINE_WORK(chain, 32)
DEFINE_WORK(chain, 64)
DEFINE_WORK(chain, 256)
DEFINE_WORK(independent, 96)
DEFINE_WORK(chain_and_stores, 8)

const struct work no_work = WORK(chain, 0);
const struct work long_chain = WORK(chain, 256);
const struct work independent_work = WORK(independent, 96);
const struct work work_with_stores = WORK(chain_and_stores, 8);
const struct work chains[NR_CHAINS] = {
	WORK(chain, 2), WORK(chain, 4), WORK(chain, 8),
	WORK(chain, 16), WORK(chain, 32), WORK(chain, 64),
};

void one_lap(long x)
{
	KPMC_SPAN(span);

	kpmc_begin(work, &span);
	barrier();
	kpmc_lap(&span, second);
	kpmc_end(&span);
}

static noinline long inner_span(long x)
{
	KPMC_SCOPE(inner);

	return chain(x, 8);
}

void outer_span(long x)
{
	KPMC_SCOPE(work);
	unsigned int i;

	for (i = 0; i < NR_INNER; i++)
		x = inner_span(x);
}
