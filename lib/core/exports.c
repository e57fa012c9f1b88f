// SPDX-License-Identifier: GPL-2.0
/*
 * What the core exports. A symbol's version covers each structure that the
 * exporting file can see, so this one includes no private header. A private copy
 * is built without it.
 */
#include <kpmc/kpmc.h>
#include <linux/module.h>
#include <linux/perf_event.h>

#include "core/compat.h"

EXPORT_SYMBOL_GPL(__kpmc_begin);
EXPORT_SYMBOL_GPL(__kpmc_end);
EXPORT_SYMBOL_GPL(__kpmc_lap);
EXPORT_SYMBOL_GPL(__kpmc_add_bytes);
EXPORT_SYMBOL_GPL(__kpmc_stamp);
EXPORT_SYMBOL_GPL(__kpmc_elapsed);
EXPORT_SYMBOL_GPL(__kpmc_instance_add);
EXPORT_SYMBOL_GPL(__kpmc_instance_remove);
EXPORT_SYMBOL_GPL(__kpmc_read_relaxed);
EXPORT_SYMBOL_GPL(kpmc_span_value);
EXPORT_SYMBOL_GPL(kpmc_summarize);

/*
 * With symbol versions, the kernel refuses a driver of the first release before
 * kpmc can see it. That driver does not import this namespace, so the kernel
 * prints the name, which says what to do. It checks the symbol's version first, so
 * that must stay the first release's. The version depends on which of the kernel's
 * structures the headers above define: add none, and remove none.
 */
KPMC_EXPORT_SYMBOL_NS(__kpmc_region_ops, __KPMC_NAMESPACE);

#include <kpmc/trace.h>

EXPORT_TRACEPOINT_SYMBOL_GPL(kpmc_tail);
