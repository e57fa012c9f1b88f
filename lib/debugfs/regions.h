/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_DEBUGFS_REGIONS_H
#define _KPMC_DEBUGFS_REGIONS_H

#include "core/region/region.h"
#include "debugfs/writers.h"

/* The text of @row's file. Needs kpmc_mutex. */
int kpmc_histograms_show(struct kpmc_text *text, const struct kpmc_row *row);

#endif
