/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the ways to open a counter of one's own have in common.
 */
#ifndef _KPMC_COUNTER_PLAIN_H
#define _KPMC_COUNTER_PLAIN_H

#include "core/events/events.h"

/* Parse a caller's list, and identify the online CPUs. Takes the hotplug lock. */
int kpmc_counter_parse(struct kpmc_events *events, const char *text, struct kpmc_error *error);

/* Tell the log why a counter was not opened, and return @code as a pointer. */
void *kpmc_counter_refuse(int code, const struct kpmc_error *error);

#endif
