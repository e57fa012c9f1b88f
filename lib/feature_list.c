// SPDX-License-Identifier: GPL-2.0
/*
 * The features of this build. No other code of the core names one.
 */
#include "feature_list.h"

const struct kpmc_feature * const kpmc_built_features[] = {
	&kpmc_settings_feature,
	&kpmc_status_feature,
	&kpmc_regions_feature,
	&kpmc_slowest_feature,
	&kpmc_session_feature,
	&kpmc_control_feature,
	&kpmc_snapshot_feature,
#ifdef KPMC_WITH_counter
	&kpmc_counter_feature,
#endif
#ifdef KPMC_WITH_tasks
	&kpmc_tasks_feature,
#endif
#ifdef KPMC_WITH_guest
	&kpmc_guest_feature,
#endif
/* Before any that has regions of its own, so that those are gone when it exits. */
#ifdef KPMC_WITH_filter
	&kpmc_filter_feature,
#endif
#ifdef KPMC_WITH_attach
	&kpmc_attach_feature,
#endif
#ifdef KPMC_WITH_bench
	&kpmc_bench_feature,
#endif
#ifdef KPMC_WITH_selftest
	&kpmc_selftest_feature,
#endif
	NULL
};
