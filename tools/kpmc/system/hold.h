/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_HOLD_H
#define KPMC_HOLD_H

#include <sys/types.h>

void hold_prepare(void);
void hold_family(pid_t pid);
void hold_release(void);

#endif
