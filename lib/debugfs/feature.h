/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What one part of kpmc shows to the user. main.c has the list.
 */
#ifndef _KPMC_DEBUGFS_FEATURE_H
#define _KPMC_DEBUGFS_FEATURE_H

#include <linux/seq_file.h>

#include "debugfs/command.h"
#include "debugfs/json.h"

/* A read-only file in debugfs. @show runs with no lock held, and may run again for one read. */
struct kpmc_file {
	const char *name;
	int (*show)(struct seq_file *m);
};

/* Any member may be NULL. The arrays end with an empty entry. */
struct kpmc_feature {
	const struct kpmc_command *commands;
	const struct kpmc_file *files;
	/* Adds its keys to the snapshot, under kpmc_mutex. */
	int (*snapshot)(struct kpmc_json *json);
};

/* Ends with NULL. */
extern const struct kpmc_feature * const kpmc_features[];

extern const struct kpmc_feature kpmc_counters_feature;
extern const struct kpmc_feature kpmc_regions_feature;
extern const struct kpmc_feature kpmc_control_feature;
extern const struct kpmc_feature kpmc_snapshot_feature;
extern const struct kpmc_feature kpmc_tasks_feature;
extern const struct kpmc_feature kpmc_guest_feature;
extern const struct kpmc_feature kpmc_probe_feature;
extern const struct kpmc_feature kpmc_bench_feature;

#define kpmc_for_each_feature(feature) for ((feature) = kpmc_features; *(feature); (feature)++)

#endif
