/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The *parts* of a span are the stages, spans and attached calls that have ended inside it.
 * Only its end shows whether a span was slow, and by then it is too late to ask what it did.
 * So while slow calls are being kept, each task logs the parts of its open spans.
 *
 * An entry's level says how many spans were open around it. A span's own entry comes after
 * those of its parts. So the parts of an open span are the last entries, back to the first
 * one with a lower level, and a begin has nothing to note. The outermost span's end empties
 * the log. When it fills up before that, entries of the same row are added together.
 */
#ifndef _KPMC_SPAN_PARTS_H
#define _KPMC_SPAN_PARTS_H

#include "core/span/account.h"

#define KPMC_MAX_PARTS		512

struct kpmc_part {
	/* The row's slot, which is never followed. KPMC_PART_LOST or 0 if it is no row. */
	unsigned long row;
	u32 level;
	u32 calls;
	s64 net[KPMC_MAX_EVENTS];
};

/* Stands for parts that had to be forgotten. */
#define KPMC_PART_LOST		1UL

struct kpmc_parts {
	struct kpmc_part part[KPMC_MAX_PARTS];
	u16 index[2 * KPMC_MAX_PARTS];		/* a hash table, while entries are added together */
};

/* The level of a stage of the innermost of so many @open spans. */
static __always_inline u32 kpmc_stage_level(int open)
{
	return 2 * open;
}

/* The level of a span that has ended inside so many @open spans, and so inside their stages. */
static __always_inline u32 kpmc_span_level(int open)
{
	return 2 * open + 1;
}

/* These need preemption off, and an @account that has a log. */

/* Make room in a full log. No span includes the time that this takes. */
void kpmc_parts_make_room(struct kpmc_account *account);

/*
 * Log a part that counted @net in @nr events. A span that was not recorded is logged without
 * a @row. Returns true if the caller must make room.
 */
static __always_inline bool kpmc_parts_write(struct kpmc_account *account, struct kpmc_parts *log,
					     unsigned long row, u32 level, const s64 *net,
					     unsigned int nr)
{
	unsigned int i, n = READ_ONCE(account->nr_parts);
	struct kpmc_part *part = &log->part[n % KPMC_MAX_PARTS];

	/* The spans of an interrupt that comes now take the entries after this one. */
	WRITE_ONCE(account->nr_parts, n + 1);
	barrier();
	part->row = row;
	part->level = level;
	part->calls = 1;
	kpmc_for_each(i, nr)
		part->net[i] = net[i];
	return unlikely(n >= KPMC_MAX_PARTS - 16);
}

/* Write a part of any event list, and make room. */
void kpmc_parts_add(struct kpmc_account *account, struct kpmc_parts *log, unsigned long row,
		    u32 level, const s64 *net);

/*
 * Add together the entries of each row from @level on, and return the first. They end at
 * account->nr_parts. Interrupts must be off.
 */
struct kpmc_part *kpmc_parts_gather(struct kpmc_account *account, struct kpmc_parts *log,
				    u32 level);

/* For the context switch: take the log along with its task. Returns what to give back later. */
u64 kpmc_parts_park(struct kpmc_account *account);
void kpmc_parts_unpark(struct kpmc_account *account, u64 parked);

/* Free what the parked tasks hold, as they will never be unparked. Sleeps. */
void kpmc_parts_forget_parked(void);

/* The memory that the logs take. */
u64 kpmc_parts_memory(void);

/* Give each CPU a log, or take those away. Both sleep. The caller serializes them. */
int kpmc_parts_start(void);
void kpmc_parts_stop(void);

#endif
