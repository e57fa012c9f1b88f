/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_FORMAT_H
#define KPMC_FORMAT_H

#include "format/view.h"

void format_table(FILE *out, const struct view *v);
void format_csv(FILE *out, const struct view *v);
void format_prometheus(FILE *out, const struct view *v);
void format_html(FILE *out, const struct view *v);
void format_folded(FILE *out, const struct view *v);
void format_pprof(FILE *out, const struct view *v);

#endif
