/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_VIEW_H
#define KPMC_VIEW_H

#include "format/table.h"
#include "model/tree.h"

struct why;

/* What to show of a profile. */
struct view {
	const struct profile *profile;
	struct tree tree;	/* of its calls, or empty */
	const struct why *why;	/* its slow calls, or NULL */
	size_t event;		/* whose percentiles the table of regions has */
	const char *only_event;	/* the one event to draw, or NULL for all */
	bool no_plots;
	bool all_plots;		/* however many rows there are */
	double min_share;	/* in percent: smaller branches are folded. NAN for the default */
	size_t max_depth;	/* the levels of the tree to show, or 0 for all */
	size_t max_functions;	/* in the table of regions, or 0 for all */
	bool rates;		/* per second, not totals */
};

/* Each fills an empty table, and gives it no lines if the profile has nothing of the kind. */
void view_regions(struct table *t, const struct view *v);
void view_latencies(struct table *t, const struct view *v);
void view_tasks(struct table *t, const struct view *v);
void view_vm(struct table *t, const struct view *v);
void view_benches(struct table *t, const struct view *v);
void view_histogram(struct table *t, const struct measure *m, size_t lines);

bool view_draws(const struct view *v, const struct row *r, size_t event);
const char *view_unit(const char *event);
char *view_machine(const struct profile *p);
char *view_summary(const struct profile *p);

#endif
