/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_GATE_H
#define KPMC_GATE_H

#include "stats/compare.h"

/* The exit status. Any error is GATE_INVALID, so that a script cannot take it for a verdict. */
enum gate_status { GATE_PASS, GATE_REGRESSION, GATE_INCONCLUSIVE, GATE_INVALID };

struct gate {
	enum gate_status status;
	char *reason;		/* allocated; NULL for a pass or a regression */
	const char *advice;	/* NULL for a pass */
};

struct gate gate_decide(const struct comparisons *all, bool unlike);
const char *gate_name(const struct gate *gate);

#endif
