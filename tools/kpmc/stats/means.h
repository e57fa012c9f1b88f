/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_MEANS_H
#define KPMC_MEANS_H

#include "stats/comparison.h"

bool means_known(const struct comparison *c);
bool means_decide(const struct comparison *c);
struct finding means_check(const struct comparison *c, double percent);
enum reason means_doubt(const struct comparisons *all, const struct comparison *c,
			const struct finding *f);

#endif
