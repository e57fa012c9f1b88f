/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The steps of opening a counter that the guest feature shares.
 */
#ifndef _KPMC_COUNTER_COUNTER_H
#define _KPMC_COUNTER_COUNTER_H

struct kpmc_error;
struct kpmc_events;

/* Parse a caller's list, and check it against the online CPUs. Takes kpmc_lock(). */
int kpmc_counter_parse(struct kpmc_events *events, const char *text, struct kpmc_error *error);

/* Log why a counter was not opened, and return @code as an ERR_PTR(). */
void *kpmc_counter_refuse(int code, const struct kpmc_error *error);

#endif
