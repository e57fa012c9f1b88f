/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reference probes, which calibrate each type of probe.
 */
#ifndef _KPMC_ATTACH_REFERENCE_H
#define _KPMC_ATTACH_REFERENCE_H

#include "attach/probe.h"

struct kpmc_reference;
struct kpmc_site;

/*
 * The caller serializes these two, and holds the shared counters for the first. That
 * returns an ERR_PTR() on failure. From then on @probe uses the reference's costs, so
 * unregister it before the second.
 */
struct kpmc_reference *kpmc_reference_get_for(struct kpmc_probe *probe);
void kpmc_reference_put(struct kpmc_reference *reference);

/* The site of all probes of the reference's type, and whether @site is such a one. */
const struct kpmc_site *kpmc_reference_site(const struct kpmc_reference *reference);
bool kpmc_reference_is_site(const struct kpmc_site *site);

/* The rest needs kpmc_mutex. */

/*
 * Update the probes' costs on @cpus, whose counters have started. A probe may run inside
 * any span, so it needs its costs even while its own region is disabled.
 */
void kpmc_reference_calibrate(const struct cpumask *cpus);

/* Make a call through each reference, with a span that is not recorded. */
void kpmc_reference_call_all(void);

#endif
