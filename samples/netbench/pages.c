// SPDX-License-Identifier: GPL-2.0
/*
 * A page for a receive ring, and back: the page allocator against page_pool.
 */
#include <linux/bottom_half.h>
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

static __always_inline int recycle(struct page_pool *pool, bool direct)
{
	struct page *page = page_pool_dev_alloc_pages(pool);

	if (!page)
		return -ENOMEM;
	page_pool_put_full_page(pool, page, direct);
	return 0;
}

/* A pool serves one CPU's softirq, so each thread makes its own. */
static __always_inline int from_pool(struct kpmc_bench *bench, bool direct)
{
	struct page_pool_params params = { .pool_size = 256, .nid = NUMA_NO_NODE };
	struct page_pool *pool = page_pool_create(&params);
	int ret;

	if (IS_ERR(pool))
		return PTR_ERR(pool);

	local_bh_disable();
	/* The first allocation fills the pool. */
	ret = recycle(pool, direct);
	kpmc_bench_loop(bench) {
		ret = recycle(pool, direct);
		if (ret)
			break;
	}
	local_bh_enable();
	page_pool_destroy(pool);
	return ret;
}

static int through_ring(struct kpmc_bench *bench)
{
	return from_pool(bench, false);
}

static int through_cache(struct kpmc_bench *bench)
{
	return from_pool(bench, true);
}

DEFINE_KPMC_VARIANT(page, allocator, from_allocator, TAKES_SPINLOCKS);
DEFINE_KPMC_VARIANT(page, page_pool_ring, through_ring, .needs_irqs = true, TAKES_SPINLOCKS);
DEFINE_KPMC_VARIANT(page, page_pool_direct, through_cache, .needs_irqs = true, TAKES_SPINLOCKS);
