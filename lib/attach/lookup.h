/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _KPMC_ATTACH_LOOKUP_H
#define _KPMC_ATTACH_LOOKUP_H

#include "attach/probe.h"

/* Call for each probe that the kernel has registered, in that order, or has unregistered. */
void kpmc_lookup_add(struct kpmc_probe *probe);
void kpmc_lookup_remove(struct kpmc_probe *probe);

/* How many of kpmc's other probes the kernel passes on its way to @probe, at each hit. */
unsigned int kpmc_lookup_hops(const struct kpmc_probe *probe);

/* For calibration: search as the kernel does. The second makes KPMC_LOOKUP_FAR more hops. */
#define KPMC_LOOKUP_FAR		4
void kpmc_lookup_near(void);
void kpmc_lookup_far(void);

#endif
