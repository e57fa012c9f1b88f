/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_VERDICT_H
#define KPMC_VERDICT_H

#include "stats/comparison.h"

/* The exit status. Any error is GATE_INVALID, so that a script cannot take it for a verdict. */
enum gate_status { GATE_PASS, GATE_REGRESSION, GATE_INCONCLUSIVE, GATE_INVALID };

struct gate {
	enum gate_status status;
	enum reason reason;
	const struct comparison *row;	/* the first that has this status, or NULL */
};

void verdict_decide(struct comparisons *all);
bool verdict_needs_runs(const struct comparisons *all, const struct comparison *c);
struct gate verdict_gate(const struct comparisons *all, bool unlike);

#endif
