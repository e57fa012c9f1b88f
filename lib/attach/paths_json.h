/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The paths in the snapshot. All under kpmc_mutex.
 */
#ifndef _KPMC_ATTACH_PATHS_JSON_H
#define _KPMC_ATTACH_PATHS_JSON_H

#include "attach/paths.h"
#include "core/region/tally.h"
#include "debugfs/writers.h"

/* Add the shape of the whole tree. */
void kpmc_paths_json_tree(struct kpmc_json *json);

/* Add a function's keys beside the figures of its row's @tally, or beside those of one @event. */
void kpmc_paths_json_row(struct kpmc_json *json, const struct kpmc_paths *paths,
			 const struct kpmc_tally *tally);
void kpmc_paths_json_event(struct kpmc_json *json, const struct kpmc_paths *paths,
			   const struct kpmc_tally *tally, unsigned int event);

#endif
