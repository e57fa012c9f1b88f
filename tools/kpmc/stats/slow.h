/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_SLOW_H
#define KPMC_SLOW_H

#include "model/profile.h"

#define MAX_SLEEPERS	8

enum slow_cause {
	SLOW_ORDINARY,		/* it does not stand out */
	SLOW_TOO_FEW,		/* the row has no typical call */
	SLOW_WAITED,
	SLOW_IPC,		/* the usual instructions took more cycles */
	SLOW_OPERATIONS,	/* it did more of them */
	SLOW_PART,		/* a stage or an inner call grew */
	SLOW_INTERRUPTED,
	SLOW_ELSEWHERE,
};

/* A stage, region or function inside a call. */
struct slow_part {
	const char *name;
	s64 calls;
	double cost;
	double typical;		/* in a typical call of the outer row, or NAN */
};

/* How a kept call differs from the typical call of its row. */
struct slow_finding {
	enum slow_cause cause;
	bool interrupted;
	const char *callee, *stage;	/* the innermost with most of the growth, or NULL */
	const char *waited_in;		/* the stage with most of the wait, or NULL */
	const char *sleepers[MAX_SLEEPERS];	/* the callees with it, the outermost first */
	size_t nr_sleepers;
	struct slow_part *grown;	/* the parts that grew notably, the outermost first */
	size_t nr_grown;
};

double slow_typical(const struct row *r, int event);
double slow_typical_wait(const struct row *r);
double slow_excess(const struct profile *p, const struct row *r, size_t event, json_t *call);
const struct row *slow_part_row(const struct profile *p, const struct row *r, json_t *item);
bool slow_accounts_for(const struct profile *p, const struct row *r, size_t event, json_t *call,
		       json_t *outer, json_t *item);
struct slow_finding slow_judge(const struct profile *p, const struct row *r, size_t event,
			       json_t *call);

#endif
