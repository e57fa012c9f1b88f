/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sites of the macros in <kpmc/kpmc.h>.
 */
#ifndef _KPMC_CALIBRATE_EXPERIMENTS_H
#define _KPMC_CALIBRATE_EXPERIMENTS_H

#include "core/calibrate/calibrate.h"

extern const struct kpmc_site kpmc_span_site;
extern const struct kpmc_site kpmc_latency_site;

/* The options with which a driver's region starts. */
extern const struct kpmc_options kpmc_default_options;

#endif
