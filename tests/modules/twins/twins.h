/* SPDX-License-Identifier: GPL-2.0 */
#include <kpmc/kpmc.h>

DECLARE_KPMC_REGION(shared);

void twins_second(void);
