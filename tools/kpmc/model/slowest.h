/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_SLOWEST_H
#define KPMC_SLOWEST_H

#include "model/profile.h"
#include "model/reader.h"

#define MAX_ERRNO	4095

void slowest_check(struct reader *rd, json_t *call);
bool slowest_ran_on(const struct profile *p, json_t *call, const char *core_type);
void slowest_add(struct row *r, json_t *call);
void slowest_trim(const struct profile *p, struct row *r, size_t count);
void slowest_fill_totals(struct profile *p);
json_t *slowest_for_file(const struct row *r);

s64 call_number(json_t *call, const char *key);
double call_cost(json_t *call, const char *event);
bool call_lists(json_t *call, const char *list, const char *key);
s64 call_return(json_t *call);

#endif
