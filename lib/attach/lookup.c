// SPDX-License-Identifier: GPL-2.0
/*
 * How long the kernel takes to find a probe that was hit.
 *
 * get_kprobe() searches a table of only 64 lists, each with its newest probe first.
 * So with a whole driver attached, probes of one type differ in cost by a few hops
 * along a list. The table is private. This file works out where kpmc's probes are in
 * it, and has a search of the same kind to calibrate a hop with.
 */
#include <linux/hash.h>
#include <linux/rculist.h>

#include "attach/lookup.h"

#ifdef CONFIG_X86_64
#include <asm/text-patching.h>
#endif

/* As in kernel/kprobes.c. */
#define KPROBE_HASH_BITS	6

/* kpmc's probes in the same lists. Those who add and remove them are serialized. */
static struct hlist_head lists[BIT(KPROBE_HASH_BITS)];

unsigned int kpmc_lookup_hops(const struct kpmc_probe *probe)
{
#ifdef CONFIG_X86_64
	/* A jump leads straight to its probe. */
	if (probe->opcode == JMP32_INSN_OPCODE)
		return 0;
#endif
	return READ_ONCE(probe->ahead);
}

static struct hlist_head *kpmc_lookup_list(const struct kpmc_probe *probe)
{
	return &lists[hash_ptr(probe->kprobe.addr, KPROBE_HASH_BITS)];
}

static void kpmc_lookup_renumber(struct hlist_head *list)
{
	struct kpmc_probe *probe;
	unsigned int ahead = 0;

	hlist_for_each_entry(probe, list, lookup_node) {
		WRITE_ONCE(probe->ahead, ahead++);
		WRITE_ONCE(probe->hops, kpmc_lookup_hops(probe));
	}
}

void kpmc_lookup_add(struct kpmc_probe *probe)
{
	hlist_add_head(&probe->lookup_node, kpmc_lookup_list(probe));
	kpmc_lookup_renumber(kpmc_lookup_list(probe));
}

void kpmc_lookup_remove(struct kpmc_probe *probe)
{
	hlist_del(&probe->lookup_node);
	kpmc_lookup_renumber(kpmc_lookup_list(probe));
}

/* A list to search. Each entry's address is that of the entry itself. */
#define MODEL(n, following) { .hlist.next = following, .addr = (void *)&model[n] }

static struct kprobe model[KPMC_LOOKUP_FAR + 1] = {
	MODEL(0, &model[1].hlist),
	MODEL(1, &model[2].hlist),
	MODEL(2, &model[3].hlist),
	MODEL(3, &model[4].hlist),
	MODEL(4, NULL),
};

static struct hlist_head model_head = { &model[0].hlist };
static struct kprobe *found;

/* The loop of get_kprobe(), which the same compiler turns into the same instructions. */
static noinline struct kprobe *kpmc_lookup_search(void *addr)
{
	struct kprobe *p;

	hlist_for_each_entry_rcu(p, &model_head, hlist, true)
		if (p->addr == addr)
			return p;
	return NULL;
}

void kpmc_lookup_near(void)
{
	WRITE_ONCE(found, kpmc_lookup_search(READ_ONCE(model[0].addr)));
}

void kpmc_lookup_far(void)
{
	WRITE_ONCE(found, kpmc_lookup_search(READ_ONCE(model[KPMC_LOOKUP_FAR].addr)));
}
