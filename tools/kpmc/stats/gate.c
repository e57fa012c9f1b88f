// SPDX-License-Identifier: GPL-2.0
/* From the verdicts on all rows to one exit status. */
#include <stdlib.h>

#include "stats/gate.h"
#include "stats/verdict.h"

const char *gate_name(const struct gate *gate)
{
	static const char * const names[] = { "pass", "regression", "inconclusive", "invalid" };

	return names[gate->status];
}

/* Keep the worst outcome so far, and the first reason that was given for it. */
static void raise_to(struct gate *gate, struct gate other)
{
	static const int gravity[] = {
		[GATE_INCONCLUSIVE] = 1, [GATE_REGRESSION] = 2, [GATE_INVALID] = 3,
	};

	if (gravity[other.status] <= gravity[gate->status]) {
		free(other.reason);
		return;
	}
	free(gate->reason);
	*gate = other;
}

static struct gate gate_of_row(const struct comparison *c)
{
	if (c->verdict == VERDICT_SLOWER)
		return (struct gate){ GATE_REGRESSION, NULL, verdict_advice(c) };
	if (c->within_margin)
		return (struct gate){ GATE_PASS };
	return (struct gate){
		c->verdict == VERDICT_UNMEASURED ? GATE_INVALID : GATE_INCONCLUSIVE,
		xasprintf("%s, %s: %s", c->name, c->event, reasons[c->reason].remark),
		verdict_advice(c),
	};
}

struct gate gate_decide(const struct comparisons *all, bool unlike)
{
	struct gate gate = { GATE_PASS };
	bool compared = false;

	if (unlike)
		return (struct gate){
			GATE_INVALID, xstrdup("the files were not measured alike; see --force"),
			"measure all on one machine with the same settings, or give --force",
		};
	for (struct comparison *c = all->list; c != list_end(all); c++) {
		/* Work that only moves between a function and its callees is no regression. */
		if (c->verdict == VERDICT_ADDED || c->is_self)
			continue;
		compared = true;
		raise_to(&gate, gate_of_row(c));
	}
	if (compared)
		return gate;
	return (struct gate){
		GATE_INVALID, xstrdup("the files have nothing in common"),
		"see with 'kpmc report' what each file holds, and measure the same code in both",
	};
}
