/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The spans that calibration measures.
 */
#ifndef _KPMC_REGIONS_EXPERIMENTS_H
#define _KPMC_REGIONS_EXPERIMENTS_H

#include "core/regions/record.h"

/* Each that ends in _ON is followed by the same on a disabled region. */
enum kpmc_experiment {
	EMPTY, SHORT, LONG, STAGES, NOTHING,
	BEGIN_ON, BEGIN_OFF, PAIR_ON, PAIR_OFF, ONE_LAP_ON, ONE_LAP_OFF, TWO_LAPS_ON, TWO_LAPS_OFF,
	WITH_CHOICE, WITH_BYTES,
	NR_EXPERIMENTS
};

/* The units of work in LONG. SHORT has one. */
#define LONG_UNITS 4

/* Make the experiments' spans use @record, on any CPU. */
void kpmc_experiments_init(struct kpmc_record *record);

/*
 * Run an experiment once, with interrupts off, and set @values to what it read.
 * If the record has a site, @experiment is the number of one of that site's trials.
 * Returns false if one of its spans was dropped. @batch counts its batches so far.
 */
bool kpmc_experiment_run(unsigned int experiment, unsigned int batch, s64 *values);

#endif
