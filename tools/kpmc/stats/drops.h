/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_DROPS_H
#define KPMC_DROPS_H

#include "stats/comparison.h"

void drops_add(struct drops *d, const struct row *r);
double drops_share(const struct drops *d);
bool drops_matter(const struct comparison *c);
struct finding drops_check(const struct comparison *c);
enum reason drops_doubt(const struct comparison *c, const struct finding *f, double percent);

#endif
