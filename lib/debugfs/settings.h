/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_DEBUGFS_SETTINGS_H
#define _KPMC_DEBUGFS_SETTINGS_H

/* Choose the first event list, from the parameter "events" or by default. */
int kpmc_settings_init(void);

/* Why the list is "time" though nobody asked for that, or NULL. Needs kpmc_mutex. */
const char *kpmc_settings_fallback(void);

#endif
