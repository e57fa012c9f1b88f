/* SPDX-License-Identifier: GPL-2.0 */
#ifndef KPMC_FLAME_H
#define KPMC_FLAME_H

#include "format/view.h"

void flame_put(FILE *out, const struct view *v);

#endif
