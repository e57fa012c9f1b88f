/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_PLAIN_PLAIN_H
#define _KPMC_PLAIN_PLAIN_H

int kpmc_plain_init(void);
void kpmc_plain_exit(void);

#endif
