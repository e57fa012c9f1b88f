/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a region is measured, and the hooks through which a feature can change that.
 */
#ifndef _KPMC_REGIONS_OPTIONS_H
#define _KPMC_REGIONS_OPTIONS_H

#include <kpmc/impl.h>

#define KPMC_MAX_SAMPLE 1000000

struct kpmc_json;
struct kpmc_row;
struct kpmc_tally;

/* Readings that belong to the current task, so that a span may sleep and migrate. */
struct kpmc_source {
	/* Like kpmc_set_read() for the shared list, with the task's share of kpmc_overhead. */
	bool (*read)(u64 *totals, u64 *overhead);
	/* Two readings may be subtracted if this is the same before and after both. */
	u64 (*token)(void);
};

/* Something other than the macros that opens and closes spans, with a floor of its own. */
struct kpmc_site {
	/* With interrupts off: make one empty span on @slot, or do the same without if NULL. */
	void (*run_empty)(const struct kpmc_site *site, struct __kpmc_slot __percpu *slot);
	/* Add to the records the drops that only the site knows of. */
	void (*collect)(const struct kpmc_site *site);
	/* The row gets a new epoch. Its records are stopped, and a grace period has passed. */
	void (*restart)(const struct kpmc_row *row);
	/* Add keys beside the figures of @tally in the snapshot, and beside those of one event. */
	void (*json_row)(struct kpmc_json *json, const struct kpmc_row *row,
			 const struct kpmc_tally *tally);
	void (*json_event)(struct kpmc_json *json, const struct kpmc_row *row,
			   const struct kpmc_tally *tally, unsigned int event);
	struct kpmc_calibrations *calibrations;		/* zeroed at first */
};

/* How a region, with all its instances and stages, is measured. */
struct kpmc_options {
	unsigned int sample;		/* one call in this many */
	bool clean;			/* drop spans that an interrupt hit */
	u64 tail;			/* trace spans whose first event exceeds this; 0: none */
	const struct kpmc_source *source;
	const struct kpmc_site *site;
};

/* Call under kpmc_mutex before a region's records are read or stopped. */
static inline void kpmc_options_collect(const struct kpmc_options *options)
{
	if (options->site)
		options->site->collect(options->site);
}

#endif
