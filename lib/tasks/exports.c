// SPDX-License-Identifier: GPL-2.0
/*
 * What tasks export. As in core/exports.c, no private structure may be visible
 * here, or a change to it could change the symbols' versions.
 */
#include <kpmc/trace.h>
#include <linux/module.h>

EXPORT_TRACEPOINT_SYMBOL_GPL(kpmc_switch);
