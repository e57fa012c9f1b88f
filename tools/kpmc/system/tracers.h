/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_TRACERS_H
#define KPMC_TRACERS_H

#include "model/profile.h"

char *tracers_current(void);
void tracers_find(json_t *traced);
void tracers_mark(struct profile *p, json_t *traced);

#endif
