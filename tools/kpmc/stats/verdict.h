/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_VERDICT_H
#define KPMC_VERDICT_H

#include "stats/compare.h"

void verdict_decide(struct comparisons *all);
const char *verdict_advice(const struct comparison *c);
double verdict_margin(const struct comparison *c, double old, double percent);
bool verdict_is_clock(const char *event);
bool verdict_load_differs(const struct comparison *c);

/* The steps of verdict_decide() that follow the test of the typical cost. */
void rare_judge(struct comparisons *all);
void tail_judge(struct comparison *c);
void means_judge(struct comparisons *all);
void drops_judge(struct comparison *c, double percent);

void drops_add(struct drops *d, const struct row *r);
double drops_share(const struct drops *d);
bool drops_matter(const struct comparison *c);

static inline bool verdict_is_change(const struct comparison *c)
{
	return c->verdict == VERDICT_SLOWER || c->verdict == VERDICT_FASTER;
}

/* The verdict is withdrawn, but a gate may still pass the row. */
static inline void verdict_doubt(struct comparison *c, enum reason reason)
{
	c->verdict = VERDICT_INCONCLUSIVE;
	c->reason = reason;
}

/* The row gets a verdict that no gate passes. */
static inline void verdict_block(struct comparison *c, enum verdict to, enum reason reason)
{
	c->verdict = to;
	c->reason = reason;
	c->within_margin = false;
}

#endif
