/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_ATTACH_DRY_RUN_H
#define _KPMC_ATTACH_DRY_RUN_H

#include "attach/attachment.h"

/* The first handler of each attachment's probe. It counts hits, and measures nothing. */
int kpmc_dry_run_entered(struct kprobe *kprobe, struct pt_regs *regs);

/* Refuse those that kpmc itself runs into. All are armed, and have their references. */
void kpmc_dry_run(struct list_head *batch);

#endif
