/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Slow calls. Each record has a threshold for its first event. A call above that takes the
 * rare path, as does one that has waited, and comes here. It may then fire the tracepoint
 * kpmc_tail, and may be kept by the row's keepers.
 *
 * A *keeper* has the slowest calls of one row, from all CPUs, for one owner.
 */
#ifndef _KPMC_SPAN_SLOW_H
#define _KPMC_SPAN_SLOW_H

#include <linux/sched.h>
#include <linux/spinlock.h>

#include "core/record/record.h"

#define KPMC_MAX_SLOWEST	100
#define KPMC_MAX_FRAMES		48
#define KPMC_MAX_ARGS		8
/* Each part of a kept call takes a word for its row, one for its calls and one for each event. */
#define KPMC_PART_WORDS		96

struct kpmc_slow_call {
	u64 time_ns;			/* of its end */
	s64 net[KPMC_MAX_EVENTS];
	u64 off_cpu;
	u64 ops;
	u64 bytes;
	unsigned int cpu;
	pid_t pid;
	pid_t tid;
	char comm[TASK_COMM_LEN];
	const char *context;
	bool interrupted;
	bool has_all_parts;
	bool is_reported;		/* for its keeper's owner to use */

	/* Only for an attached function. Its stack then starts with the function itself. */
	u8 nr_args;
	unsigned long args[KPMC_MAX_ARGS];
	unsigned long returned;

	u8 nr_frames;
	u8 nr_parts;
	unsigned long stack[KPMC_MAX_FRAMES];	/* return addresses, innermost first */
	u64 parts[KPMC_PART_WORDS];
};

/* Adds to a @call what only the site of its @span knows. */
typedef void kpmc_describe_fn(const struct kpmc_span *span, struct kpmc_slow_call *call);

enum { KPMC_BY_COST, KPMC_BY_WAIT, KPMC_NR_RANKINGS };

/* The calls with the highest first event, or with the longest wait. They are in no order. */
struct kpmc_ranking {
	struct kpmc_slow_call *calls;
	unsigned int nr;
	s64 least;			/* that a new call must exceed */
	s64 greatest;
	u64 paid_until;			/* see kpmc_ranking_affords() */
};

struct kpmc_keeper {
	struct kpmc_keeper *next;	/* of the row's; read with preemption off */
	unsigned int owner;
	unsigned int capacity;		/* of each ranking */
	kpmc_describe_fn *describe;
	arch_spinlock_t lock;		/* for the rest */
	bool has_news;			/* a call has come since the first was last read */
	struct kpmc_ranking ranking[KPMC_NR_RANKINGS];
	struct rcu_head rcu;
	struct kpmc_slow_call calls[];
};

/* A call or a stage that has just been added to its record. */
struct kpmc_finished {
	const struct kpmc_span *span;	/* NULL for a latency */
	const s64 *net;
	u64 off_cpu;
	unsigned long ops;
	bool is_stage;
	bool interrupted;
	u32 parts_level;		/* the least of its parts' */
};

/* Where a CPU puts a call together. It must be allocated while any row has a keeper. */
extern struct kpmc_slow_call __percpu *kpmc_slow_drafts;

/*
 * Trace or keep @finished if it is slow enough, and renew the threshold of its @record.
 * Returns its time_ns if it was kept, or else 0. Any context, with preemption off.
 */
u64 kpmc_slow_check(struct kpmc_record *record, const struct kpmc_finished *finished);

/* Give its @bytes to the call that was kept at @time_ns. The same context. */
void kpmc_slow_add_bytes(const struct kpmc_record *record, u64 time_ns, u64 bytes);

/* Empty the rankings of @keeper, which has its capacity and its lock set. */
void kpmc_keeper_clear(struct kpmc_keeper *keeper);

/*
 * Copy the call at @index of a @ranking, and mark it as reported. Returns false if there is
 * none. The copy says whether it had been reported before.
 */
bool kpmc_keeper_read(struct kpmc_keeper *keeper, unsigned int ranking, unsigned int index,
		      struct kpmc_slow_call *copy);

/* Forget the frames of all of @keeper's calls that lie in @module. */
void kpmc_keeper_forget_module(struct kpmc_keeper *keeper, const struct module *module);

#endif
