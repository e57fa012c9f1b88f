/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_COMPARE_H
#define KPMC_COMPARE_H

#include <stdio.h>

#include "model/profile.h"
#include "stats/stats.h"

/* Default margins, in percent. Variants differ in where their code lies, so theirs is wider. */
#define DIFF_MARGIN	1
#define VARIANT_MARGIN	2

enum verdict {
	VERDICT_SLOWER,
	VERDICT_FASTER,
	VERDICT_EQUIVALENT,
	VERDICT_INCONCLUSIVE,
	VERDICT_UNMEASURED,	/* a side lacks the row or the event */
	VERDICT_ADDED,		/* the row is only in the new file */
	NR_VERDICTS,
};

/* One event of one region or benchmark. */
struct comparison {
	char *name;
	char *parent;			/* of a stage or a self, or NULL */
	char *total;			/* the name of the total that includes it, or NULL */
	const char *baseline;		/* the variant it is compared with, or NULL */
	const char *event;
	bool is_bench, per_call;
	const struct bench_measure *old_measure, *new_measure;	/* of benchmarks, or NULL */
	bool is_total, latency;
	bool is_self;			/* of an attached function, without its callees */
	bool is_own_cost;		/* a self, or a function that has no attached callees */
	json_t *callers;		/* the names of an attached function's, or NULL */
	const char *caveat;		/* why a change would prove nothing, or NULL */
	double old_per_byte, new_per_byte;	/* or NAN */
	size_t nr_old, nr_new;		/* intervals or rounds */
	bool tested;
	struct estimate estimate;	/* if not @tested, only old, new and relative */
	enum verdict verdict;
	bool within_margin;		/* it is surely not slower by more than the margin */
	const char *remark;
};

struct comparisons {
	double margin;			/* in percent */
	json_t *events;			/* the names to compare, or NULL for all */
	struct drift drift;
	struct comparison *list;
	size_t nr;
};

static inline struct comparison *list_end(const struct comparisons *all)
{
	return all->list ? all->list + all->nr : NULL;
}

void compare_regions(struct comparisons *all, const struct profile *old, const struct profile *new,
		     const struct profile *since);
void compare_benches(struct comparisons *all, const struct profile *old, const struct profile *new);
void compare_variants(struct comparisons *all, const struct profile *p);
void compare_free(struct comparisons *all);

void verdict_decide(struct comparisons *all);
void verdict_print(FILE *out, const struct comparisons *all);
json_t *verdict_json(const struct comparisons *all);
void verdict_print_variants(FILE *out, const struct profile *p, double margin);

#endif
