/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_VERDICTS_H
#define KPMC_VERDICTS_H

#include <stdio.h>

#include "stats/verdict.h"

/* All that "diff" has to say. Only @all, which has at least one comparison, is needed. */
struct verdicts {
	struct comparisons all;
	struct gate gate;
	json_t *warnings, *notes;	/* arrays of strings that precede the table, or NULL */
	bool by_run;
};

void verdicts_print(FILE *out, const struct verdicts *v);
void verdicts_print_markdown(FILE *out, const struct verdicts *v);
void verdicts_print_json(FILE *out, const struct verdicts *v);
void verdicts_print_variants(FILE *out, const struct profile *p, double margin);

#endif
