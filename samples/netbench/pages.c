// SPDX-License-Identifier: GPL-2.0
/*
 * A page for a receive ring, and back: the page allocator against page_pool.
 */
#include <linux/gfp.h>
#ifdef ONE_PAGE_POOL_HEADER
#include <net/page_pool.h>
#else
#include <net/page_pool/helpers.h>
#endif

#include "netbench.h"

static int from_allocator(struct kpmc_bench *bench)
{
	kpmc_bench_loop(bench) {
		struct page *page = alloc_page(GFP_ATOMIC);

		if (!page)
			return -ENOMEM;
		__free_page(page);
	}
	return 0;
}

/* A pool serves one CPU's softirq, so each thread has its own. */
static int create_pool(struct kpmc_bench *bench)
{
	struct page_pool_params params = { .pool_size = 256, .nid = NUMA_NO_NODE };

	bench->thread_data = page_pool_create(&params);
	return PTR_ERR_OR_ZERO(bench->thread_data);
}

static void destroy_pool(struct kpmc_bench *bench)
{
	page_pool_destroy(bench->thread_data);
}

static __always_inline int from_pool(struct kpmc_bench *bench, bool direct)
{
	struct page_pool *pool = bench->thread_data;

	kpmc_bench_loop(bench) {
		struct page *page = page_pool_dev_alloc_pages(pool);

		if (!page)
			return -ENOMEM;
		page_pool_put_full_page(pool, page, direct);
	}
	return 0;
}

static int through_ring(struct kpmc_bench *bench)
{
	return from_pool(bench, false);
}

static int through_cache(struct kpmc_bench *bench)
{
	return from_pool(bench, true);
}

/* A page goes straight back to the pool's cache only in a softirq, as in a driver's poll. */
#define WITH_POOL .thread_setup = create_pool, .thread_teardown = destroy_pool, \
	.softirq = true, .needs_irqs = true, TAKES_SPINLOCKS

DEFINE_KPMC_VARIANT(page, allocator, from_allocator, TAKES_SPINLOCKS);
DEFINE_KPMC_VARIANT(page, page_pool_ring, through_ring, WITH_POOL);
DEFINE_KPMC_VARIANT(page, page_pool_direct, through_cache, WITH_POOL);
