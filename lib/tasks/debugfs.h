/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_TASKS_DEBUGFS_H
#define _KPMC_TASKS_DEBUGFS_H

#include <linux/seq_file.h>

/* Takes kpmc_mutex. */
int kpmc_show_tasks(struct seq_file *m);

#endif
