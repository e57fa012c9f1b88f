/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_REGION_HOTPLUG_H
#define _KPMC_REGION_HOTPLUG_H

/* Between these, kpmc follows CPU hotplug and suspend. */
int kpmc_hotplug_init(void);
void kpmc_hotplug_exit(void);

#endif
