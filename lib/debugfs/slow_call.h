/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writing out a kept call, with names in place of its addresses. All under kpmc_mutex.
 */
#ifndef _KPMC_DEBUGFS_SLOW_CALL_H
#define _KPMC_DEBUGFS_SLOW_CALL_H

#include "core/region/region.h"
#include "core/span/slow.h"
#include "debugfs/writers.h"

/* Add the keys of @call to an open object. Only a session gets the halves of hashed values. */
void kpmc_slow_call_json(struct kpmc_json *json, const struct kpmc_row *row,
			 const struct kpmc_slow_call *call, bool for_session);

/* The same for people. */
void kpmc_slow_call_show(struct kpmc_text *text, const struct kpmc_row *row,
			 const struct kpmc_slow_call *call);

/* Forget the names that were looked up. Do that before a module or a row goes. */
void kpmc_slow_call_forget_names(void);

#endif
