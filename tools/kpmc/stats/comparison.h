/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_COMPARISON_H
#define KPMC_COMPARISON_H

#include "model/runs.h"
#include "stats/stats.h"

/* Default margins, in percent. Variants differ in where their code lies, so theirs is wider. */
#define DIFF_MARGIN	1
#define VARIANT_MARGIN	2

/* Preemption hits a few calls, and not as many each time: up to this share of them. */
#define PREEMPTED_SHARE	0.009

/* Stands for the event in the comparison of a row's waiting. */
#define WAIT_EVENT	"off_cpu"

/* The index of what a comparison has for each side. */
enum { OLD, NEW, NR_SIDES };

enum verdict {
	VERDICT_NONE,		/* a check has found nothing */
	VERDICT_SLOWER,
	VERDICT_FASTER,
	VERDICT_EQUIVALENT,
	VERDICT_INCONCLUSIVE,
	VERDICT_UNMEASURED,	/* a side lacks the row or the event */
	VERDICT_ADDED,		/* the row is only in the new file */
	NR_VERDICTS,
};

/* Why a comparison has its verdict, where that needs saying. */
enum reason {
	REASON_NONE,

	REASON_NOT_MEASURED,
	REASON_NOT_IN_OLD,
	REASON_NOT_IN_NEW,
	REASON_ALL_DROPPED,
	REASON_BENCH_FAILED,

	REASON_NO_INTERVALS,
	REASON_SINCE,
	REASON_FEW_UNITS,
	REASON_NOT_IN_ALL_RUNS,
	REASON_CROSSES,
	REASON_RUNS_CROSS,
	REASON_CHANCE,
	REASON_RUN_SPREAD,
	REASON_BEYOND_SPREAD,

	REASON_MEAN,
	REASON_MEAN_ROSE,
	REASON_MEAN_FELL,
	REASON_TAIL,
	REASON_TAIL_OF_FEW_RUNS,
	REASON_REVERSE_OF_MEANS,
	REASON_TYPICAL,
	REASON_MANY_DROPS,
	REASON_OTHER_DROPS,
	REASON_OTHER_FOLLOW,
	REASON_LOAD,
	REASON_OTHERS_LOAD,
	REASON_MIX,

	REASON_WAITS,
	REASON_WAITS_ROSE,
	REASON_MORE_WAITS,

	REASON_OTHER_CALLEES,
	REASON_UNMEASURED_CALLS,
	REASON_INNER_CALLS,

	REASON_BY_MEANS,
	REASON_BY_ROUNDS,
	REASON_MEANS_CLOSE,
	REASON_MEANS_DISSENT,
	REASON_NO_MEAN,
	REASON_RARE_WORK,
	REASON_PLACEMENT,

	REASON_UNLIKE,
	REASON_NOTHING_IN_COMMON,

	NR_REASONS,
};

/* What one check says of one comparison. All zeros means that it has no objection. */
struct finding {
	enum verdict verdict;
	enum reason reason;
	bool blocks;			/* the row may be slower by more than the margin */
	struct estimate estimate;	/* the figures that it rests on */
};

enum aspect { ASPECT_TYPICAL, ASPECT_MEAN, ASPECT_TAIL, NR_ASPECTS };

/* The work that one side was given. */
struct load {
	double batch;			/* operations per call */
	double spread;			/* of the batch from call to call, as a share of it */
	double size;			/* bytes per operation, or 0 */
	double call_cost, op_cost;	/* NAN unless the batches varied enough to tell */
};

/* What the costliest units add to one side's mean. All but the counts are shares of it. */
struct rare {
	double excess;			/* over the typical cost */
	double worst;			/* from the costliest unit of any run */
	double strays;			/* from as many units as an accident may hit */
	double noise;			/* the mean's standard error */
	double calls;
	size_t bursts;			/* of units far above any of the other side's */
};

/* The cost of single calls. */
struct tail {
	double p99[NR_SIDES], max[NR_SIDES];	/* or NAN */
	size_t grown;				/* in this many of the new runs */
};

struct drops {
	double spans, dropped;
	bool many;			/* in any run */
	bool follows;			/* "follow" was on, in any run */
	bool needs_follow;		/* some were dropped because it was off */
	json_t *reasons;		/* a count for each that occurred, or NULL */
};

/* One side's waiting, added up over its runs. Times are in ns. */
struct waits {
	bool unknown;			/* in any run */
	bool beyond_chance;		/* in any run, more calls waited than are preempted */
	double calls;			/* all that were recorded */
	double waited, sum;
};

/* What a benchmark's own loops say of one side, averaged over its runs. */
struct bench_figures {
	double median, mean;		/* @mean is NAN if a run has none */
	bool has_rare_work;		/* its mean and median disagree */
	bool unsettled;			/* it tried for a mean, and got none */
	bool too_short;			/* it had too few operations to try */
};

/* One event of one region or benchmark. */
struct comparison {
	char *name;
	char *parent;			/* of a stage or a self, or NULL */
	char *total;			/* the name of the total that includes it, or NULL */
	const char *baseline;		/* the variant it is compared with, or NULL */
	const char *event;
	bool is_bench, per_call;
	bool is_total, latency;
	bool hides_load;		/* a function or a latency, which counts no operations */
	bool is_self;			/* of an attached function, without its callees */
	bool is_callee;			/* recorded below a root that is compared too */
	bool is_own_cost;		/* a self, or a function that has no attached callees */
	json_t *callers;		/* the names of an attached function's, or NULL */
	enum reason caveat;		/* why a change would prove nothing */
	double old_per_byte, new_per_byte;	/* or NAN */
	bool by_run;
	size_t nr_old, nr_new;		/* intervals or rounds; or runs, if @by_run */
	struct load load[NR_SIDES];
	struct drops drops[NR_SIDES];
	struct waits waits[NR_SIDES];
	struct bench_figures bench[NR_SIDES];

	/* Only if @tested. Both sides are brought to the old load, and to the new. */
	bool tested;
	struct estimate typical_at[NR_SIDES], mean_at[NR_SIDES];
	struct rare rare[NR_SIDES];
	struct tail tail;
	bool exact;			/* a count that is the same in every run */

	/* Set by verdict_decide(). */
	struct estimate typical, mean;	/* at the load that decides */
	bool moved[NR_ASPECTS];
	struct finding found;		/* the worst; until then, why it is not @tested */
};

struct comparisons {
	double margin;			/* in percent */
	json_t *events;			/* the names to compare, or NULL for all */
	bool is_gate;
	struct drift drift;
	struct comparison *list;
	size_t nr;

	/* Set by verdict_decide(). */
	size_t nr_tested[2];		/* by comparison_is_detail() */
	size_t runs_needed;		/* on each side, to settle the rows in doubt; or 0 */
};

static inline struct comparison *list_end(const struct comparisons *all)
{
	return all->list ? all->list + all->nr : NULL;
}

static inline bool comparison_is_wanted(const struct comparisons *all, const char *event)
{
	return !all->events || json_object_get(all->events, event);
}

/*
 * Whether it only shows where another row's change lies. Work that moves between functions is
 * no regression, so a detail decides no gate. Nor does it make the other rows' tests stricter.
 */
static inline bool comparison_is_detail(const struct comparison *c)
{
	return c->is_self || c->is_callee;
}

/* How many tests share the chance of a false alarm with that of @c. */
static inline size_t comparison_peers(const struct comparisons *all, const struct comparison *c)
{
	return all->nr_tested[comparison_is_detail(c)];
}

static inline bool finding_is_change(const struct finding *f)
{
	return f->verdict == VERDICT_SLOWER || f->verdict == VERDICT_FASTER;
}

struct finding comparison_finding(enum verdict verdict, enum reason reason, struct estimate e);
bool comparison_is_clock(const char *event);
double comparison_margin(const struct comparison *c, double old, double percent);
enum verdict comparison_place(const struct comparison *c, const struct estimate *e, double percent);
bool comparison_is_within(const struct comparison *c, const struct estimate *e, double percent);
bool comparison_load_differs(const struct comparison *c);
void comparison_mark_added(struct comparison *c);
void comparison_free_all(struct comparisons *all);

#endif
