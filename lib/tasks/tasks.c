// SPDX-License-Identifier: GPL-2.0
#include "tasks/tasks.h"

int kpmc_tasks_init(void)
{
	return 0;
}

void kpmc_tasks_exit(void)
{
}
