// SPDX-License-Identifier: GPL-2.0
#include "attach/kinds.h"

KPMC_DEFINE_C_KIND(usual);

const struct kpmc_kind *kpmc_kind_of(const struct kprobe *kprobe, u8 arming)
{
	return &usual_kind;
}
