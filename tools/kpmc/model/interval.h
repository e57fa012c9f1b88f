/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_INTERVAL_H
#define KPMC_INTERVAL_H

#include "model/profile.h"

#define MAX_INTERVALS	1024

const char *interval_mismatch(const struct profile *old, const struct profile *new);
bool interval_same_boot(const struct profile *old, const struct profile *new);
struct profile *interval_since(const struct profile *old, const struct profile *new,
			       const struct profile *finals);
struct profile *interval_between(const struct profile *old, const struct profile *new);

struct profile *recording_new(const struct profile *first,
			      bool (*wanted)(const struct row *, const void *), const void *data);
void recording_next_interval(struct profile *p);
void recording_add(struct profile *p, const struct profile *interval,
		   bool (*wanted)(const struct row *, const void *), const void *data);
void recording_add_row(const struct profile *p, struct row *total, const struct row *more);
void recording_narrow_max(const struct profile *p, struct row *r);

#endif
