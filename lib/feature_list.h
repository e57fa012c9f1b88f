/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_FEATURE_LIST_H
#define _KPMC_FEATURE_LIST_H

#include "debugfs/feature.h"

/* Ends with NULL. */
extern const struct kpmc_feature * const kpmc_built_features[];

#endif
