// SPDX-License-Identifier: GPL-2.0
#include "plain/plain.h"

int kpmc_plain_init(void)
{
	return 0;
}

void kpmc_plain_exit(void)
{
}
