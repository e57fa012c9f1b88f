/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_DEBUGFS_CONTROL_H
#define _KPMC_DEBUGFS_CONTROL_H

#include <linux/fs.h>

#include "core/error.h"

extern const struct file_operations kpmc_control_fops;

/* Run one command, as if it were written to the control file. */
int kpmc_control(const char *line);

/* Between these, the "control" parameter takes commands. */
/* Run the command in @text, which is cut up, for the session @owner. */
int kpmc_control_run_as(char *text, unsigned int owner, struct kpmc_error *error);

/* Whether @word is a command whose first argument is a glob of regions. */
bool kpmc_control_takes_glob(const char *word);

int kpmc_control_init(void);
void kpmc_control_exit(void);

#endif
