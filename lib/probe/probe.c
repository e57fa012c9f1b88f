// SPDX-License-Identifier: GPL-2.0
#include "probe/probe.h"

int kpmc_probe_init(void)
{
	return 0;
}

void kpmc_probe_exit(void)
{
}
