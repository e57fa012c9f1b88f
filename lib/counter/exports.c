// SPDX-License-Identifier: GPL-2.0
/*
 * What the counter feature exports. As in core/exports.c, no private header is
 * included, so that no private structure is part of a symbol's version.
 */
#include <kpmc/overflow.h>
#include <linux/export.h>

EXPORT_SYMBOL_GPL(kpmc_counter_open);
EXPORT_SYMBOL_GPL(kpmc_counter_open_task);
EXPORT_SYMBOL_GPL(kpmc_counter_read_sleeping);
EXPORT_SYMBOL_GPL(kpmc_counter_read_atomic);
EXPORT_SYMBOL_GPL(kpmc_counter_close);
EXPORT_SYMBOL_GPL(kpmc_overflow_open);
EXPORT_SYMBOL_GPL(kpmc_overflow_open_task);
EXPORT_SYMBOL_GPL(kpmc_overflow_throttles);
