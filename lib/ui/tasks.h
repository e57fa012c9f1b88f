/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_UI_TASKS_H
#define _KPMC_UI_TASKS_H

#include <linux/seq_file.h>

/* Takes kpmc_mutex. */
int kpmc_show_tasks(struct seq_file *m);

#endif
