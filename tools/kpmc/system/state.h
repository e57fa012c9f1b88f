/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_STATE_H
#define KPMC_STATE_H

#include "model/profile.h"

json_t *state_of(const struct profile *p);
char *state_key(const char *setting, const char *region);

char *state_event_list(const struct profile *p);
bool state_tasks_on(const struct profile *p);
s64 state_vm(const struct profile *p);
char *state_filter(const struct filter *f);

#endif
