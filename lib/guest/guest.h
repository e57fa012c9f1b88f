/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_GUEST_GUEST_H
#define _KPMC_GUEST_GUEST_H

#include <kpmc/guest.h>

#include "core/events/events.h"

/* kpmc_guest_open(), with the cause of a failure for the caller instead of the log. */
struct kpmc_guest *kpmc_guest_create(const char *events, pid_t pid, struct kpmc_error *error);

const struct kpmc_events *kpmc_guest_events(const struct kpmc_guest *guest);

#endif
