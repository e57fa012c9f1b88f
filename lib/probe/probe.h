/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_PROBE_PROBE_H
#define _KPMC_PROBE_PROBE_H

int kpmc_probe_init(void);
void kpmc_probe_exit(void);

#endif
