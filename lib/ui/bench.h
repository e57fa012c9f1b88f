/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_UI_BENCH_H
#define _KPMC_UI_BENCH_H

#include "ui/json.h"

int kpmc_show_benchmarks(struct seq_file *m);
int kpmc_snapshot_benchmarks(struct kpmc_json *json);

#endif
