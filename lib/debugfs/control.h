/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_DEBUGFS_CONTROL_H
#define _KPMC_DEBUGFS_CONTROL_H

#include <linux/fs.h>

extern const struct file_operations kpmc_control_fops;

/* Run one command, as if it were written to the control file. */
int kpmc_control(const char *line);

/* Between these, the "control" parameter takes commands. */
int kpmc_control_init(void);
void kpmc_control_exit(void);

#endif
