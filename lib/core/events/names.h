/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_EVENTS_NAMES_H
#define _KPMC_EVENTS_NAMES_H

#include "core/events/events.h"

/* If @name is a generic event in any case, set @event's type and config, and mend the case. */
bool kpmc_names_parse(struct kpmc_event *event, char *name);

/* Fail, and suggest a name that exists. */
int kpmc_names_refuse(const char *name, struct kpmc_error *error);

#endif
