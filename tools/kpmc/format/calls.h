/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_CALLS_H
#define KPMC_CALLS_H

#include "format/view.h"
#include "model/ratio.h"

/* Neither adds a line if no attached function was called. */
void calls_by_self(struct table *t, const struct view *v);
void calls_table(struct table *t, const struct view *v);

bool calls_is_swamped(const struct view *v, const struct node *n);
char *calls_describe(const struct view *v, const struct ratios *ratios, const struct node *n);

#endif
