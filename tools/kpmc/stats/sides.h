/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_SIDES_H
#define KPMC_SIDES_H

#include "stats/comparison.h"
#include "stats/run.h"

struct estimate sides_test(const struct side *old, const struct side *new, bool typical);
struct comparison *sides_compare(struct comparisons *all, char *name, const char *event,
				 struct side old, struct side new, bool paired);

#endif
