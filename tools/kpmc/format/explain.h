/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_EXPLAIN_H
#define KPMC_EXPLAIN_H

#include "format/text.h"
#include "stats/verdict.h"

const char *explain_remark(const struct comparison *c);
char *explain_next(const struct comparisons *all, const struct comparison *c);
char *explain_gate(const struct gate *gate);
char *explain_gate_next(const struct comparisons *all, const struct gate *gate);

double explain_cost(double value);
double explain_percent(const struct estimate *e, double difference);
struct figure explain_change(const struct estimate *e, double difference);

/* Lines are a JSON array of strings. */
void explain_warnings(json_t *lines, const struct comparisons *all);
json_t *explain_row(const struct comparison *c);
json_t *explain_rows(const struct comparisons *all);
json_t *explain_advice(const struct comparisons *all, const struct gate *gate);

#endif
