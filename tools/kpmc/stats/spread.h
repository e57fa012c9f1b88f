/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_SPREAD_H
#define KPMC_SPREAD_H

#include "stats/comparison.h"
#include "stats/run.h"

/* The most instructions that a timer tick adds to the call that it interrupts. */
#define TICK		10000

bool spread_is_exact(const char *event, const struct side *s);
struct finding spread_check(const struct comparisons *all, const struct comparison *c);
enum reason spread_doubt(const struct comparisons *all, const struct comparison *c,
			 const struct finding *f);
size_t spread_runs_needed(const struct comparisons *all, const struct comparison *c);

#endif
