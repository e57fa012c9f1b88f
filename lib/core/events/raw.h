/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_EVENTS_RAW_H
#define _KPMC_EVENTS_RAW_H

#include "core/events/events.h"

/* "r412e". Returns false if @text is not of that form. */
bool kpmc_raw_parse_hex(struct kpmc_event *event, const char *text);

/*
 * The two halves of "cpu/event=0x2e,umask=0x41/" or of "cpu_atom/cycles/".
 * Consumes @terms; errors quote @spec.
 */
int kpmc_raw_parse_terms(struct kpmc_event *event, const char *pmu, char *terms,
			 enum kpmc_vendor vendor, const char *spec, struct kpmc_error *error);

#endif
