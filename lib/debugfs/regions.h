/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_DEBUGFS_REGIONS_H
#define _KPMC_DEBUGFS_REGIONS_H

#include "core/regions/region.h"
#include "debugfs/json.h"

/* These two take kpmc_mutex. */
int kpmc_show_table(struct seq_file *m);
int kpmc_show_histograms(struct seq_file *m, const struct kpmc_row *row);

int kpmc_snapshot_regions(struct kpmc_json *json);

#endif
