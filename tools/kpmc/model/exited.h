/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_EXITED_H
#define KPMC_EXITED_H

#include "model/profile.h"

void exited_fold(struct profile *recording, const struct profile *now);

#endif
