/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_DEBUGFS_FILES_H
#define _KPMC_DEBUGFS_FILES_H

/* Make the folder. From then on, each new row gets a file in it. */
int kpmc_debugfs_init(void);
/* Add the control file and those of the features. */
int kpmc_debugfs_add_files(void);
void kpmc_debugfs_exit(void);

#endif
