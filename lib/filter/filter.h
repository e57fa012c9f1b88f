/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the files of filter share. filter.c has the overview.
 */
#ifndef _KPMC_FILTER_H
#define _KPMC_FILTER_H

#include <linux/cpumask.h>

#include "core/regions/record.h"
#include "core/regions/region.h"
#include "filter/watch.h"

/* The conditions that a call must meet. One that is NULL always holds. */
struct kpmc_filter {
	struct pid *process;
	pid_t number;			/* of @process, as the user wrote it */
	struct cpumask *cpus;
	struct kpmc_watch *inside;
};

/* What a gate adds to a call's cost, packed as in overhead.h. The index: whether it is measured. */
struct kpmc_gate_costs {
	u64 begin[2][KPMC_OVERHEAD_WORDS];
	u64 end[2][KPMC_OVERHEAD_WORDS];
};

struct kpmc_gate_cpu {
	bool wanted;			/* by the filter */
	bool uncalibrated;
	unsigned int skip;		/* calls to let pass before the next sample */
	struct kpmc_gate_costs costs;
};

/* The gate of a region that has a filter, is named by one, or both. It is replaced, not changed. */
struct kpmc_filter_gate {
	struct kpmc_gate gate;
	struct kpmc_filter filter;
	struct kpmc_watch *watch;	/* of this region */
	struct kpmc_gate_cpu __percpu *cpus;
	u32 trap;			/* what a probe's exception adds to preempt_count() */
};

#define kpmc_filter_gate_of(pointer) container_of(pointer, struct kpmc_filter_gate, gate)

static inline bool kpmc_filter_is_empty(const struct kpmc_filter *filter)
{
	return !filter->process && !filter->cpus && !filter->inside;
}

/* filter.c */

/* Under kpmc_mutex: a region's filter, perhaps empty; its watch or NULL; and the reverse. */
const struct kpmc_filter *kpmc_filter_of(const struct kpmc_region *region);
struct kpmc_watch *kpmc_watch_of(const struct kpmc_region *region);
struct kpmc_region *kpmc_watch_region(const struct kpmc_watch *watch);

/*
 * Give each match of @glob a copy of @filter, whose own @inside is NULL. @outer names
 * the region for that, or is NULL. Applies to every match or, failing, to none.
 */
int kpmc_filter_set(const char *glob, const struct kpmc_filter *filter, const char *outer,
		    struct kpmc_error *error);

int kpmc_filter_init(void);
void kpmc_filter_exit(void);

/* command.c */

void kpmc_filter_json(const struct kpmc_gate *gate, struct kpmc_json *json);
void kpmc_filter_show(const struct kpmc_gate *gate, struct kpmc_text *text);

/* gate.c */

unsigned int kpmc_gate_begin(const struct kpmc_gate *gate, const struct kpmc_span *span,
			     struct kpmc_record *record);
void kpmc_gate_end(const struct kpmc_gate *gate, const struct kpmc_span *span);

/* cost.c. The first two need kpmc_lock(). */

void kpmc_gate_calibrate(struct kpmc_gate *gate, const struct kpmc_options *options,
			 unsigned int cpu);
/* What the exception in which @site begins a span adds to preempt_count(). */
u32 kpmc_gate_find_trap(const struct kpmc_site *site);

int kpmc_gate_costs_init(void);
void kpmc_gate_costs_exit(void);

#endif
