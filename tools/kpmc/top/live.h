/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_LIVE_H
#define KPMC_LIVE_H

#include "format/view.h"

/* What the kernel measured in the latest interval, as a sorted table. */
struct live {
	const char *glob;
	const char *event;		/* whose percentiles to show, or NULL for the first */
	const char *sort_title;		/* the column to sort by, until the user picks one */
	s64 delay_ns;
	int width;			/* that the table must fit, or 0 */
	size_t hidden;			/* columns that did not fit */
	size_t sort;			/* the column; past the last means the kernel's order */
	bool reverse, tasks;
	bool latencies;			/* the table is that of the latency regions */
	struct profile *last, *interval;
	struct view view;
	struct table table;
};

void live_start(struct live *l);
void live_advance(struct live *l);
void live_tabulate(struct live *l);
json_t *live_warnings(const struct live *l, size_t max_rows);
void live_free(struct live *l);

void screen_run(struct live *l, s64 updates);

#endif
