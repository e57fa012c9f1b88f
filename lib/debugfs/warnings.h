/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_DEBUGFS_WARNINGS_H
#define _KPMC_DEBUGFS_WARNINGS_H

/* Call @emit for each thing that spoils numbers or prevents them. Under kpmc_mutex. */
void kpmc_warnings_list(void (*emit)(void *context, const char *text), void *context);

#endif
