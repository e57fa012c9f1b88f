/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a region is measured.
 */
#ifndef _KPMC_RECORD_OPTIONS_H
#define _KPMC_RECORD_OPTIONS_H

#include <kpmc/impl.h>

#define KPMC_MAX_SAMPLE 1000000

struct kpmc_site;

/*
 * Chooses the calls of one region that are measured. Its functions run in any context,
 * with preemption off and outside the span's readings. Their cost is calibrated, so
 * each must take equally long whatever it finds.
 */
struct kpmc_filter {
	/*
	 * Sees every begin, also while the records are stopped. Without a @span, as for a
	 * latency, it only answers.
	 */
	bool (*passes)(const struct kpmc_filter *filter, const struct kpmc_span *span);
	/* If set, sees every end, measured or not, even of spans that began under another. */
	void (*ended)(const struct kpmc_filter *filter, const struct kpmc_span *span);
	/* For calibration: a filter that costs the same, passes all and changes nothing. */
	const struct kpmc_filter *stand_in;
};

/* These apply to a region with all its instances and stages. */
struct kpmc_options {
	unsigned int sample;		/* measure one call in this many */
	bool clean;			/* drop spans that an interrupt hit */
	bool follow;			/* keep spans whose task left the CPU */
	s64 tail;			/* trace spans whose first event exceeds this; 0: none */
	const struct kpmc_filter *filter;
	const struct kpmc_site *site;	/* what opens and closes its spans */
};

#endif
