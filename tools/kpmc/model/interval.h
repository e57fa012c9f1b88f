/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_INTERVAL_H
#define KPMC_INTERVAL_H

#include "model/profile.h"

const char *interval_obstacle(const struct profile *old, const struct profile *new);
struct profile *interval_between(const struct profile *old, const struct profile *new);
void interval_add_row(struct row *total, const struct row *more, size_t nr_events);

#endif
