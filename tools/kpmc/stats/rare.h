/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_RARE_H
#define KPMC_RARE_H

#include "stats/comparison.h"
#include "stats/run.h"

/* Rare work is never noise once it is this share of the mean: a fifth over the typical cost. */
#define RARE_HEAVY	(1.0 / 6)

/* What the check of one row needs to know of the others. */
struct rare_table {
	const struct comparisons *all;
	json_t *noise[NR_SIDES];	/* of each event so far */
	size_t nr_heavy;
};

void rare_describe(struct comparison *c, const struct side *old, const struct side *new);
void rare_init(struct rare_table *t, const struct comparisons *all);
void rare_uninit(struct rare_table *t);
bool rare_mean_moved(const struct rare_table *t, const struct comparison *c, int high);
struct finding rare_check(struct rare_table *t, const struct comparison *c);

#endif
