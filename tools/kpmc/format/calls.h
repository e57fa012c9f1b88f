/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_CALLS_H
#define KPMC_CALLS_H

#include "format/view.h"

/* None adds anything if no attached function was called. */
void calls_by_self(struct table *t, const struct view *v);
void calls_table(struct table *t, const struct view *v);
void calls_flame_graph(FILE *out, const struct view *v);

#endif
