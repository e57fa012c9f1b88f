/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_DEBUGFS_DEBUGFS_H
#define _KPMC_DEBUGFS_DEBUGFS_H

int kpmc_debugfs_init(void);
void kpmc_debugfs_exit(void);

#endif
