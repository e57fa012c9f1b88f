/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_WAITS_H
#define KPMC_WAITS_H

#include "stats/comparison.h"

bool waits_beyond_chance(const struct row *r);
struct waits waits_of(const struct row * const *rows, size_t nr);
struct finding waits_judge(const struct comparison *c, const struct runs *runs[NR_SIDES],
			   const struct row * const *rows[NR_SIDES], double percent);

#endif
