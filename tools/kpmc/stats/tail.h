/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_TAIL_H
#define KPMC_TAIL_H

#include "stats/comparison.h"
#include "stats/run.h"

void tail_describe(struct comparison *c, const struct side *old, const struct side *new,
		   double margin);
bool tail_moved(const struct comparison *c);
struct finding tail_check(const struct comparison *c);

#endif
