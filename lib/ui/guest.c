// SPDX-License-Identifier: GPL-2.0
#include "ui/feature.h"

const struct kpmc_feature kpmc_guest_feature = {};
