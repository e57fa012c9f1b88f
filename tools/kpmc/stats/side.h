/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_SIDE_H
#define KPMC_SIDE_H

#include "stats/compare.h"
#include "stats/run.h"

/* One cost, in those files of one side that measured it. */
struct side {
	struct run *runs;
	size_t nr;
	size_t nr_files;	/* including those that did not */
};

#define for_each_run(r, side) \
	for (const struct run *(r) = (side)->runs; (r) != side_end(side); (r)++)

static inline const struct run *side_end(const struct side *s)
{
	return s->runs ? s->runs + s->nr : NULL;
}

void side_add(struct side *s, struct run run);
void side_free(struct side *s);
struct estimate side_test(const struct side *old, const struct side *new, bool typical);
struct comparison *side_compare(struct comparisons *all, char *name, const char *event,
				struct side old, struct side new, bool paired);

void rare_describe(struct comparison *c, const struct side *old, const struct side *new);
void tail_describe(struct comparison *c, const struct side *old, const struct side *new,
		   double margin);

#endif
