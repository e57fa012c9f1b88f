/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_EVENTS_NAMES_H
#define _KPMC_EVENTS_NAMES_H

#include "events/events.h"

/* Set @event's type and config from a generic name, in any case. */
int kpmc_names_parse(struct kpmc_event *event, const char *name, struct kpmc_error *error);

#endif
