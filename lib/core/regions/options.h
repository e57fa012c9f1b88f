/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a region is measured, and the hooks through which a feature can change that.
 */
#ifndef _KPMC_REGIONS_OPTIONS_H
#define _KPMC_REGIONS_OPTIONS_H

#include <kpmc/impl.h>

#define KPMC_MAX_SAMPLE 1000000

struct kpmc_json;
struct kpmc_options;
struct kpmc_row;
struct kpmc_tally;
struct kpmc_text;

/* Readings that belong to the current task, so that a span may sleep and migrate. */
struct kpmc_source {
	/* Like kpmc_set_read() for the shared list, with the task's share of kpmc_overhead. */
	bool (*read)(u64 *totals, u64 *overhead);
	/* Two readings may be subtracted if this is the same before and after both. */
	u64 (*token)(void);
};

/* Something other than the macros that opens and closes spans, with a floor of its own. */
struct kpmc_site {
	/* Add to the records the drops that only the site knows of. */
	void (*collect)(const struct kpmc_site *site);
	/* The row gets a new epoch. Its records are stopped, and a grace period has passed. */
	void (*restart)(const struct kpmc_row *row);
	/* Add keys beside the figures of @tally in the snapshot, and beside those of one event. */
	void (*json_row)(struct kpmc_json *json, const struct kpmc_row *row,
			 const struct kpmc_tally *tally);
	void (*json_event)(struct kpmc_json *json, const struct kpmc_row *row,
			   const struct kpmc_tally *tally, unsigned int event);
	struct kpmc_calibrations *calibrations;		/* those of a kpmc_calibrator */
};

/* What a gate says of a call: either of these, both, or neither. */
#define KPMC_GATE_MEASURE	BIT(0)
#define KPMC_GATE_WATCH		BIT(1)	/* tell the gate of its end, measured or not */

/* Sees every begin of one region and chooses the calls to measure, so it does the sampling too. */
struct kpmc_gate {
	/*
	 * These run with preemption off and outside the span's readings, also while the
	 * records are stopped. A latency region has no @span. @end may be told of a span
	 * that began under an earlier gate.
	 */
	unsigned int (*begin)(const struct kpmc_gate *gate, const struct kpmc_span *span,
			      struct kpmc_record *record);
	void (*end)(const struct kpmc_gate *gate, const struct kpmc_span *span);

	/* Under kpmc_lock(): records are about to start on @cpu. @options lack the gate. */
	void (*calibrate)(struct kpmc_gate *gate, const struct kpmc_options *options,
			  unsigned int cpu);
	/* Under kpmc_mutex: add to a row of the snapshot, and to its line in the table. */
	void (*json)(const struct kpmc_gate *gate, struct kpmc_json *json);
	void (*show)(const struct kpmc_gate *gate, struct kpmc_text *text);
};

/* How a region, with all its instances and stages, is measured. */
struct kpmc_options {
	unsigned int sample;		/* one call in this many */
	bool clean;			/* drop spans that an interrupt hit */
	u64 tail;			/* trace spans whose first event exceeds this; 0: none */
	const struct kpmc_source *source;
	const struct kpmc_site *site;
	struct kpmc_gate *gate;
};

/* Call under kpmc_mutex before a region's records are read or stopped. */
static inline void kpmc_options_collect(const struct kpmc_options *options)
{
	if (options->site)
		options->site->collect(options->site);
}

#endif
