// SPDX-License-Identifier: GPL-2.0
/*
 * What the guest feature exports. As in core/exports.c, no private header is
 * included, so that no private structure is part of a symbol's version.
 */
#include <kpmc/guest.h>
#include <linux/export.h>

EXPORT_SYMBOL_GPL(kpmc_guest_open);
EXPORT_SYMBOL_GPL(kpmc_guest_read);
EXPORT_SYMBOL_GPL(kpmc_guest_close);
