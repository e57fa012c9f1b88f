/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_TASKS_TASKS_H
#define _KPMC_TASKS_TASKS_H

int kpmc_tasks_init(void);
void kpmc_tasks_exit(void);

#endif
