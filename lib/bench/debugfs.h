/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_BENCH_DEBUGFS_H
#define _KPMC_BENCH_DEBUGFS_H

#include "debugfs/json.h"

int kpmc_show_benchmarks(struct seq_file *m);
int kpmc_snapshot_benchmarks(struct kpmc_json *json);

#endif
