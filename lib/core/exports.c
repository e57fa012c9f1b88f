// SPDX-License-Identifier: GPL-2.0
/*
 * What the core exports. A symbol's version covers each structure that the
 * exporting file can see, so this one includes no private header. A private copy
 * is built without it.
 */
#include <kpmc/kpmc.h>
#include <kpmc/trace.h>
#include <linux/module.h>

EXPORT_SYMBOL_GPL(__kpmc_begin);
EXPORT_SYMBOL_GPL(__kpmc_end);
EXPORT_SYMBOL_GPL(__kpmc_lap);
EXPORT_SYMBOL_GPL(__kpmc_cancel);
EXPORT_SYMBOL_GPL(__kpmc_add_bytes);
EXPORT_SYMBOL_GPL(__kpmc_stamp);
EXPORT_SYMBOL_GPL(__kpmc_elapsed);
EXPORT_SYMBOL_GPL(__kpmc_instance_add);
EXPORT_SYMBOL_GPL(__kpmc_instance_remove);
EXPORT_SYMBOL_GPL(__kpmc_read_relaxed);
EXPORT_SYMBOL_GPL(kpmc_span_value);
EXPORT_SYMBOL_GPL(kpmc_summarize);
EXPORT_SYMBOL_GPL(__kpmc_region_ops);
EXPORT_TRACEPOINT_SYMBOL_GPL(kpmc_tail);
