// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping the logs of parts short, and carrying them across a context switch. parts.h has
 * the overview.
 */
#include <linux/kprobes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "core/lock.h"
#include "core/record/record.h"
#include "core/span/parts.h"

/* A task that is off its CPU has its log in a chain of these. */
#define CHUNK_PARTS	8
#define NR_CHUNKS	2048
#define CHUNK_TRIES	32

struct kpmc_parts_chunk {
	atomic_t in_use;
	u16 nr;
	u16 next;			/* its index plus one, or 0 */
	struct kpmc_part part[CHUNK_PARTS];
};

/* Not NULL while any CPU has a log. The mutex guards changes. */
static struct kpmc_parts_chunk *chunks;
static u32 generation;			/* of @chunks */
static DEFINE_MUTEX(chunks_mutex);

static void __kprobes kpmc_part_copy(struct kpmc_part *to, const struct kpmc_part *from,
				     unsigned int nr_events)
{
	unsigned int i;

	to->row = from->row;
	to->level = from->level;
	to->calls = from->calls;
	for (i = 0; i < nr_events; i++)
		to->net[i] = from->net[i];
}

/* Add together the entries from @first on that have the same row and the same level. */
static void __kprobes kpmc_parts_join(struct kpmc_account *account, struct kpmc_parts *log,
				      unsigned int first)
{
	unsigned int from, hash, i, to = first;

	for (i = 0; i < ARRAY_SIZE(log->index); i++)
		WRITE_ONCE(log->index[i], 0);

	for (from = first; from < min_t(u32, account->nr_parts, KPMC_MAX_PARTS); from++) {
		struct kpmc_part *same = NULL, *part = &log->part[from];

		hash = hash_long(part->row + part->level, ilog2(ARRAY_SIZE(log->index)));
		for (; log->index[hash]; hash = (hash + 1) % ARRAY_SIZE(log->index)) {
			same = &log->part[log->index[hash] - 1];
			if (same->row == part->row && same->level == part->level)
				break;
		}
		if (log->index[hash]) {
			same->calls += part->calls;
			for (i = 0; i < account->nr_events; i++)
				same->net[i] += part->net[i];
		} else {
			kpmc_part_copy(&log->part[to], part, account->nr_events);
			log->index[hash] = ++to;
		}
	}
	account->nr_parts = to;
}

struct kpmc_part * __kprobes kpmc_parts_gather(struct kpmc_account *account,
					       struct kpmc_parts *log, u32 level)
{
	unsigned int first = min_t(u32, account->nr_parts, KPMC_MAX_PARTS);

	while (first && log->part[first - 1].level >= level)
		log->part[--first].level = level;
	if (first < account->nr_parts)
		kpmc_parts_join(account, log, first);
	return &log->part[first];
}

/* If the rows are too many, the cheaper half is forgotten. */
static void __kprobes kpmc_parts_shorten(struct kpmc_account *account, struct kpmc_parts *log)
{
	unsigned int n = min_t(u32, account->nr_parts, KPMC_MAX_PARTS);
	u32 level = U32_MAX;
	s64 sum = 0;

	/* What ended inside a span that has ended too is now just a part of the span around. */
	while (n--) {
		level = min(level, log->part[n].level);
		log->part[n].level = level;
	}
	kpmc_parts_join(account, log, 0);

	while (account->nr_parts > KPMC_MAX_PARTS / 2) {
		unsigned int before = account->nr_parts, nr = 0;

		for (sum = 0, n = 0; n < before; n++) {
			sum += log->part[n].row > KPMC_PART_LOST ? log->part[n].net[0] : 0;
			nr += log->part[n].row > KPMC_PART_LOST;
		}
		for (n = 0; n < before; n++)
			if (log->part[n].net[0] * nr <= sum || !log->part[n].row)
				log->part[n].row = KPMC_PART_LOST;
		kpmc_parts_join(account, log, 0);

		/* Only spans that never end can make this many levels. */
		if (account->nr_parts == before)
			account->nr_parts = 0;
	}
}

void __kprobes kpmc_parts_make_room(struct kpmc_account *account)
{
	struct kpmc_parts *log = READ_ONCE(account->parts);
	u64 own[KPMC_MAX_EVENTS] __kpmc_uninitialized;
	bool counting = kpmc_account_read(account, own);
	unsigned long flags;

	raw_local_irq_save(flags);
	if (log)
		kpmc_parts_shorten(account, log);
	raw_local_irq_restore(flags);

	if (counting && kpmc_account_rewind(account, own))
		kpmc_account_charge(account, account->switch_cost, account->nr_events);
}

void __kprobes kpmc_parts_add(struct kpmc_account *account, struct kpmc_parts *log,
			      unsigned long row, u32 level, const s64 *net)
{
	if (kpmc_parts_write(account, log, row, level, net,
			     min_t(unsigned int, account->nr_events, KPMC_MAX_EVENTS)))
		kpmc_parts_make_room(account);
}

/* Note that the open spans have had parts which are not in the log. */
static void __kprobes kpmc_parts_lose(struct kpmc_account *account, struct kpmc_parts *log)
{
	static const s64 nothing[KPMC_MAX_EVENTS];

	kpmc_parts_add(account, log, KPMC_PART_LOST, kpmc_span_level(account->open), nothing);
}

static struct kpmc_parts_chunk * __kprobes kpmc_parts_claim_chunk(unsigned int *index)
{
	unsigned int tries;

	for (tries = 0; tries < CHUNK_TRIES; tries++) {
		*index = (*index + 1) % NR_CHUNKS;
		if (!atomic_read(&chunks[*index].in_use) && !atomic_xchg(&chunks[*index].in_use, 1))
			return &chunks[*index];
	}
	return NULL;
}

/* What is parked is the generation, whether parts were lost, and the first chunk plus one. */
#define PARKED_LOST	BIT(16)

u64 __kprobes kpmc_parts_park(struct kpmc_account *account)
{
	unsigned int i, index = hash_ptr(current, ilog2(NR_CHUNKS)), first = 0, end;
	struct kpmc_parts *log = READ_ONCE(account->parts);
	u64 parked = (u64)READ_ONCE(generation) << 32;
	struct kpmc_parts_chunk *chunk;

	if (!log)
		return 0;
	if (account->nr_parts > 4 * CHUNK_PARTS)
		kpmc_parts_shorten(account, log);

	/* From the end, so that each chunk can name the next. */
	for (end = account->nr_parts; end; end -= chunk->nr) {
		chunk = kpmc_parts_claim_chunk(&index);
		if (!chunk)
			return parked | PARKED_LOST | first;
		chunk->nr = min_t(unsigned int, end, CHUNK_PARTS);
		chunk->next = first;
		for (i = 0; i < chunk->nr; i++)
			kpmc_part_copy(&chunk->part[i], &log->part[end - chunk->nr + i],
				       account->nr_events);
		first = index + 1;
	}
	return parked | first;
}

void __kprobes kpmc_parts_unpark(struct kpmc_account *account, u64 parked)
{
	struct kpmc_parts *log = READ_ONCE(account->parts);
	bool is_current = upper_32_bits(parked) == READ_ONCE(generation);
	unsigned int i, next = is_current ? (u16)parked : 0;

	if (!log)
		return;
	while (next) {
		struct kpmc_parts_chunk *chunk = &chunks[next - 1];

		for (i = 0; i < chunk->nr; i++)
			kpmc_part_copy(&log->part[account->nr_parts++], &chunk->part[i],
				       account->nr_events);
		next = chunk->next;
		atomic_set_release(&chunk->in_use, 0);
	}
	if (!is_current || (parked & PARKED_LOST))
		kpmc_parts_lose(account, log);
}

void kpmc_parts_forget_parked(void)
{
	unsigned int i;

	mutex_lock(&chunks_mutex);
	for (i = 0; chunks && i < NR_CHUNKS; i++)
		atomic_set(&chunks[i].in_use, 0);
	mutex_unlock(&chunks_mutex);
}

u64 kpmc_parts_memory(void)
{
	return NR_CHUNKS * sizeof(*chunks) + num_possible_cpus() * sizeof(struct kpmc_parts);
}

/* Each CPU's log, whether its account has it or not. */
static DEFINE_PER_CPU(struct kpmc_parts *, logs);

static void kpmc_parts_free(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		kvfree(per_cpu(logs, cpu));
		per_cpu(logs, cpu) = NULL;
	}
	vfree(chunks);
	chunks = NULL;
}

int kpmc_parts_start(void)
{
	unsigned int cpu;
	int ret = 0;

	mutex_lock(&chunks_mutex);
	WRITE_ONCE(generation, generation + 1);
	chunks = __vmalloc(NR_CHUNKS * sizeof(*chunks), KPMC_GFP | __GFP_ZERO);
	for_each_possible_cpu(cpu) {
		per_cpu(logs, cpu) = kvzalloc_node(sizeof(struct kpmc_parts), KPMC_GFP,
						   cpu_to_node(cpu));
		if (!chunks || !per_cpu(logs, cpu))
			ret = -ENOMEM;
	}

	if (ret)
		kpmc_parts_free();
	/* Calibration saves and restores a whole account, under kpmc_mutex. */
	mutex_lock(&kpmc_mutex);
	for_each_possible_cpu(cpu) {
		/* A CPU that finds its log must also find the chunks. */
		smp_store_release(&per_cpu(kpmc_accounts, cpu).parts, per_cpu(logs, cpu));
	}
	mutex_unlock(&kpmc_mutex);
	mutex_unlock(&chunks_mutex);
	return ret;
}

void kpmc_parts_stop(void)
{
	unsigned int cpu;

	mutex_lock(&chunks_mutex);
	mutex_lock(&kpmc_mutex);
	for_each_possible_cpu(cpu)
		WRITE_ONCE(per_cpu(kpmc_accounts, cpu).parts, NULL);
	mutex_unlock(&kpmc_mutex);
	synchronize_rcu_expedited();
	kpmc_parts_free();
	mutex_unlock(&chunks_mutex);
}
