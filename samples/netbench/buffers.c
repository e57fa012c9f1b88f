// SPDX-License-Identifier: GPL-2.0
/*
 * Allocating a buffer and freeing it again.
 */
#include <linux/skbuff.h>
#include <linux/slab.h>

#include "netbench.h"

static int kmalloc_free(struct kpmc_bench *bench)
{
	size_t size = bench->arg;

	kpmc_bench_loop(bench) {
		void *buffer = kmalloc(size, GFP_ATOMIC);

		if (!buffer)
			return -ENOMEM;
		kfree(buffer);
	}
	return 0;
}

DEFINE_KPMC_BENCH(kmalloc, kmalloc_free, KPMC_BENCH_ARGS(64, 2048), TAKES_SPINLOCKS);

static int skb_from_slab(struct kpmc_bench *bench)
{
	unsigned int size = bench->arg;

	kpmc_bench_loop(bench) {
		struct sk_buff *skb = alloc_skb(size, GFP_ATOMIC);

		if (!skb)
			return -ENOMEM;
		consume_skb(skb);
	}
	bench->items = 1;
	return 0;
}

static int skb_for_receiving(struct kpmc_bench *bench)
{
	unsigned int size = bench->arg;

	kpmc_bench_loop(bench) {
		struct sk_buff *skb = dev_alloc_skb(size);

		if (!skb)
			return -ENOMEM;
		consume_skb(skb);
	}
	bench->items = 1;
	return 0;
}

DEFINE_KPMC_VARIANT(skb, alloc_skb, skb_from_slab, KPMC_BENCH_ARGS(64, 1500), TAKES_SPINLOCKS);
DEFINE_KPMC_VARIANT(skb, dev_alloc_skb, skb_for_receiving, KPMC_BENCH_ARGS(64, 1500),
		    TAKES_SPINLOCKS);
