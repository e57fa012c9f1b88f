/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_BENCHES_H
#define KPMC_BENCHES_H

#include "stats/comparison.h"

void benches_compare(struct comparisons *all, const struct runs *old, const struct runs *new);
void benches_compare_variants(struct comparisons *all, const struct profile *p);

#endif
