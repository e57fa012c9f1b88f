/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_INSTANCES_H
#define KPMC_INSTANCES_H

#include "model/profile.h"

struct row *instances_find_all(const struct profile *p, const struct row *r);
struct row *instances_find_own(const struct profile *p, const struct row *r);
struct row *instances_find_whole(const struct profile *p, const struct row *stage);
struct row *instances_find_total(const struct profile *p, const struct row *part);

void instances_add_totals(struct profile *p);
void instances_mark_unused(struct profile *p);
void instances_order(struct profile *p);

#endif
