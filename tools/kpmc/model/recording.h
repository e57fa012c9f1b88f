/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_RECORDING_H
#define KPMC_RECORDING_H

#include "model/profile.h"

#define MAX_INTERVALS	1024

struct profile *recording_new(const struct profile *first);
void recording_add(struct profile *p, const struct profile *interval,
		   bool (*wanted)(const struct row *, const void *), const void *data);
void recording_halve(struct profile *p);

#endif
