/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_MODULES_H
#define _KPMC_MODULES_H

/* Between these, the features hear of each module, and of the one that kpmc is in. */
int kpmc_modules_init(void);
void kpmc_modules_exit(void);

#endif
