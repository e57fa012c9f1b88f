/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_VERDICTS_H
#define KPMC_VERDICTS_H

#include <stdio.h>

#include "stats/compare.h"

void verdicts_print(FILE *out, const struct comparisons *all, const char *advice);
void verdicts_print_variants(FILE *out, const struct profile *p, double margin);
json_t *verdicts_json(const struct comparisons *all);

#endif
