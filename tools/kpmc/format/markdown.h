/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_MARKDOWN_H
#define KPMC_MARKDOWN_H

#include "format/table.h"

void markdown_put(FILE *out, const char *text);
void markdown_table(FILE *out, const struct table *t);

#endif
