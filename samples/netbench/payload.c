// SPDX-License-Identifier: GPL-2.0
/*
 * Touching each byte of a packet.
 */
#include <linux/slab.h>
#include <linux/string.h>
#include <net/checksum.h>

#include "netbench.h"

static int make_payload(struct kpmc_bench *bench)
{
	u8 *payload = kmalloc(bench->arg, GFP_KERNEL);
	unsigned long i;

	if (!payload)
		return -ENOMEM;
	/* Not random: each variant has its own, and they must agree. */
	for (i = 0; i < bench->arg; i++)
		payload[i] = i * 7;

	bench->data = payload;
	bench->bytes = bench->arg;
	return 0;
}

static void free_payload(struct kpmc_bench *bench)
{
	kfree(bench->data);
}

#define PAYLOADS KPMC_BENCH_ARGS(64, 1500, 9000), .setup = make_payload, .teardown = free_payload

static int copy(struct kpmc_bench *bench)
{
	const void *from = bench->data;
	size_t size = bench->arg;
	void *to = kmalloc(size, GFP_KERNEL);

	if (!to)
		return -ENOMEM;
	kpmc_bench_loop(bench) {
		memcpy(to, from, size);
		kpmc_bench_keep(to);
	}
	kfree(to);
	return 0;
}

DEFINE_KPMC_BENCH(memcpy, copy, PAYLOADS);

/* RFC 1071 to the letter, for an even @size. */
static __sum16 sum_words(const u16 *word, size_t size)
{
	u32 sum = 0;

	for (; size; size -= sizeof(*word))
		sum += *word++;
	return csum_fold((__force __wsum)sum);
}

static int checksum_by_words(struct kpmc_bench *bench)
{
	const void *payload = bench->data;
	size_t size = bench->arg;
	__sum16 sum = 0;

	kpmc_bench_loop(bench) {
		kpmc_bench_hide(payload);
		sum = sum_words(payload, size);
		kpmc_bench_keep(sum);
	}
	bench->value = (__force u16)sum;
	return 0;
}

static int checksum_by_kernel(struct kpmc_bench *bench)
{
	const void *payload = bench->data;
	size_t size = bench->arg;
	__sum16 sum = 0;

	kpmc_bench_loop(bench) {
		sum = csum_fold(csum_partial(payload, size, 0));
		kpmc_bench_keep(sum);
	}
	bench->value = (__force u16)sum;
	return 0;
}

DEFINE_KPMC_VARIANT(checksum, words, checksum_by_words, PAYLOADS);
DEFINE_KPMC_VARIANT(checksum, csum_partial, checksum_by_kernel, PAYLOADS);
