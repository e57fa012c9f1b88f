/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_FIT_H
#define KPMC_FIT_H

#include "format/table.h"

size_t fit_table(struct table *t, int width);
void fit_title(struct table *t, int width);
char *fit_short_title(const char *title);

#endif
