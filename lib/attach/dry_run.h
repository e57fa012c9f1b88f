/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_ATTACH_DRY_RUN_H
#define _KPMC_ATTACH_DRY_RUN_H

#include "attach/attachment.h"

/* Have a probe that is prepared count its hits for the dry run, and measure nothing. */
void kpmc_dry_run_enter(struct kpmc_attachment *a);

/* Refuse those that kpmc itself runs into. All are armed, and have their references. */
void kpmc_dry_run(struct list_head *batch);

#endif
