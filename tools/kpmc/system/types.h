/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_TYPES_H
#define KPMC_TYPES_H

#include "model/profile.h"

void types_hold_module(const char *module);
void types_apply(struct profile *p);

#endif
