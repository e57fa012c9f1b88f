/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_ATTACH_REGISTER_H
#define _KPMC_ATTACH_REGISTER_H

#include "attach/probe.h"

/*
 * These sleep, and take the CPU hotplug lock. The caller serializes them. @probe must be
 * zeroed, except for its function, and for its kprobe's handler and address or symbol.
 */
int kpmc_probe_register(struct kpmc_probe *probe);
void kpmc_probe_unregister(struct kpmc_probe *probe);

/*
 * The same in steps, so that many probes share each wait. A probe that has been
 * prepared must be unregistered. All of a batch have the same @since, in jiffies.
 * Preparing returns -EBUSY if the probe needs ftrace, and that is switched off.
 */
int kpmc_probe_prepare(struct kpmc_probe *probe);
int kpmc_probe_arm(struct kpmc_probe *probe);
void kpmc_probe_settle(struct kpmc_probe *probe, unsigned long since);

#define KPMC_PROBES_AT_ONCE	64
void kpmc_probes_unregister(struct kpmc_probe **probes, unsigned int nr);

/* False while kprobes are disarmed. */
bool kpmc_probe_is_armed(const struct kpmc_probe *probe);

#endif
