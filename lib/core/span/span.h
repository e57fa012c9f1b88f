/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Drivers call span.c through the macros of <kpmc/kpmc.h>. This is what else it offers.
 */
#ifndef _KPMC_SPAN_SPAN_H
#define _KPMC_SPAN_SPAN_H

#include "core/record/record.h"

/*
 * Fire the tracepoint kpmc_tail if a call that @record has just added is above its
 * threshold. Values below 0 in @net are set to 0. Needs preemption off.
 */
void kpmc_span_trace_tail(const struct kpmc_record *record, unsigned long ops, s64 *net);

#endif
