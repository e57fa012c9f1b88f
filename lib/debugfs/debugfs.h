/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_DEBUGFS_DEBUGFS_H
#define _KPMC_DEBUGFS_DEBUGFS_H

/* Make the folder, in which rows get their files from then on. */
int kpmc_debugfs_init(void);
/* Add the control file and those of the features. */
int kpmc_debugfs_add_files(void);
void kpmc_debugfs_exit(void);

#endif
